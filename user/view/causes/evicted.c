// SPDX-License-Identifier: GPL-2.0
/*
 * A function gets slower over a set that stays the same and that a cache could hold. The suspect is
 * the neighbour whose traffic moves with its latency.
 */
#include <math.h>
#include "profile/function_sets.h"
#include "profile/host.h"
#include "view/causes/causes.h"
#include "view/causes/slowdown.h"
#include "view/rows.h"
#include "view/sizes.h"

#define FUNCTION (MT_DIM(OWNER) | MT_DIM(DSO) | MT_DIM(SYM))

#define LEAST_CORRELATION 0.7
/* In bytes a second: enough to replace a large cache many times, and more than a victim's own. */
#define LEAST_TRAFFIC_RISE 1e9
/* Of their CPU time, the part that two owners spend behind the same last-level caches. */
#define LEAST_OVERLAP 0.2
/* With nobody to blame, it takes more to rule out a change in the program itself. */
#define LEAST_LONE_FACTOR    2.0
#define LEAST_LONE_WAIT_RISE 0.3
#define MOST_GROWTH	     1.6

static const struct mt_tally_spec caches_tally = {
	.name = "last-caches",
	.dims = MT_DIM(OWNER) | MT_DIM(LAST_CACHE),
	.kept = MT_DIM(LAST_CACHE),
	.max_rows = 8192,
	.needs = MT_HAS_CLOCK,
};

struct victim {
	const struct mt_row *function;
	const GPtrArray *points;
	struct mt_slowdown slowdown;
	struct mt_size size;
	bool is_one_process;
};

struct suspect {
	const char *name;
	double correlation, usual_rate, slow_rate;
};

struct search {
	struct mt_report *report;
	const struct mt_tally *addresses, *caches;
	struct mt_tally *owners;
	GHashTable *points_of; /* by a row of owners */
	GArray *victims;
};

static int by_step(const void *a, const void *b)
{
	return mt_label__compare(MT_DIM_MOMENT,
				 mt_row__label((*(struct mt_point **)a)->key, MT_DIM_MOMENT),
				 mt_row__label((*(struct mt_point **)b)->key, MT_DIM_MOMENT));
}

static bool has_latency(const struct mt_point *point)
{
	return point->latency >= 0 && point->wait >= 0 && point->measurements && !point->is_stream;
}

/* Maps each row of @groups to its points, in the order of time. */
static GHashTable *points_by(struct mt_timeline *timeline, const struct mt_tally *groups,
			     bool (*wanted)(const struct mt_point *))
{
	GHashTable *lists =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

	g_ptr_array_sort(timeline->points, by_step);
	mt_for_each_row(group, groups)
		g_hash_table_insert(lists, group, g_ptr_array_new());
	mt_for_each(struct mt_point, point, timeline->points)
		if (mt_label__known(mt_row__label(point->key, MT_DIM_MOMENT)) &&
		    (!wanted || wanted(point)))
			g_ptr_array_add(
				g_hash_table_lookup(lists, mt_tally__find(groups, point->key)),
				point);
	return lists;
}

static bool agree(const struct mt_row *one, const struct mt_row *other, __u64 dims)
{
	mt_for_each_dim(dim, dims)
		if (mt_row__number(one, dim) != mt_row__number(other, dim))
			return false;
	return true;
}

/* Of the process that ran the function most, while it was slow or else. Returns its address space.
 */
static __u64 size_during(const struct search *search, const struct victim *victim, bool slow,
			 struct mt_size *size)
{
	struct mt_step during = victim->slowdown.during;
	g_autoptr(GArray) most = NULL;
	__u64 space = MT_UNKNOWN;
	struct mt_working_set set = {};

	mt_for_each_row(row, search->addresses) {
		g_autoptr(GArray) samples = NULL;

		if (!agree(row, victim->function, FUNCTION))
			continue;
		samples = g_array_new(FALSE, FALSE, sizeof(struct mt_addr_sample));
		for (unsigned int i = 0; i < mt_sketch__count(row->cell.addresses); i++) {
			__u64 time_ns =
				mt_sketch__at(row->cell.addresses, i)->time_ms * MT_NS_PER_MS;

			if ((time_ns >= during.start_ns && time_ns < during.end_ns) == slow)
				g_array_append_vals(samples, mt_sketch__at(row->cell.addresses, i),
						    1);
		}
		if (samples->len <= (most ? most->len : 0))
			continue;
		g_clear_pointer(&most, g_array_unref);
		most = g_steal_pointer(&samples);
		space = mt_row__number(row, MT_DIM_ADDRESS_SPACE);
	}
	if (most)
		mt_working_set__estimate(&set, (void *)most->data, most->len,
					 mt_host__line_size(search->report->profile));
	*size = set.size;
	return space;
}

static bool keeps_a_cacheable_set(const struct search *search, struct victim *victim)
{
	struct mt_caches caches = mt_caches__of(search->report->profile);
	struct mt_size usual;
	__u64 space = size_during(search, victim, false, &usual);

	victim->is_one_process =
		size_during(search, victim, true, &victim->size) == space && space < MT_OTHER;
	return mt_caches__fit(&caches, victim->size) < MT_FITS_NO_CACHE && usual.bytes &&
	       (double)victim->size.bytes <= MOST_GROWTH * (double)usual.bytes;
}

static double part_of(const struct mt_tally *caches, const struct mt_row *row)
{
	g_autoptr(GPtrArray) own =
		mt_rows__with(caches->rows, MT_DIM_OWNER, mt_row__number(row, MT_DIM_OWNER));

	return (double)row->cell.events / (double)MAX(mt_rows__sum(own).events, 1);
}

static bool share_a_cache(const struct mt_tally *caches, const struct mt_row *one,
			  const struct mt_row *other)
{
	g_autoptr(GPtrArray) of_one =
		mt_rows__with(caches->rows, MT_DIM_OWNER, mt_row__number(one, MT_DIM_OWNER));
	g_autoptr(GPtrArray) of_other =
		mt_rows__with(caches->rows, MT_DIM_OWNER, mt_row__number(other, MT_DIM_OWNER));
	double overlap = 0;

	mt_for_each(struct mt_row, a, of_one)
		mt_for_each(struct mt_row, b, of_other)
			if (agree(a, b, MT_DIM(LAST_CACHE)))
				overlap += MIN(part_of(caches, a), part_of(caches, b));
	return overlap >= LEAST_OVERLAP;
}

/* Its traffic in the step of @at: none if it did not run then, and NAN if it was not measured. */
static double rate_at(const struct search *search, const GPtrArray *points,
		      const struct mt_point *at, bool is_own)
{
	mt_for_each(struct mt_point, point, points)
		if (agree(point->key, at->key, MT_DIM(MOMENT)))
			return (point->bytes - (is_own ? at->bytes : 0)) /
			       mt_step__sampled_s(
				       mt_step__of(mt_row__label(at->key, MT_DIM_MOMENT)),
				       search->report->profile);
	return 0;
}

static struct suspect compare(const struct search *search, const struct victim *victim,
			      const struct mt_row *owner)
{
	double n = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0, rates[2] = {}, counts[2] = {};
	bool is_own = agree(owner, victim->function, MT_DIM(OWNER));

	mt_for_each(struct mt_point, point, victim->points) {
		double rate = rate_at(search, g_hash_table_lookup(search->points_of, owner), point,
				      is_own);
		__u64 start_ns = mt_step__of(mt_row__label(point->key, MT_DIM_MOMENT)).start_ns;
		bool slow = start_ns >= victim->slowdown.during.start_ns &&
			    start_ns < victim->slowdown.during.end_ns;
		double weight = (double)point->measurements;

		/* Too few of its ticks to measure cannot have moved much. */
		rate = isfinite(rate) ? rate : 0;
		n += weight;
		x += weight * rate;
		y += weight * point->latency;
		xx += weight * rate * rate;
		yy += weight * point->latency * point->latency;
		xy += weight * rate * point->latency;
		rates[slow] += weight * rate;
		counts[slow] += weight;
	}
	return (struct suspect){ mt_row__text(owner, MT_DIM_OWNER),
				 (n * xy - x * y) / sqrt((n * xx - x * x) * (n * yy - y * y)),
				 rates[false] / counts[false], rates[true] / counts[true] };
}

/* A victim's traffic rises too, because it misses more. */
static bool is_another_victim(const struct search *search, const struct victim *victim,
			      const struct mt_row *owner)
{
	for (unsigned int i = 0; i < search->victims->len; i++) {
		const struct victim *other = &g_array_index(search->victims, struct victim, i);

		if (agree(other->function, owner, MT_DIM(OWNER)) &&
		    !agree(other->function, victim->function, MT_DIM(OWNER)) &&
		    other->slowdown.during.start_ns < victim->slowdown.during.end_ns &&
		    victim->slowdown.during.start_ns < other->slowdown.during.end_ns)
			return true;
	}
	return false;
}

/* Of those whose traffic moves with the latency, the one that rose most. */
static struct suspect find_suspect(const struct search *search, const struct victim *victim)
{
	struct suspect best = {};

	mt_for_each_row(owner, search->owners) {
		struct suspect next = compare(search, victim, owner);
		double rise = next.slow_rate - next.usual_rate;

		if (mt_label__known(mt_row__label(owner, MT_DIM_OWNER)) &&
		    next.correlation >= LEAST_CORRELATION &&
		    rise >= MAX(LEAST_TRAFFIC_RISE, next.usual_rate / 2) &&
		    rise > best.slow_rate - best.usual_rate &&
		    share_a_cache(search->caches, owner, victim->function) &&
		    !is_another_victim(search, victim, owner))
			best = next;
	}
	return best;
}

static bool stands_alone(const struct victim *victim)
{
	const struct mt_slowdown *slowdown = &victim->slowdown;

	return victim->is_one_process && slowdown->follows_usual &&
	       mt_phase__latency(&slowdown->slow) >=
		       LEAST_LONE_FACTOR * mt_phase__latency(&slowdown->usual) &&
	       mt_phase__wait_share(&slowdown->slow) >=
		       mt_phase__wait_share(&slowdown->usual) + LEAST_LONE_WAIT_RISE;
}

static const char *evidence_of(struct mt_report *report, const struct victim *victim,
			       const struct suspect *suspect)
{
	const struct mt_slowdown *slowdown = &victim->slowdown;
	struct mt_caches caches = mt_caches__of(report->profile);
	g_autofree char *start = mt_origin__local_time(slowdown->during.start_ns),
			*end = mt_origin__local_time(slowdown->during.end_ns);
	const char *unit = report->profile->info.unit == MT_UNIT_NS ? "ns" : "cycles";
	const char *neighbour = "";

	if (suspect->name)
		neighbour = mt_report__printf(
			report, " Meanwhile the traffic of %s rose from %s to %s a second.",
			suspect->name, mt_report__bytes(report, fmax(suspect->usual_rate, 0)),
			mt_report__bytes(report, suspect->slow_rate));
	return mt_report__printf(
		report,
		"%s, an access takes %.0f %s instead of %.0f, over the same set of %s, which fits "
		"%s.%s",
		slowdown->goes_on ? mt_report__printf(report, "Since %s", start) :
				    mt_report__printf(report, "From %s to %s", start, end),
		mt_phase__latency(&slowdown->slow), unit, mt_phase__latency(&slowdown->usual),
		mt_size__phrase(report, victim->size),
		mt_caches__name(report, &caches, caches.last), neighbour);
}

static const char *fix_for(struct mt_report *report, const char *suspect)
{
	if (suspect)
		return mt_report__printf(
			report,
			"The suspect is %s, on the same last-level cache. Move it to CPUs with "
			"another cache or to "
			"another host, or limit its share of the cache with resctrl.",
			suspect);
	if (report->profile->counts[MT_COUNT_FILTERED])
		return "Only the target was sampled, so there is no suspect. Sample the whole "
		       "machine to look for one.";
	return "Nothing on this machine explains it. In a virtual machine it is likely another "
	       "tenant: move to another host, or to an instance with a cache of its own.";
}

static void accuse(struct mt_diagnosis *diagnosis, const struct search *search,
		   const struct victim *victim)
{
	const struct mt_phase *slow = &victim->slowdown.slow;
	struct suspect suspect = find_suspect(search, victim);
	struct mt_report *report = search->report;

	/* A program that pushes its own data out has no neighbour to blame. */
	if (suspect.name ? !g_strcmp0(suspect.name, mt_row__text(victim->function, MT_DIM_OWNER)) :
			   !stands_alone(victim))
		return;
	mt_diagnosis__add(
		diagnosis,
		(struct mt_cause){
			.cause = "evicted",
			.cost = slow->wait -
				slow->cost * mt_phase__wait_share(&victim->slowdown.usual),
			.samples = slow->measurements,
			.suspect = mt_report__keep(report, suspect.name),
			.evidence = evidence_of(report, victim, &suspect),
			.fix = fix_for(report, suspect.name),
		},
		&(GPtrArray){ (void **)&victim->function, 1 });
}

static void find_suspects(struct mt_diagnosis *diagnosis, struct search *search)
{
	g_autoptr(MtTimeline) traffic =
		mt_timeline__new(search->report->profile, MT_DIM(OWNER) | MT_DIM(MOMENT));
	g_autoptr(MtTally) owners = mt_tally__group(traffic->keys, MT_DIM(OWNER));
	g_autoptr(GHashTable) points_of = points_by(traffic, owners, NULL);

	search->owners = owners;
	search->points_of = points_of;
	for (unsigned int i = 0; i < search->victims->len; i++)
		accuse(diagnosis, search, &g_array_index(search->victims, struct victim, i));
}

static void check(struct mt_diagnosis *diagnosis, const struct mt_tally **tallies)
{
	g_autoptr(MtTimeline) timeline =
		mt_timeline__new(diagnosis->report->profile, FUNCTION | MT_DIM(MOMENT));
	g_autoptr(GArray) victims = g_array_new(FALSE, FALSE, sizeof(struct victim));
	struct search search = { diagnosis->report, tallies[0], tallies[1], .victims = victims };
	g_autoptr(MtTally) functions = mt_tally__group(timeline->keys, FUNCTION);
	g_autoptr(GHashTable) points_of = points_by(timeline, functions, has_latency);

	mt_for_each_row(function, functions) {
		struct victim victim = { function, g_hash_table_lookup(points_of, function) };

		if (mt_row__number(function, MT_DIM_SYM) != MT_OTHER &&
		    mt_slowdown__find(victim.points, &victim.slowdown) &&
		    keeps_a_cacheable_set(&search, &victim))
			g_array_append_val(victims, victim);
	}
	if (victims->len)
		find_suspects(diagnosis, &search);
}

const struct mt_rule mt_rule_evicted = { "timeline",
					 MT_TALLIES(&mt_function_addresses, &caches_tally,
						    &mt_timeline_waits.ticks,
						    &mt_timeline_waits.probes),
					 check };
const struct mt_rule mt_rule_evicted_by_levels = {
	"timeline", MT_TALLIES(&mt_function_addresses, &caches_tally, &mt_timeline_levels), check
};
