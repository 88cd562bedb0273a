// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps an even choice of the samples with their pages and times. A tally that folded its light
 * rows would lose just what tells a large set from a small one: the pages that were seen once.
 */
#include <math.h>
#include <stdio.h>
#include <unistd.h>
#include "base/file.h"
#include "gather/memory_id.h"
#include "names/tasks.h"
#include "profile/sightings.h"

#define MAX_SPAN_NS	(10 * MT_NS_PER_MS)
#define RESIDENT_SLOTS	4096
#define RESIDENT_AGE_NS (200 * MT_NS_PER_MS)

struct sighting {
	union mt_label owner, comm, region;
	__u64 spot, page, time_ns;
	float period;
	__u32 pid;
	__u8 op;
	bool inferred;
};

struct sightings {
	struct mt_labeling *labeling;
	GRand *random;
	int halvings; /* each sample had one chance in 2 to this power to be kept */
	unsigned int count;
	struct sighting kept[MT_MAX_SIGHTINGS];
};

static void drop(struct sighting *sighting)
{
	mt_label__unref(sighting->owner);
	mt_label__unref(sighting->comm);
	mt_label__unref(sighting->region);
}

static void halve(struct sightings *sightings)
{
	unsigned int left = 0;

	for (unsigned int i = 0; i < sightings->count; i++)
		if (g_rand_boolean(sightings->random))
			sightings->kept[left++] = sightings->kept[i];
		else
			drop(&sightings->kept[i]);
	sightings->count = left;
	sightings->halvings++;
}

/* How many of that many samples to keep, once there is room for them. */
static unsigned int choose(struct sightings *sightings, __u64 samples)
{
	double chance = g_rand_double(sightings->random), wanted;

	while ((wanted = floor(ldexp(samples, -sightings->halvings) + chance)) >
	       MT_MAX_SIGHTINGS - sightings->count)
		halve(sightings);
	return wanted;
}

static void keep(void *state, const struct mt_key *key, const struct mt_sums *sums,
		 union mt_label *labels)
{
	struct sightings *sightings = state;
	unsigned int count;
	__u64 spot;

	if (!(key->fields & MT_FIELD_IMAGE) || !mt_memory_id__exists(key, labels) ||
	    mt_is_kernel_address(key->addr))
		return;
	count = choose(sightings, sums->samples);
	spot = count ? mt_memory_id__of(sightings->labeling->tasks, key, sums) : 0;
	for (unsigned int i = 0; i < count; i++) {
		double when = count > 1 ? i / (count - 1.0) : g_rand_double(sightings->random);

		sightings->kept[sightings->count++] = (struct sighting){
			.owner = mt_label__ref(labels[MT_DIM_OWNER]),
			.comm = mt_label__ref(labels[MT_DIM_COMM]),
			.region = mt_label__ref(labels[MT_DIM_MAPPING]),
			.spot = spot & -MT_HOT_PAGE_BYTES,
			.page = key->addr & -MT_HOT_PAGE_BYTES,
			.time_ns = sums->first_ns +
				   (__u64)(when *
					   (double)MIN(sums->last_ns - sums->first_ns, 1ULL << 62)),
			.period = (double)sums->events / sums->samples,
			.pid = key->pid,
			.inferred = key->marks & MT_MARK_INFERRED,
			.op = labels[MT_DIM_OP].number,
		};
	}
}

static void add_to(struct mt_tally *tally, const struct sighting *sighting, int halvings)
{
	union mt_label labels[MT_NR_DIMS];
	struct mt_cell *cell;

	memset(labels, 0xff, sizeof(labels));
	labels[MT_DIM_OWNER] = sighting->owner;
	labels[MT_DIM_COMM] = sighting->comm;
	labels[MT_DIM_MAPPING] = sighting->region;
	labels[MT_DIM_PID].number = sighting->pid == MT_NO_TASK ? MT_UNKNOWN : sighting->pid;
	labels[MT_DIM_OP].number = sighting->op;
	if (sighting->inferred)
		labels[MT_DIM_ACTIVITY].number = MT_ACTIVITY_MEMORY_INFERRED;
	labels[MT_DIM_PAGE].number = sighting->page;
	labels[MT_DIM_PAGE_SPOT].number = sighting->spot;
	labels[MT_DIM_MOMENT].number = sighting->time_ns / MT_NS_PER_MS;
	cell = mt_tally__cell(tally, labels);
	cell->samples++;
	cell->events += llround(fmin(ldexp(sighting->period, halvings), 0x1p62));
}

static void finish(void *state, struct mt_profile *profile)
{
	struct mt_tally *tally = profile ? mt_profile__tally(profile, MT_TALLY_SIGHTINGS) : NULL;
	struct sightings *sightings = state;

	for (unsigned int i = 0; i < sightings->count; i++) {
		if (tally)
			add_to(tally, &sightings->kept[i], sightings->halvings);
		drop(&sightings->kept[i]);
	}
	if (tally)
		json_object_set_new(profile->facts, "sightings_thinned",
				    json_boolean(sightings->halvings));
	sightings->count = sightings->halvings = 0;
}

static void *start(struct mt_labeling *labeling)
{
	struct sightings *sightings = g_new0(struct sightings, 1);

	sightings->labeling = labeling;
	/* The same recording gives the same report. */
	sightings->random = g_rand_new_with_seed(1);
	return sightings;
}

static void stop(void *state)
{
	finish(state, NULL);
	g_rand_free(((struct sightings *)state)->random);
	g_free(state);
}

const struct mt_labeler mt_labeler_sightings = {
	.gives = MT_DIM(PAGE_SPOT) | MT_DIM(MOMENT),
	.uses = MT_DIM(OWNER) | MT_DIM(COMM) | MT_DIM(MAPPING),
	.extra_fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_PAGE,
	.takes_inferred = true,
	.max_span_ns = MAX_SPAN_NS,
	.start = start,
	.label = keep,
	.finish = finish,
	.stop = stop,
};

/* A cache of what /proc said. */
struct resident {
	__u64 image, read_ns, bytes;
	__u32 pid;
};

static bool is_live(const struct mt_labeling *labeling)
{
	return labeling->live;
}

static void *start_resident(struct mt_labeling *labeling)
{
	return g_new0(struct resident, RESIDENT_SLOTS);
}

/* 0 for a process that has ended, and for a thread of the kernel. */
static __u64 read_resident(__u32 pid)
{
	g_autofree char *pages = mt_file__text("/proc/%u/statm", pid);
	const char *second = pages ? strchr(pages, ' ') : NULL;

	return second ? g_ascii_strtoull(second, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}

static void name_resident(void *state, const struct mt_key *key, const struct mt_sums *sums,
			  union mt_label *labels)
{
	struct resident *resident = (struct resident *)state + key->pid % RESIDENT_SLOTS;

	if (!mt_memory_id__exists(key, labels))
		return;
	if (resident->pid != key->pid || resident->image != key->image)
		*resident = (struct resident){ .image = key->image, .pid = key->pid };
	if (sums->last_ns > resident->read_ns + RESIDENT_AGE_NS) {
		resident->read_ns = mt_now_ns();
		resident->bytes = read_resident(key->pid) ?: resident->bytes;
	}
	labels[MT_DIM_RESIDENT].number = resident->bytes ?: MT_UNKNOWN;
}

const struct mt_labeler mt_labeler_resident = {
	.gives = MT_DIM(RESIDENT),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_PAGE,
	.takes_inferred = true,
	.applies = is_live,
	.start = start_resident,
	.label = name_resident,
	.stop = g_free,
};
