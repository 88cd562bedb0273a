// SPDX-License-Identifier: GPL-2.0
/* The labeler for the size of the page that holds a sample's data. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel-page-flags.h>
#include "account.h"
#include "base/file.h"
#include "gather/memory_id.h"
#include "names/data.h"
#include "names/opener.h"

#define THP_DIR		"/sys/kernel/mm/transparent_hugepage"
#define PAGEMAP_PRESENT (1ULL << 63)
#define PAGEMAP_FRAME	((1ULL << 55) - 1)
#define MAPPING_SLOTS	1024
/* Of a mapping's samples, so many are looked up at first, and then one in so many. */
#define FIRST_LOOKS 8
#define LOOK_EVERY  64

/* smaps would tell too, but to read it walks all the page tables of a process under its lock. */
struct page_sizes {
	struct mt_labeling *labeling;
	int flags_fd; /* -1 unless the timer samples this machine */
	__u64 small, huge;
	struct seen {
		__u64 tag, samples;
		__u64 size; /* that all of its looks found; 0 before the first, MT_UNKNOWN if they
			       differ */
	} mappings[MAPPING_SLOTS];
};

static __u64 word_at(int fd, __u64 index)
{
	__u64 word;

	return pread(fd, &word, sizeof(word), index * sizeof(word)) == sizeof(word) ? word : 0;
}

/* One entry maps a huge page only if it is whole, and aligned in both kinds of address. */
static __u64 look_up(const struct page_sizes *sizes, __u32 pid, __u64 address)
{
	__u64 page = address / sizes->small, last = sizes->huge / sizes->small - 1;
	__u64 entry = mt_opener__page_entry(pid, address), frame = entry & PAGEMAP_FRAME;

	if (!(entry & PAGEMAP_PRESENT) || !frame)
		return MT_UNKNOWN;
	if (!((frame ^ page) & last) &&
	    (word_at(sizes->flags_fd, frame | last) & (1 << KPF_THP | 1 << KPF_HUGE)) &&
	    (word_at(sizes->flags_fd, (frame & ~last) + (last + 1) / 2) &
	     (1 << KPF_COMPOUND_TAIL | 1 << KPF_ZERO_PAGE)))
		return sizes->huge;
	return sizes->small;
}

static __u64 size_in_process(struct page_sizes *sizes, const struct mt_key *key,
			     const struct mt_sums *sums)
{
	struct mt_mapping mapping;
	struct seen *seen;
	__u64 tag, size;

	if (!mt_tasks__find(sizes->labeling->tasks, MT_WHEN(key, sums), key->addr, &mapping))
		return MT_UNKNOWN;
	if (mapping.end - mapping.start < sizes->huge && mapping.object->kind != MT_OBJECT_FILE)
		return sizes->small;
	tag = mt_mix(mapping.space, mapping.start);
	seen = &sizes->mappings[tag % MAPPING_SLOTS];
	if (seen->tag != tag)
		*seen = (struct seen){ tag };
	if (seen->samples++ >= FIRST_LOOKS &&
	    seen->samples % (seen->size == MT_UNKNOWN ? FIRST_LOOKS : LOOK_EVERY))
		return seen->size ?: MT_UNKNOWN;
	size = look_up(sizes, key->pid, key->addr);
	if (size != MT_UNKNOWN)
		seen->size = !seen->size || seen->size == size ? size : MT_UNKNOWN;
	return size == MT_UNKNOWN && seen->size ? seen->size : size;
}

static void label_page_size(void *state, const struct mt_key *key, const struct mt_sums *sums,
			    union mt_label *labels)
{
	struct page_sizes *sizes = state;

	if (key->page_shift && key->page_shift < 63)
		labels[MT_DIM_PAGE_SIZE].number = 1ULL << key->page_shift;
	else if (sizes->flags_fd >= 0 && mt_memory_id__exists(key, labels) &&
		 !mt_is_kernel_address(key->addr))
		labels[MT_DIM_PAGE_SIZE].number = size_in_process(sizes, key, sums);
}

static void *start(struct mt_labeling *labeling)
{
	struct page_sizes *sizes = g_new0(struct page_sizes, 1);
	bool asks = labeling->live && mt_profile__has(labeling->profile, MT_HAS_ACTIVITY);

	sizes->labeling = labeling;
	sizes->flags_fd = asks ? open("/proc/kpageflags", O_RDONLY | O_CLOEXEC) : -1;
	sizes->small = sysconf(_SC_PAGESIZE);
	sizes->huge = sizes->small * (sizes->small / sizeof(__u64));
	return sizes;
}

/* The word in brackets, as in "always [madvise] never". */
static json_t *setting(const char *file)
{
	g_autofree char *choices = mt_file__text(THP_DIR "/%s", file);
	const char *chosen = choices ? strchr(choices, '[') : NULL;

	return chosen ? json_stringn(chosen + 1, strcspn(chosen + 1, "]")) : NULL;
}

static void finish(void *state, struct mt_profile *profile)
{
	if (((struct page_sizes *)state)->labeling->live)
		json_object_set_new(profile->facts, "transparent_hugepage",
				    json_pack("{so* so*}", "enabled", setting("enabled"),
					      "shmem_enabled", setting("shmem_enabled")));
}

static void stop(void *state)
{
	struct page_sizes *sizes = state;

	if (sizes->flags_fd >= 0)
		close(sizes->flags_fd);
	g_free(sizes);
}

const struct mt_labeler mt_labeler_page_size = {
	.gives = MT_DIM(PAGE_SIZE),
	.extra_fields = MT_FIELD_PAGE_SIZE,
	.takes_inferred = true,
	.start = start,
	.label = label_page_size,
	.finish = finish,
	.stop = stop,
};
