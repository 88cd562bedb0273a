// SPDX-License-Identifier: GPL-2.0
#include <malloc.h>
#include <unistd.h>
#include <sys/mman.h>
#include <criterion/criterion.h>
#include "base/util.h"
#include "names/data.h"

#define PAGE 4096ULL

static struct mt_tasks *tasks;

static void set_up(void)
{
	tasks = mt_tasks__new(false);
}

static void tear_down(void)
{
	mt_tasks__free(tasks);
}

TestSuite(tasks, .init = set_up, .fini = tear_down);

static void map_as(__u64 time, __u32 pid, __u64 page, __u64 pages, const char *name, __u32 prot,
		   __u32 flags)
{
	mt_tasks__mmap(tasks, time, pid,
		       &(struct mt_mmap){ page * PAGE, pages * PAGE, .inode = g_str_hash(name),
					  .prot = prot, .flags = flags, .name = name });
}

static void map(__u64 time, __u32 pid, __u64 page, __u64 pages, const char *name)
{
	map_as(time, pid, page, pages, name, PROT_READ | PROT_WRITE, MAP_PRIVATE);
}

static const char *name_at(__u32 pid, __u64 page, __u64 first, __u64 last)
{
	struct mt_mapping mapping;

	return mt_tasks__find(tasks, &(struct mt_when){ pid, first, last }, page * PAGE, &mapping) ?
		       mapping.object->name :
		       "none";
}

static struct mt_memory memory_at(__u32 pid, __u64 address, __u64 time)
{
	struct mt_memory memory;

	cr_assert(mt_tasks__memory(tasks, &(struct mt_when){ pid, time, time }, address, &memory));
	return memory;
}

Test(tasks, a_cell_that_spans_a_change_has_no_mapping)
{
	map(10, 1, 100, 10, "/old");
	map(20, 1, 104, 2, "/new");
	cr_assert_str_eq(name_at(1, 104, 11, 19), "/old");
	cr_assert_str_eq(name_at(1, 104, 20, 30), "/new");
	cr_assert_str_eq(name_at(1, 104, 19, 20), "none");
	cr_assert_str_eq(name_at(1, 106, 11, 30), "/old");
	cr_assert_str_eq(name_at(1, 110, 11, 30), "none");
}

Test(tasks, growth_and_protection_are_no_change)
{
	map(10, 1, 100, 1, "[heap]");
	map(20, 1, 100, 5, "[heap]");
	map_as(30, 1, 100, 1, "[heap]", PROT_READ, MAP_PRIVATE);
	cr_assert_str_eq(name_at(1, 100, 11, 40), "[heap]");
}

Test(tasks, a_fork_has_what_its_parent_had_then)
{
	map(10, 1, 100, 1, "/before");
	mt_tasks__fork(tasks, 20, 2, 1);
	mt_tasks__fork(tasks, 25, 3, 2);
	map(30, 1, 100, 1, "/after");
	mt_tasks__exit(tasks, 40, 1);
	mt_tasks__forget(tasks, 10 * MT_NS_PER_S);
	cr_assert_str_eq(name_at(2, 100, 11 * MT_NS_PER_S, 11 * MT_NS_PER_S), "/before");
	cr_assert_str_eq(name_at(3, 100, 11 * MT_NS_PER_S, 11 * MT_NS_PER_S), "/before");
	cr_assert_str_eq(name_at(1, 100, 11 * MT_NS_PER_S, 11 * MT_NS_PER_S), "none");
}

Test(tasks, exec_and_pid_reuse_begin_afresh)
{
	map(10, 1, 100, 2, "/first");
	mt_tasks__exec(tasks, 20, 1);
	map(21, 1, 100, 1, "/second");
	mt_tasks__exit(tasks, 30, 1);
	map(5, 9, 100, 1, "/third");
	mt_tasks__fork(tasks, 40, 1, 9);
	cr_assert_str_eq(name_at(1, 100, 15, 15), "/first");
	cr_assert_str_eq(name_at(1, 100, 25, 25), "/second");
	cr_assert_str_eq(name_at(1, 101, 25, 25), "none");
	cr_assert_str_eq(name_at(1, 100, 45, 45), "/third");
	cr_assert_str_eq(name_at(1, 100, 15, 45), "none");
}

Test(tasks, private_memory_differs_and_shared_memory_is_one)
{
	map(1, 1, 100, 1, "//anon");
	map_as(1, 1, 200, 4, "/dev/shm/a", PROT_READ, MAP_SHARED);
	map_as(1, 1, 300, 4, "/dev/shm/b", PROT_READ, MAP_SHARED);
	mt_tasks__fork(tasks, 2, 2, 1);
	map_as(3, 2, 500, 4, "/dev/shm/a", PROT_READ, MAP_SHARED);
	cr_assert_neq(memory_at(1, 100 * PAGE, 5).id, memory_at(2, 100 * PAGE, 5).id);
	cr_assert_eq(memory_at(1, 201 * PAGE, 5).id, memory_at(2, 501 * PAGE, 5).id);
	cr_assert_eq(memory_at(2, 501 * PAGE + 8, 5).offset, PAGE + 8);
	cr_assert_neq(memory_at(1, 201 * PAGE, 5).id, memory_at(1, 301 * PAGE, 5).id);
}

Test(tasks, a_thread_stack_is_told_by_its_guard)
{
	map_as(1, 1, 1000, 2049, "//anon", PROT_NONE, MAP_PRIVATE);
	map(2, 1, 1001, 2048, "//anon");
	map(3, 1, 1001, 3000, "//anon");
	map_as(4, 1, 9000, 16384, "//anon", PROT_NONE, MAP_PRIVATE);
	map(5, 1, 9000 + 16384, 33, "//anon");
	cr_assert_str_eq(name_at(1, 3048, 10, 10), "[thread stack]");
	cr_assert_str_eq(name_at(1, 3049, 10, 10), "[anon]");
	cr_assert_str_eq(name_at(1, 9000 + 16384, 10, 10), "[anon]");
}

Test(tasks, a_buffer_that_was_merged_with_a_thread_stack_is_no_stack)
{
	map_as(1, 1, 1000, 1, "//anon", PROT_NONE, MAP_PRIVATE);
	map(2, 1, 1001, 2048 + 65536, "//anon");
	cr_assert_str_eq(name_at(1, 3048, 10, 10), "[thread stack]");
	cr_assert_str_eq(name_at(1, 3049, 10, 10), "[anon]");
}

static const char *region_at(__u32 pid, __u64 page, __u64 time)
{
	struct mt_symbols *symbols = mt_symbols__new(tasks);
	struct mt_region region = { .name = "unknown" };

	mt_data__region(symbols, &(struct mt_when){ pid, time, time }, page * PAGE, &region);
	mt_symbols__free(symbols);
	return region.name;
}

Test(tasks, a_guarded_buffer_is_no_stack_without_a_thread)
{
	map_as(1, 1, 1000, 2049, "//anon", PROT_NONE, MAP_PRIVATE);
	map(2, 1, 1001, 2048, "//anon");
	cr_assert_str_eq(region_at(1, 2000, 3), "[anon]");
	mt_tasks__fork(tasks, 4, 1, 1);
	cr_assert_str_eq(region_at(1, 2000, 5), "[thread stack]");
}

Test(tasks, a_recorded_file_is_unknown_once_a_buffer_could_have_moved_there)
{
	map_as(1, 1, 100, 50, "/data", PROT_READ, MAP_PRIVATE);
	map_as(1, 1, 200, 50, "/dev/shm/ring", PROT_READ, MAP_SHARED);
	map_as(1, 1, 300, 1, "/library", PROT_READ | PROT_EXEC, MAP_PRIVATE);
	map(1, 1, 301, 1, "/library");
	map(1, 1, 302, 20, "//anon");
	cr_assert_str_eq(region_at(1, 120, 2), "/data");
	map(3, 1, 500, 40, "//anon");
	cr_assert_str_eq(region_at(1, 120, 4), "unknown");
	cr_assert_str_eq(region_at(1, 220, 4), "/dev/shm/ring");
	cr_assert_str_eq(region_at(1, 301, 4), "/library");
}

Test(tasks, random_mappings_agree_with_a_table_of_pages)
{
	enum {
		PAGES = 48,
		STEPS = 60
	};
	static const char *const files[] = { "/a", "/b", "/c", "[anon]" };
	g_autoptr(GRand) random = g_rand_new_with_seed(3);

	for (__u32 pid = 1; pid <= 30; pid++) {
		const char *held[STEPS + 1][PAGES] = {};

		for (int step = 1; step <= STEPS; step++) {
			int first = g_rand_int_range(random, 0, PAGES);
			int count = g_rand_int_range(random, 1, PAGES - first + 1);
			const char *name = files[g_rand_int_range(random, 0, 4)];

			memcpy(held[step], held[step - 1], sizeof(held[0]));
			for (int page = first; page < first + count; page++)
				held[step][page] = name;
			map(step, pid, first, count, *name == '[' ? "//anon" : name);
		}
		mt_tasks__forget(tasks, pid);
		for (int step = pid; step <= STEPS; step++)
			for (int page = 0; page < PAGES; page++)
				if (held[step][page] &&
				    strcmp(name_at(pid, page, step, step), held[step][page]) != 0)
					cr_assert_fail("pid %u, step %d, page %d", pid, step, page);
	}
}

static size_t heap_bytes(void)
{
	return mallinfo2().uordblks;
}

Test(tasks, a_storm_of_forks_and_execs_leaves_nothing_behind)
{
	size_t before;

	for (int i = 0; i < 200; i++)
		map(1, 1, 100 + 2 * i, 1, "/shell");
	before = heap_bytes();
	for (__u64 i = 1; i <= 30000; i++) {
		g_autofree char *name = g_strdup_printf("/program%llu", i);
		__u64 time = i * MT_NS_PER_MS;
		__u32 pid = 2 + i % 20000;

		mt_tasks__fork(tasks, time, pid, 1);
		mt_tasks__exec(tasks, time + 1, pid);
		map(time + 2, pid, 100, 1, name);
		mt_tasks__exit(tasks, time + 3, pid);
		map(time, 1, 5000, i, "[heap]");
		if (i % 250 == 0)
			mt_tasks__forget(tasks, time);
	}
	cr_assert_leq(heap_bytes(), before + (2 << 20));
	cr_assert_str_eq(name_at(2 + 10000, 100, 30000 * MT_NS_PER_MS + 2, 30001 * MT_NS_PER_MS),
			 "/program30000");
}

Test(tasks, live_mappings_beyond_the_limit_are_read_again)
{
	struct mt_when now = { getpid() };
	struct mt_mapping mapping;
	size_t before = heap_bytes();

	mt_tasks__free(tasks);
	tasks = mt_tasks__new(true);
	for (__u64 i = 0; i < 300000; i++)
		map(i + 1, now.pid, 0x100000 + 2 * i, 1, "//anon");
	cr_assert_leq(heap_bytes(), before + (16 << 20));
	now.first_ns = now.last_ns = mt_now_ns();
	cr_assert(mt_tasks__find(tasks, &now, (unsigned long)set_up, &mapping));
	cr_assert(g_str_has_suffix(mapping.object->name, "unit-tests"));
}

Test(tasks, after_a_loss_only_what_proc_confirms_keeps_its_name)
{
	char *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	__u64 number = (unsigned long)page / PAGE, code = (unsigned long)set_up / PAGE;
	__u32 pid = getpid();

	mt_tasks__free(tasks);
	tasks = mt_tasks__new(true);
	mt_tasks__preload(tasks, pid);
	map(10, pid, number, 1, "/unmapped/since");
	mt_tasks__lost(tasks, 20, 30);
	cr_assert_str_eq(name_at(pid, number, 15, 15), "/unmapped/since");
	cr_assert_str_eq(name_at(pid, number, 25, 25), "none");
	cr_assert_str_eq(name_at(pid, number, 35, 35), "[anon]");
	cr_assert(g_str_has_suffix(name_at(pid, code, 15, 35), "unit-tests"));
	munmap(page, PAGE);
}

Test(tasks, live_memory_that_moved_to_where_a_file_was_loses_its_name)
{
	void *memory = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	__u64 page = (unsigned long)memory / PAGE, before = mt_now_ns(), after;

	mt_tasks__free(tasks);
	tasks = mt_tasks__new(true);
	mt_tasks__exec(tasks, 1, getpid());
	map(2, getpid(), page, 1, "/data");
	cr_assert_str_eq(name_at(getpid(), page, before, before), "none");
	after = mt_now_ns();
	cr_assert_str_eq(name_at(getpid(), page, after, after), "[anon]");
	munmap(memory, PAGE);
}
