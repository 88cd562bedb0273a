// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <unistd.h>
#include <sys/mman.h>
#include <criterion/criterion.h>
#include "names/runtime/managed.h"
#include "names/runtime/process_memory.h"
#include "names/runtime/runtime.h"

extern const struct mt_runtime mt_runtime_hotspot;

static struct mt_process_memory *own_memory(unsigned int reads)
{
	struct mt_process_memory *memory = mt_process_memory__new(
		open("/proc/self/mem", O_RDONLY), open("/proc/self/pagemap", O_RDONLY));

	mt_process_memory__remote(memory)->reads_left = reads;
	return memory;
}

Test(remote, an_absent_page_is_not_faulted_in)
{
	size_t page = getpagesize();
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct mt_process_memory *memory = own_memory(100);
	struct mt_remote *remote = mt_process_memory__remote(memory);
	g_autofree char *last = NULL;
	unsigned char resident;
	__u64 word;

	memcpy(pages + page - 5, "last", 5);
	last = mt_remote__string(remote, (__u64)pages + page - 5);
	cr_assert_str_eq(last, "last");
	cr_assert_not(mt_remote__read(remote, (__u64)pages + page - 4, &word, sizeof(word)));
	cr_assert_eq(mincore(pages + page, page, &resident), 0);
	cr_assert_not(resident & 1);
	munmap(pages, 2 * page);
	mt_process_memory__free(memory);
}

Test(remote, a_circular_list_ends_with_the_budget)
{
	struct mt_process_memory *memory = own_memory(1000);
	volatile __u64 node = (__u64)&node;
	unsigned int steps = 0;

	for (__u64 at = node; (at = mt_remote__word(mt_process_memory__remote(memory), at));)
		steps++;
	cr_assert_eq(steps, 1000);
	mt_process_memory__free(memory);
}

static int version;
static const struct {
	const void *type, *member, *address;
	__u64 is_static;
} entries[2] = { { "Abstract_VM_Version", "_vm_major_version", &version, 1 } };

/* Those of a JVM that exports its version and nothing else. */
static __u64 exported(void *context, const char *name)
{
	static const struct {
		const char *name;
		__u64 value;
	} variables[] = {
		{ "gHotSpotVMStructs", (__u64)entries },
		{ "gHotSpotVMStructEntryArrayStride", sizeof(*entries) },
		{ "gHotSpotVMStructEntryFieldNameOffset", 8 },
		{ "gHotSpotVMStructEntryAddressOffset", 16 },
		{ "gHotSpotVMStructEntryIsStaticOffset", 24 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
		if (g_str_equal(name, variables[i].name))
			return (__u64)&variables[i].value;
	return 0;
}

static char *refusal_of(int major)
{
	struct mt_process_memory *memory = own_memory(1000);
	struct mt_remote *remote = mt_process_memory__remote(memory);
	char *refusal = NULL;

	/* Their pages must be present. */
	cr_assert(*(const volatile char *)entries[0].type &
		  *(const volatile char *)entries[0].member);
	version = major;
	remote->symbol = exported;
	cr_assert_null(
		mt_runtime_hotspot.managed->attach(remote, &(struct mt_snapshot_plan){}, &refusal));
	mt_process_memory__free(memory);
	return refusal;
}

Test(hotspot, an_unknown_version_or_layout_is_refused_with_the_next_step)
{
	g_autofree char *newer = refusal_of(25), *partial = refusal_of(21);

	cr_assert(strstr(newer, "HotSpot 25") && strstr(newer, "Compiler.perfmap"));
	cr_assert(strstr(partial, "does not export"));
}
