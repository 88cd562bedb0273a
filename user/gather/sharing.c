// SPDX-License-Identifier: GPL-2.0
/* Labelers for the cache line of a sample, and for the evidence that CPUs fight over it. */
#include "gather/memory_id.h"
#include "watch.h"

#define CANDIDATES     32768
#define LINES_AT_A_BAR 16384
/* Lines are watched once they have had this share of one CPU's time. */
#define WORTH_WATCHING 0.0025
#define WATCH_FOR_NS   (5 * MT_NS_PER_S)

/*
 * Picks the lines whose details are kept. All pass at first; then the number of samples that a line
 * needs doubles with each LINES_AT_A_BAR that have passed. So after n samples the bar is below
 * n / 4096, and a line with 1% of them misses only its first few.
 */
struct heavy_hitters {
	__u64 bar, passed;
	struct candidate {
		__u64 line, votes;
	} candidates[CANDIDATES];
};

struct sharing {
	struct mt_labeling *labeling;
	struct heavy_hitters
		heavy[2]; /* the second for samples with evidence, which are far fewer */
	GHashTable *kept; /* from a line's memory_id to its events */
	__u64 began_ns;
};

/* Lines that share a slot vote each other out, so that a flood of new ones gathers no votes. */
static bool passes(struct heavy_hitters *heavy, __u64 line, __u64 samples)
{
	struct candidate *candidate = &heavy->candidates[mt_mix(0, line) % CANDIDATES];

	if (candidate->line == line)
		samples = candidate->votes += samples;
	else if (candidate->votes > samples)
		candidate->votes -= samples;
	else
		*candidate = (struct candidate){ line, samples };
	if (samples <= heavy->bar)
		return false;
	if (candidate->line == line)
		candidate->votes = 0;
	if (++heavy->passed % LINES_AT_A_BAR == 0)
		heavy->bar = 2 * heavy->bar + 1;
	return true;
}

/* The events of the line so far, or 0 if its details are not kept. */
static __u64 keep(struct sharing *sharing, __u64 line, const struct mt_sums *sums, bool is_evidence)
{
	__u64 events = GPOINTER_TO_SIZE(g_hash_table_lookup(sharing->kept, GSIZE_TO_POINTER(line)));

	/* Only to choose what to watch does the amount matter. */
	if (events && !sharing->labeling->watches)
		return events;
	if (!events && !passes(&sharing->heavy[is_evidence], line, sums->samples))
		return 0;
	events += MAX(sums->events, 1);
	g_hash_table_insert(sharing->kept, GSIZE_TO_POINTER(line), GSIZE_TO_POINTER(events));
	return events;
}

static bool is_worth_watching(const struct sharing *sharing, const struct mt_sums *sums,
			      __u64 ns_on_line)
{
	return ns_on_line > sums->events / sums->samples &&
	       ns_on_line >= WORTH_WATCHING * (mt_now_ns() - sharing->began_ns);
}

static void watch_line(const struct mt_labeling *labeling, const struct mt_key *key)
{
	__u64 tag = mt_watch_tag(key, labeling->line_size);
	struct mt_watch *watch = &labeling->watches[tag % MT_WATCH_SLOTS];

	for (size_t i = 0; i < G_N_ELEMENTS(watch->tries); i++)
		if (watch->tag != tag || watch->tries[i] < MT_WATCH_TRIES)
			watch->tries[i] = MT_WATCH_TRIES;
	watch->until_ns = mt_now_ns() + WATCH_FOR_NS;
	watch->tag = tag;
}

static __u64 evidence_of(const struct mt_event *event, const struct mt_key *key,
			 const union mt_label *labels)
{
	__u64 level = labels[MT_DIM_LEVEL].number;

	/* A device's agent is no thread that padding could keep away. */
	if (level == MT_LEVEL_IO)
		return MT_UNKNOWN;
	if (level == MT_LEVEL_REMOTE)
		return MT_EVIDENCE_REMOTE;
	if (labels[MT_DIM_SNOOP].number == MT_SNOOP_HITM)
		return level == MT_LEVEL_L3 && event && event->traits & MT_TRAIT_CLEAN_HITMS ?
			       MT_EVIDENCE_FORWARD :
			       MT_EVIDENCE_HITM;
	if (labels[MT_DIM_SNOOP].number == MT_SNOOP_PEER)
		return MT_EVIDENCE_PEER;
	return key->marks & MT_MARK_DISTURBED ? MT_EVIDENCE_TIMER : MT_UNKNOWN;
}

static void name_line(void *state, const struct mt_key *key, const struct mt_sums *sums,
		      union mt_label *labels)
{
	struct sharing *sharing = state;
	struct mt_labeling *labeling = sharing->labeling;
	__u64 memory_id, line, events;

	labels[MT_DIM_EVIDENCE].number =
		evidence_of(mt_profile__event(labeling->profile, key->event), key, labels);
	if (!mt_memory_id__exists(key, labels))
		return;
	memory_id = mt_memory_id__of(key, labels);
	line = memory_id & -(__u64)labeling->line_size;
	events = keep(sharing, line, sums,
		      mt_label__known(labels[MT_DIM_EVIDENCE]) &&
			      labels[MT_DIM_EVIDENCE].number != MT_EVIDENCE_REMOTE);
	labels[MT_DIM_LINE_ID].number = line;
	labels[MT_DIM_LINE_KEPT].number = !!events;
	if (!events)
		return;
	/* Only a watched line can be judged, so the code and fields of others need no names. */
	if (labeling->watches && is_worth_watching(sharing, sums, events))
		watch_line(labeling, key);
	else if (labeling->watches && !(key->marks & MT_MARK_WATCHED))
		return;
	labels[MT_DIM_BYTE].number = memory_id - line;
}

static void forget(void *state, struct mt_profile *profile)
{
	struct sharing *sharing = state;

	memset(sharing->heavy, 0, sizeof(sharing->heavy));
	g_hash_table_remove_all(sharing->kept);
	sharing->began_ns = mt_now_ns();
}

static void *start(struct mt_labeling *labeling)
{
	struct sharing *sharing = g_new0(struct sharing, 1);

	sharing->labeling = labeling;
	sharing->kept = g_hash_table_new(NULL, NULL);
	sharing->began_ns = mt_now_ns();
	return sharing;
}

static void stop(void *state)
{
	g_hash_table_unref(((struct sharing *)state)->kept);
	g_free(state);
}

const struct mt_labeler mt_labeler_sharing = {
	.gives = MT_DIM(LINE_ID) | MT_DIM(LINE_KEPT) | MT_DIM(BYTE) | MT_DIM(EVIDENCE),
	.uses = MT_DIM(MEMORY_BASE),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_ADDR,
	.start = start,
	.label = name_line,
	.finish = forget,
	.stop = stop,
};

static bool has_activity(const struct mt_labeling *labeling)
{
	return mt_profile__has(labeling->profile, MT_HAS_ACTIVITY);
}

static void name_changed(void *state, const struct mt_key *key, const struct mt_sums *sums,
			 union mt_label *labels)
{
	/* The two highest numbers are no labels, so a line that changed all over spares a byte. */
	if (key->marks & MT_MARK_WATCHED)
		labels[MT_DIM_CHANGED].number =
			key->changed < MT_OTHER ? key->changed : key->changed & G_MAXINT64;
}

const struct mt_labeler mt_labeler_changed = {
	.gives = MT_DIM(CHANGED),
	.fields = MT_FIELD_CHANGED,
	.applies = has_activity,
	.label = name_changed,
};
