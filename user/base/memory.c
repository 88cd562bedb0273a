// SPDX-License-Identifier: GPL-2.0
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>
#include "base/file.h"
#include "base/memory.h"
#include "base/util.h"

#define BOUND_BYTES (MT_MEMORY_MIB << 20)
/* For page tables, and for growth between two looks. */
#define MARGIN_BYTES (3 << 20)
#define MAPPED_BYTES (MT_READER_MAPPED_BYTES + MT_INSPECTOR_MAPPED_BYTES)
#define HELPERS_BYTES                                                                           \
	(MT_READER_HEAP_BYTES + MT_INSPECTOR_HEAP_BYTES + MT_OPENER_HEAP_BYTES + MAPPED_BYTES + \
	 MT_INSPECTOR_CACHE_BYTES + 3 * MT_HELPER_BASE_BYTES)
#define TABLE_BYTES  (512 << 10)
#define LARGE_BYTES  (1536 << 10)
#define NR_LARGE     (MT_SHARE_RECORDS - MT_SHARE_MAPPINGS)
#define TABLES_BYTES (NR_LARGE * LARGE_BYTES + (MT_SHARE_ROWS - NR_LARGE) * TABLE_BYTES)
/* The libraries' data, the kernel's symbols, and tables of a fixed size. */
#define FIXED_BYTES (6 << 20)

_Static_assert(MT_KERNEL_BYTES + HELPERS_BYTES + FIXED_BYTES + TABLES_BYTES + MT_TALLIES_BYTES +
			       MARGIN_BYTES <=
		       BOUND_BYTES,
	       "the shares add up to more than the bound");

#define MAX_HELPERS 8
/* No table grows faster, so what is left need not be looked up sooner than it could be gone. */
#define NS_A_BYTE     2
#define LEAST_LOOK_NS MT_NS_PER_MS
#define FULL_LOOK_NS  (50 * MT_NS_PER_MS)

static const char *const losses[MT_NR_SHARES] = {
	[MT_SHARE_RECORDS] = "records of mappings",
	[MT_SHARE_PROBES] = "measurements of waits",
	[MT_SHARE_STACKS] = "call chains",
	[MT_SHARE_STACK_COPIES] = "call chains that were yet to be unwound",
	[MT_SHARE_SNAPSHOTS] = "notes of Java, JavaScript or Python frames",
	[MT_SHARE_MANAGED_CELLS] = "look-ups in Java, JavaScript or Python processes",
	[MT_SHARE_MANAGED_NAMES] = "Java, JavaScript or Python names",
	[MT_SHARE_JIT_NAMES] = "names from a JIT's map",
	[MT_SHARE_ROWS] = "light rows, which are in (other)",
	[MT_SHARE_ADDRESSES] = "sampled addresses",
};

static struct {
	bool is_bound, has_reports, is_full;
	ssize_t kernel_bytes;
	int helpers[MAX_HELPERS];
	__u64 next_look_ns;
	__u64 given_up[MT_NR_SHARES];
} memory;

void mt_memory__bound(bool reports)
{
	memory.is_bound = true;
	memory.has_reports = reports;
	/* Starting up has read the kernel's BTF, which is not needed again. */
	malloc_trim(0);
}

void mt_memory__lift(void)
{
	memory.is_bound = false;
}

bool mt_memory__is_bound(void)
{
	return memory.is_bound;
}

bool mt_memory__has_reports(void)
{
	return memory.has_reports;
}

void mt_memory__count_kernel(ssize_t bytes)
{
	memory.kernel_bytes += bytes;
}

static void replace_helper(int old, int new)
{
	for (int i = 0; i < MAX_HELPERS; i++)
		if (memory.helpers[i] == old) {
			memory.helpers[i] = new;
			return;
		}
}

void mt_memory__add_helper(int pid)
{
	replace_helper(0, pid);
}

void mt_memory__remove_helper(int pid)
{
	replace_helper(pid, 0);
}

/* The second number is of resident pages, and the third of those among them that are a file's. */
static ssize_t anonymous_bytes(const char *statm)
{
	char *rest = statm ? strchr(statm, ' ') : NULL;
	long resident = rest ? strtol(rest, &rest, 10) : 0;

	return rest ? (resident - strtol(rest, NULL, 10)) * getpagesize() : 0;
}

static ssize_t own_bytes(void)
{
	g_autofree char *statm = mt_file__text("/proc/self/statm");

	return anonymous_bytes(statm);
}

static ssize_t bytes_for_processes(void)
{
	return BOUND_BYTES - MARGIN_BYTES - memory.kernel_bytes;
}

ssize_t mt_memory__left(void)
{
	return bytes_for_processes() - HELPERS_BYTES - TABLES_BYTES - own_bytes();
}

size_t mt_memory__heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

ssize_t mt_memory__left_with_holes(void)
{
	ssize_t holes = own_bytes() - MT_HELPER_BASE_BYTES - (ssize_t)mt_memory__heap_bytes();
	ssize_t left = mt_memory__left(), unused = mt_memory__unused(0);

	return MIN(left, unused) + MAX(holes, 0);
}

ssize_t mt_memory__unused(int except)
{
	ssize_t unused = bytes_for_processes() - MAPPED_BYTES - own_bytes();

	for (int i = 0; i < MAX_HELPERS; i++) {
		g_autofree char *statm =
			memory.helpers[i] && memory.helpers[i] != except ?
				mt_file__text("/proc/%d/statm", memory.helpers[i]) :
				NULL;

		unused -= anonymous_bytes(statm);
	}
	return unused;
}

/* The shares that are not in use, and what is left beyond room for this process to double. */
ssize_t mt_memory__to_lend(int helper)
{
	ssize_t left = mt_memory__left(), own = own_bytes();

	return mt_memory__unused(helper) - CLAMP(left, 0, own) - MT_HELPER_BASE_BYTES;
}

static void look(void)
{
	ssize_t left = mt_memory__left(), unused = mt_memory__unused(0);

	left = MIN(left, unused);
	memory.is_full = left <= 0;
	memory.next_look_ns =
		mt_now_ns() + (memory.is_full ? FULL_LOOK_NS : LEAST_LOOK_NS + left * NS_A_BYTE);
}

bool mt_memory__has_room(enum mt_share share, size_t bytes)
{
	if (!memory.is_bound || bytes < (share < NR_LARGE ? LARGE_BYTES : TABLE_BYTES))
		return true;
	if (mt_now_ns() >= memory.next_look_ns)
		look();
	return !memory.is_full;
}

bool mt_memory__allows(enum mt_share share, size_t bytes)
{
	bool has_room = mt_memory__has_room(share, bytes);

	memory.given_up[share] += !has_room;
	return has_room;
}

void mt_memory__give_up(enum mt_share share, __u64 count)
{
	memory.given_up[share] += count;
}

/* To one digit, so that the notes of a long history stay few. */
static __u64 rounded_down(__u64 count)
{
	return count < 10 ? count : 10 * rounded_down(count / 10);
}

char *mt_memory__take_note(void)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (int share = 0; share < MT_NR_SHARES; share++) {
		if (losses[share] && memory.given_up[share])
			g_string_append_printf(list, "%s%llu or more %s", list->len ? "; " : "",
					       rounded_down(memory.given_up[share]), losses[share]);
		memory.given_up[share] = 0;
	}
	return list->len ? g_strdup_printf("To stay within %d MiB, memtrace gave up %s.",
					   MT_MEMORY_MIB, list->str) :
			   NULL;
}
