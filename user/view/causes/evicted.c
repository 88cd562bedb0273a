// SPDX-License-Identifier: GPL-2.0
/*
 * A function gets slower over a set that stays the same and that a cache could hold. The suspect is
 * the neighbour whose traffic moves with its misses.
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
/* So many CPUs can make that much. */
#define LEAST_UNMEASURED_RISE 0.1
/* Of their CPU time, the part that two owners spend behind the same last-level caches. */
#define LEAST_OVERLAP 0.2
/* With nobody to blame, it takes more to rule out a change in the program itself. */
#define LEAST_LONE_FACTOR    2.0
#define LEAST_LONE_WAIT_RISE 0.3
#define MOST_GROWTH	     1.6
/* With fewer probes, a step has too few pairs of ticks to show the speed of a stream. */
#define PROBES_FOR_TRAFFIC 100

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
	double unmeasured_rise; /* in CPUs whose traffic is unknown */
	bool any_rose;		/* some neighbour is no suspect, but cannot be ruled out */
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
	return point->latency >= 0 && point->data_wait >= 0 && point->cost > 0 &&
	       point->measurements && !point->is_stream;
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

/*
 * Of the process that ran the function most, while it was slow or else. Returns its address space.
 */
static __u64 size_during(const struct search *search, const struct victim *victim, bool slow,
			 struct mt_size *size, double *count)
{
	g_autoptr(GArray) most = NULL;
	__u64 space = MT_UNKNOWN;
	struct mt_working_set set = {};

	mt_for_each_row(row, search->addresses) {
		g_autoptr(GArray) samples = NULL;

		if (!mt_row__agrees(row, victim->function, FUNCTION))
			continue;
		samples = g_array_new(FALSE, FALSE, sizeof(struct mt_addr_sample));
		for (unsigned int i = 0; i < mt_sketch__count(row->cell.addresses); i++) {
			struct mt_addr_sample sample = *mt_sketch__at(row->cell.addresses, i);

			/* Periods and latencies differ between the phases, and the set does not. */
			sample.cost = 1;
			if (mt_slowdown__covers(&victim->slowdown, sample.time_ms * MT_NS_PER_MS) ==
			    slow)
				g_array_append_val(samples, sample);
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
	*count = most ? most->len : 0;
	return space;
}

/* Two standard errors of a size that was estimated from the repeats among @count lines. */
static double relative_error(struct mt_size size, double count, unsigned int line_size)
{
	double repeats = count * count / 2 * line_size / (double)size.bytes;

	return size.sizing & MT_SIZING_BY_PAGE ? 0 : 2 / sqrt(fmax(repeats, 10));
}

static bool keeps_a_cacheable_set(const struct search *search, struct victim *victim)
{
	struct mt_caches caches = mt_caches__of(search->report->profile);
	struct mt_size usual;
	double count;
	__u64 space = size_during(search, victim, false, &usual, &count);
	double error = relative_error(usual, count, mt_host__line_size(search->report->profile));

	victim->is_one_process =
		size_during(search, victim, true, &victim->size, &count) == space &&
		space < MT_OTHER;
	return mt_caches__fit(&caches, victim->size) < MT_FITS_NO_CACHE && usual.bytes &&
	       (double)victim->size.bytes <= MOST_GROWTH * (1 + error) * (double)usual.bytes;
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
			if (mt_row__agrees(a, b, MT_DIM(LAST_CACHE)))
				overlap += MIN(part_of(caches, a), part_of(caches, b));
	return overlap >= LEAST_OVERLAP;
}

/* The one in the step of @at, which is not before that at @next; NULL if it did not run then. */
static const struct mt_point *in_same_step(const GPtrArray *points, unsigned int *next,
					   const struct mt_point *at)
{
	while (*next < points->len && by_step(&points->pdata[*next], &at) < 0)
		++*next;
	return *next < points->len && !by_step(&points->pdata[*next], &at) ? points->pdata[*next] :
									     NULL;
}

static struct suspect compare(const struct search *search, const struct victim *victim,
			      const struct mt_row *owner)
{
	double n = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0, rates[2] = {}, counts[2] = {};
	bool is_own = mt_row__agrees(owner, victim->function, MT_DIM(OWNER));
	double unmeasured[2] = {};
	unsigned int next = 0;

	mt_for_each(struct mt_point, point, victim->points) {
		const struct mt_point *other =
			in_same_step(g_hash_table_lookup(search->points_of, owner), &next, point);
		struct mt_step step = mt_step__of(mt_row__label(point->key, MT_DIM_MOMENT));
		double seconds = other ? mt_step__sampled_s(step, search->report->profile) : 0;
		double weight = (double)point->measurements,
		       misses = point->data_wait / point->cost;
		bool slow = mt_slowdown__covers(&victim->slowdown, step.start_ns);
		double rate = 0;

		if (other && seconds && isfinite(other->bytes))
			rate = (other->bytes - (is_own ? fmax(point->bytes, 0) : 0)) / seconds;
		if (other && seconds && !is_own)
			unmeasured[slow] += weight * other->unmeasured / MT_NS_PER_S / seconds;
		n += weight;
		x += weight * rate;
		y += weight * misses;
		xx += weight * rate * rate;
		yy += weight * misses * misses;
		xy += weight * rate * misses;
		rates[slow] += weight * rate;
		counts[slow] += weight;
	}
	return (struct suspect){ mt_row__text(owner, MT_DIM_OWNER),
				 (n * xy - x * y) / sqrt((n * xx - x * x) * (n * yy - y * y)),
				 rates[false] / counts[false], rates[true] / counts[true],
				 unmeasured[true] / counts[true] -
					 unmeasured[false] / counts[false] };
}

/* A victim's traffic rises too, because it misses more. */
static bool is_another_victim(const struct search *search, const struct victim *victim,
			      const struct mt_row *owner)
{
	for (unsigned int i = 0; i < search->victims->len; i++) {
		const struct victim *other = &g_array_index(search->victims, struct victim, i);

		if (mt_row__agrees(other->function, owner, MT_DIM(OWNER)) &&
		    !mt_row__agrees(other->function, victim->function, MT_DIM(OWNER)) &&
		    other->slowdown.during.start_ns < victim->slowdown.during.end_ns &&
		    victim->slowdown.during.start_ns < other->slowdown.during.end_ns)
			return true;
	}
	return false;
}

/* Of those whose traffic moves with the misses, the one that rose most. */
static struct suspect find_suspect(const struct search *search, const struct victim *victim)
{
	struct suspect best = {};
	bool any_rose = false;

	mt_for_each_row(owner, search->owners) {
		struct suspect next = compare(search, victim, owner);
		double rise = next.slow_rate - next.usual_rate;
		bool rose = rise >= MAX(LEAST_TRAFFIC_RISE, next.usual_rate / 2);

		if (!(rose || next.unmeasured_rise >= LEAST_UNMEASURED_RISE) ||
		    !share_a_cache(search->caches, owner, victim->function) ||
		    is_another_victim(search, victim, owner))
			continue;
		any_rose = true;
		if (rose && mt_label__known(mt_row__label(owner, MT_DIM_OWNER)) &&
		    next.correlation >= LEAST_CORRELATION &&
		    rise > best.slow_rate - best.usual_rate)
			best = next;
	}
	best.any_rose = any_rose;
	return best;
}

static bool stands_alone(const struct victim *victim)
{
	const struct mt_slowdown *slowdown = &victim->slowdown;

	return victim->is_one_process && slowdown->follows_usual &&
	       slowdown->slow.latency >= LEAST_LONE_FACTOR * slowdown->usual.latency &&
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
		slowdown->slow.latency, unit, slowdown->usual.latency,
		mt_size__phrase(report, victim->size),
		mt_caches__name(report, &caches, caches.last), neighbour);
}

static const char *fix_for(struct mt_report *report, const struct suspect *suspect)
{
	if (suspect->name)
		return mt_report__printf(
			report,
			"The suspect is %s, on the same last-level cache. Move it to CPUs with "
			"another cache or to "
			"another host, or limit its share of the cache with resctrl.",
			suspect->name);
	if (suspect->any_rose)
		return "A neighbour was busier then, but its traffic was not measured or follows "
		       "too "
		       "loosely to name a suspect. Sample for longer, or pause the neighbours in "
		       "turn.";
	if (report->profile->counts[MT_COUNT_FILTERED])
		return "Only the target is in this report, so there is no suspect. To look for "
		       "one, "
		       "leave out --container, -G and -p.";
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
			.fix = fix_for(report, &suspect),
		},
		&(GPtrArray){ (void **)&victim->function, 1 });
}

static GHashTable *points_by_key(const struct mt_timeline *timeline)
{
	GHashTable *points = g_hash_table_new(NULL, NULL);

	mt_for_each(struct mt_point, point, timeline->points)
		g_hash_table_insert(points, (void *)point->key, point);
	return points;
}

/*
 * At a low rate, a function's traffic in a step is its CPU time then, at its speed over the whole
 * run. @traffic has the steps of owners, and gets the sums where they are more than its own.
 */
static void add_thinly_probed(const struct mt_profile *profile, const struct mt_timeline *functions,
			      struct mt_timeline *traffic)
{
	g_autoptr(MtTimeline) wholes = mt_timeline__new(profile, FUNCTION);
	g_autoptr(GHashTable) whole_of = points_by_key(wholes), steps = points_by_key(traffic);
	g_autofree double *own = g_new(double, traffic->points->len);

	for (unsigned int i = 0; i < traffic->points->len; i++) {
		struct mt_point *step = traffic->points->pdata[i];

		own[i] = step->bytes;
		step->bytes = step->unmeasured = 0;
	}
	mt_for_each(struct mt_point, point, functions->points) {
		const struct mt_point *whole =
			g_hash_table_lookup(whole_of, mt_tally__find(wholes->keys, point->key));
		struct mt_point *step =
			g_hash_table_lookup(steps, mt_tally__find(traffic->keys, point->key));

		if (point->measurements < PROBES_FOR_TRAFFIC) {
			point->bytes = fmax(point->bytes, whole->bytes * point->cost / whole->cost);
			point->unmeasured = whole->unmeasured * point->cost / whole->cost;
		}
		step->unmeasured += point->unmeasured;
		step->bytes += fmax(point->bytes, 0);
	}
	for (unsigned int i = 0; i < traffic->points->len; i++) {
		struct mt_point *step = traffic->points->pdata[i];

		step->bytes = fmax(step->bytes, own[i]);
	}
}

static void find_suspects(struct mt_diagnosis *diagnosis, struct search *search,
			  const struct mt_timeline *functions)
{
	g_autoptr(MtTimeline) traffic =
		mt_timeline__new(search->report->profile, MT_DIM(OWNER) | MT_DIM(MOMENT));
	g_autoptr(MtTally) owners = mt_tally__group(traffic->keys, MT_DIM(OWNER));
	g_autoptr(GHashTable) points_of = points_by(traffic, owners, NULL);

	if (search->report->profile->info.unit == MT_UNIT_NS)
		add_thinly_probed(search->report->profile, functions, traffic);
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
		    mt_slowdown__find(diagnosis->report->profile, function, victim.points,
				      &victim.slowdown) &&
		    keeps_a_cacheable_set(&search, &victim))
			g_array_append_val(victims, victim);
	}
	if (victims->len)
		find_suspects(diagnosis, &search, timeline);
}

const struct mt_rule mt_rule_evicted = { "timeline",
					 MT_TALLIES(&mt_function_addresses, &caches_tally,
						    &mt_timeline_waits.ticks,
						    &mt_timeline_waits.probes),
					 check };
const struct mt_rule mt_rule_evicted_by_levels = {
	"timeline", MT_TALLIES(&mt_function_addresses, &caches_tally, &mt_timeline_levels), check
};
