// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "view/site_wait.h"

/* Of each of the two kinds of late read. */
#define LEAST_PROBES		4
#define LEAST_PAIRS		8
#define LEAST_PAIRS_OF_A_STRIDE 4
/* Above L1, every L2 is quicker than this and every L3 slower. */
#define CORE_NS	    7.0
#define NOISE_NS    25.0
#define LEAST_L3_NS 10.0
/* A site that is otherwise served by the core's caches stays resident with so few misses. */
#define STRAY_MISSES 0.1
/*
 * A window has left so much of its old data behind, and finds as much of its present data cached.
 */
#define WINDOW_MISSES 0.75
/* From this part of what one core can read, a stream counts as running at the speed of memory. */
#define MEMORY_SPEED 0.25
/* Below this part, an address that keeps moving on is a window, and above it is no stream. */
#define WINDOW_SPEED	 0.03
#define IMPOSSIBLE_SPEED 8
/* Prefetchers follow strides within a page. */
#define PREFETCHED_BYTES 4096
/* About as many misses as a core can have under way. */
#define MOST_OVERLAP 16

void mt_observations__add(struct mt_observations *all, const GPtrArray *rows)
{
	if (!rows)
		return;
	mt_for_each(const struct mt_row, row, rows)
		if (mt_row__number(row, MT_DIM_OBSERVATION) < MT_NR_OBSERVATIONS)
			mt_cell__add(&all->cells[mt_row__number(row, MT_DIM_OBSERVATION)],
				     &row->cell);
}

void mt_observations__clear(struct mt_observations *all)
{
	for (int kind = 0; kind < MT_NR_OBSERVATIONS; kind++)
		mt_cell__clear(&all->cells[kind]);
}

/* Of the kinds from @first to @last. */
static double count(const struct mt_observations *all, enum mt_observation first,
		    enum mt_observation last)
{
	double samples = 0;

	for (; first <= last; first++)
		samples += (double)all->cells[first].samples;
	return samples;
}

static double mean_ns(const struct mt_observations *all, enum mt_observation first,
		      enum mt_observation last)
{
	double sum = 0;

	for (enum mt_observation kind = first; kind <= last; kind++)
		sum += (double)all->cells[kind].latency_sum;
	return count(all, first, last) ? sum / count(all, first, last) - MT_OBSERVED_BIAS_NS : NAN;
}

#define COUNT(first, last)   count(all, MT_OBSERVED_##first, MT_OBSERVED_##last)
#define MEAN_NS(first, last) mean_ns(all, MT_OBSERVED_##first, MT_OBSERVED_##last)

__u64 mt_observations__probes(const struct mt_observations *all)
{
	return (__u64)COUNT(NEAR_FAST, NEAR_SLOW);
}

bool mt_observations__show_motion(const struct mt_observations *all)
{
	return COUNT(FORWARD, IN_PLACE) >= LEAST_PAIRS;
}

bool mt_observations__show_prefetching(const struct mt_observations *all)
{
	return COUNT(LINE_SLOW, LINE_SLOW) > COUNT(LINE_FAST, BOTH_SLOW) / 2;
}

/*
 * Whether its lines are more than a cache of that size holds, by how rarely they repeat. Two more
 * repeats than were seen make that a cautious guess.
 */
static bool exceeds(const struct mt_observations *all, double cache_bytes)
{
	double chances = (double)all->cells[MT_OBSERVED_NEW_LINE].latency_sum +
			 (double)all->cells[MT_OBSERVED_KNOWN_LINE].latency_sum;
	double bytes = MT_PROBE_LINE * chances / (COUNT(KNOWN_LINE, KNOWN_LINE) + 2);

	return bytes > cache_bytes;
}

/* What the probes say, as if the accesses were scattered. */
struct reads {
	double late_misses; /* the share of late reads that no cache served */
	double cached_ns;
	bool left_core; /* the late reads did not find their lines in the core's caches */
};

static struct reads estimate_reads(const struct mt_observations *all,
				   const struct mt_site_facts *site, struct mt_site_wait *wait)
{
	double lines = COUNT(LINE_FAST, BOTH_SLOW), line_ns = MEAN_NS(LINE_FAST, BOTH_SLOW);
	double near_misses = COUNT(NEAR_SLOW, NEAR_SLOW) / COUNT(NEAR_FAST, NEAR_SLOW);
	double walk_ns = MEAN_NS(FULL_FAST, FULL_SLOW) - line_ns, moved_on, data_ns;
	struct reads reads = {
		.late_misses = COUNT(LINE_SLOW, BOTH_SLOW) / lines,
		.cached_ns =
			fmax(fmin(MEAN_NS(LINE_FAST, LINE_FAST), MEAN_NS(NEAR_FAST, NEAR_FAST)), 0),
	};
	/* With few reads, the mean of hits in L2 can pass for that of L3 by chance. */
	double sure_ns = CORE_NS + NOISE_NS / sqrt(COUNT(LINE_FAST, LINE_FAST));
	bool is_large = !site->is_mixed && exceeds(all, site->core_cache_bytes);

	reads.left_core = reads.late_misses >= STRAY_MISSES ||
			  MEAN_NS(LINE_FAST, LINE_FAST) >= sure_ns || is_large;
	if (reads.cached_ns < sure_ns)
		reads.cached_ns = fmin(reads.cached_ns, CORE_NS - 1);
	/* At one site the two reads are draws from the same odds. A mix must miss with both. */
	wait->dram_share = site->is_mixed ? COUNT(BOTH_SLOW, BOTH_SLOW) / lines :
					    fmin(reads.late_misses, near_misses);
	/* The late reads that were slow only because the program had left that place. */
	moved_on = reads.late_misses - wait->dram_share;
	if (reads.cached_ns < CORE_NS && MEAN_NS(LINE_FAST, LINE_FAST) >= 2 * CORE_NS &&
	    near_misses < STRAY_MISSES)
		moved_on = 1 - wait->dram_share;

	/* On some cores a hit in L3 is over before the helper has returned, so no probe sees it. */
	if (is_large && moved_on < 0.5)
		reads.cached_ns = fmax(reads.cached_ns, LEAST_L3_NS);

	data_ns = (1 - wait->dram_share) * reads.cached_ns;
	if (wait->dram_share)
		data_ns += wait->dram_share * MEAN_NS(LINE_SLOW, BOTH_SLOW);
	/*
	 * A program that stays a while in each place also misses mostly in pages that it is using.
	 */
	wait->latency_ns = fmax(data_ns + pow(1 - moved_on, 2) * walk_ns, 0);
	wait->translation_ns = fmax(wait->latency_ns - data_ns, 0);
	wait->wait_share =
		fmax(COUNT(FULL_SLOW, FULL_SLOW) / COUNT(FULL_FAST, FULL_SLOW) - moved_on,
		     wait->dram_share);
	if (!site->is_mixed && reads.late_misses >= WINDOW_MISSES &&
	    near_misses <= 1 - WINDOW_MISSES) {
		wait->first_touch_share = wait->dram_share;
		wait->dram_share = wait->wait_share = 0;
	}
	return reads;
}

/* The middle value, if half of them lie within that factor; else NAN. */
static double steady_value(const struct mt_cell *cell, double factor)
{
	return mt_cell__latency_quantile(cell, 0.75) <=
			       factor * mt_cell__latency_quantile(cell, 0.25) ?
		       mt_cell__latency_quantile(cell, 0.5) :
		       NAN;
}

/* How fast the address moves in bytes a nanosecond, or NAN if it does not keep a direction. */
static double progress_of(const struct mt_observations *all, bool has_stride)
{
	bool is_forward = COUNT(FORWARD, FORWARD) >= COUNT(BACKWARD, BACKWARD);
	const struct mt_cell *usual =
		&all->cells[is_forward ? MT_OBSERVED_FORWARD : MT_OBSERVED_BACKWARD];

	/* The others have wrapped around. Without the decoder's word they may be chance. */
	if (COUNT(FORWARD, IN_PLACE) < (has_stride ? LEAST_PAIRS_OF_A_STRIDE : LEAST_PAIRS) ||
	    (double)usual->samples < (has_stride ? 0.6 : 0.85) * COUNT(FORWARD, IN_PLACE))
		return NAN;
	/* One that never turns back has not wrapped around, so its speed really varies. */
	if (has_stride && (double)usual->samples >= fmax(0.95 * COUNT(FORWARD, IN_PLACE), 6))
		return steady_value(usual, 4) / 1e3;
	return steady_value(usual, 2) / 1e3;
}

/* A loop's addresses move on during all of its time, and not only that at their accesses. */
static double loop_time_factor(const struct mt_observations *all)
{
	return COUNT(FORWARD, ELSEWHERE) / COUNT(FORWARD, IN_PLACE);
}

static double traffic_of(double progress, double stride, struct mt_shape shape)
{
	double lines = fmax(ceil((double)shape.used_bytes / MT_PROBE_LINE), 1);

	if (stride > MT_PROBE_LINE && shape.used_bytes != G_MAXUINT8)
		progress *= fmin(lines * MT_PROBE_LINE / stride, 1);
	return shape.traits & (MT_SITE_COPIES | MT_SITE_TRANSFERS) ? 2 * progress : progress;
}

static void estimate_scattered(const struct mt_observations *all, struct mt_shape shape,
			       const struct reads *reads, struct mt_site_wait *wait)
{
	bool is_cached_far = reads->cached_ns >= CORE_NS;
	double misses = is_cached_far ? 1 : wait->dram_share + wait->first_touch_share;
	double rounds = steady_value(&all->cells[MT_OBSERVED_ROUNDS], 2) / 1e6;

	if (!is_cached_far && wait->wait_share < STRAY_MISSES)
		wait->pattern = MT_PATTERN_RESIDENT;
	else if (shape.stride)
		wait->pattern =
			shape.stride > MT_PROBE_LINE ? MT_PATTERN_STRIDE : MT_PATTERN_STREAM;
	else
		wait->pattern =
			shape.traits & MT_SITE_DEPENDENT ? MT_PATTERN_CHASE : MT_PATTERN_RANDOM;

	/* One miss at a time. A miss takes the site's mean latency over its share of misses. */
	wait->bytes_per_ns =
		misses ? misses * MT_PROBE_LINE / fmax(wait->latency_ns / misses, CORE_NS) : 0;
	wait->bytes_are_at_least =
		wait->pattern != MT_PATTERN_RESIDENT && wait->pattern != MT_PATTERN_CHASE;
	if (wait->bytes_are_at_least && misses >= 0.5 && !isnan(rounds) &&
	    COUNT(ROUNDS, ROUNDS) >= fmax(LEAST_PAIRS, 0.6 * COUNT(ROUNDS, RESTART))) {
		double by_rounds =
			traffic_of(rounds * (shape.stride ?: MT_PROBE_LINE), shape.stride, shape) *
			misses * loop_time_factor(all);

		wait->bytes_are_at_least = by_rounds > MOST_OVERLAP * wait->bytes_per_ns;
		wait->bytes_per_ns =
			CLAMP(by_rounds, wait->bytes_per_ns, MOST_OVERLAP * wait->bytes_per_ns);
	}
}

/* False for a stream beyond the caches whose speed is unknown: the probes cannot see it wait. */
static bool estimate_stream(const struct mt_observations *all, struct mt_shape shape,
			    const struct reads *reads, struct mt_site_wait *wait)
{
	double stride =
		shape.stride ?:
			round(mt_cell__latency_quantile(&all->cells[MT_OBSERVED_SPACING], 0.5));
	double progress = progress_of(all, shape.stride),
	       traffic = traffic_of(progress, stride, shape);
	double speed = 1e3 * traffic / mt_cell__mean_latency(&all->cells[MT_OBSERVED_BANDWIDTH]);
	enum mt_pattern pattern = stride > MT_PROBE_LINE ? MT_PATTERN_STRIDE : MT_PATTERN_STREAM;

	if (!reads->left_core)
		return true;
	/* A probe waits in full for a line that the prefetcher would have brought the loop. */
	if (shape.stride && shape.stride < PREFETCHED_BYTES) {
		wait->latency_ns =
			speed < IMPOSSIBLE_SPEED ? fmin(wait->latency_ns, stride / progress) : NAN;
		wait->translation_ns = NAN;
	}
	if (!(speed < IMPOSSIBLE_SPEED)) {
		bool is_hidden = shape.stride && wait->wait_share < 0.5;

		/*
		 * With pairs enough, it wraps around between two ticks, or starts anew all the
		 * time.
		 */
		wait->pattern = shape.stride ? pattern : wait->pattern;
		wait->bytes_are_at_least |= is_hidden;
		return !is_hidden || reads->late_misses < 0.5 || mt_observations__show_motion(all);
	}
	/* The traffic of a transfer already has the array that the other instructions access. */
	wait->bytes_per_ns =
		traffic * (shape.traits & MT_SITE_TRANSFERS ? 1 : loop_time_factor(all));
	wait->bytes_are_at_least = false;
	if (!shape.stride && speed < WINDOW_SPEED)
		return true;
	wait->pattern = pattern;
	wait->stride_bytes = stride;
	wait->speed = speed;
	if (speed < MEMORY_SPEED)
		return true;
	wait->dram_share = reads->late_misses;
	wait->wait_share = reads->late_misses;
	wait->first_touch_share = 0;
	/* The prefetcher has the line by the time of a probe, but the loop goes at its pace. */
	wait->latency_ns = stride / progress;
	wait->translation_ns = NAN;
	return true;
}

bool mt_site_wait__estimate(const struct mt_observations *all, const struct mt_site_facts *site,
			    struct mt_site_wait *wait)
{
	static const struct mt_observations no_pairs;
	struct mt_shape shape = site->shape;
	struct reads reads;

	if (COUNT(LINE_FAST, BOTH_SLOW) < LEAST_PROBES ||
	    COUNT(FULL_FAST, FULL_SLOW) < LEAST_PROBES)
		return false;
	*wait = (struct mt_site_wait){ .stride_bytes = shape.stride ? (double)shape.stride : NAN,
				       .speed = NAN };
	reads = estimate_reads(all, site, wait);
	estimate_scattered(site->is_mixed ? &no_pairs : all, shape, &reads, wait);
	return site->is_mixed || estimate_stream(all, shape, &reads, wait);
}
