// SPDX-License-Identifier: GPL-2.0
/* set-conflict: few lines, a power of two apart, evict each other. */
#include "profile/host.h"
#include "view/causes/sites.h"

/* No L1 has more ways than this, and each way holds a page. */
#define MOST_WAYS 12
/* More lines than this are not few: they would miss whatever their stride. */
#define MOST_LINES    512
#define LEAST_SAMPLES 50

/* In how many stretches of @unit bytes the addresses lie, which are in order. */
static unsigned int count_distinct(const GArray *addresses, __u64 unit, __u64 line)
{
	const __u64 *at = (const __u64 *)addresses->data;
	__u64 start = addresses->len ? at[0] & -line : 0;
	unsigned int count = 0;

	for (unsigned int i = 0; i < addresses->len; i++)
		count += !i || (at[i] - start) / unit != (at[i - 1] - start) / unit;
	return count;
}

/* The greatest power of two that nine in ten of the gaps between its lines are a multiple of. */
static __u64 common_alignment(const GArray *addresses, __u64 line)
{
	const __u64 *at = (const __u64 *)addresses->data;
	unsigned int gaps[64] = {}, all = 0, shift = 0;

	for (unsigned int i = 1; i < addresses->len; i++) {
		__u64 gap = (at[i] & -line) - (at[i - 1] & -line);

		all += !!gap;
		gaps[gap ? __builtin_ctzll(gap) : 0] += !!gap;
	}
	for (unsigned int below = gaps[0]; shift < 63 && below <= all / 10; below += gaps[shift])
		shift++;
	return all ? 1ULL << shift : 1;
}

static void blame(struct mt_diagnosis *diagnosis, struct mt_hot_site *site, unsigned int lines,
		  __u64 distance, const char *fix)
{
	struct mt_report *report = diagnosis->report;

	mt_hot_site__blame(site, diagnosis, 1,
			   (struct mt_cause){
				   .cause = "set-conflict",
				   .evidence = mt_report__printf(
					   report,
					   "It cycles through %u lines that lie multiples of %s "
					   "apart, so they compete for the same few ways of a "
					   "cache and evict each other.",
					   lines, mt_report__bytes(report, distance)),
				   .fix = fix,
			   });
	site->explained = true;
}

static void judge_addresses(struct mt_diagnosis *diagnosis, struct mt_hot_site *site)
{
	struct mt_report *report = diagnosis->report;
	__u64 line = mt_host__line_size(report->profile), way = mt_host__page_size(report->profile);
	__u64 stride = site->shape.stride;
	g_autoptr(GArray) addresses = mt_hot_site__addresses(diagnosis, site);
	__u64 distance = stride ? stride & -stride : common_alignment(addresses, line);
	unsigned int lines = count_distinct(addresses, stride ?: line, line);

	/* Only where samples repeat is the count that of all the lines. */
	if (distance < way / 4 || lines <= MOST_WAYS * MAX(way / distance, 1) ||
	    lines > MIN(MOST_LINES, addresses->len / 2))
		return;
	if (stride)
		blame(diagnosis, site, lines, stride,
		      mt_report__printf(report,
					"Pad the stride by one line: make each row of %s %s bytes "
					"long, not %s.",
					mt_rows__text(site->rows, MT_DIM_VAR) ?: "the array",
					mt_report__count(report, stride + line),
					mt_report__count(report, stride)));
	/* The stacks and the own data of threads are aligned alike, but are in different caches. */
	else if (site->wait->pattern != MT_PATTERN_RESIDENT || site->wait->latency_ns > 2)
		if (lines >
		    MOST_WAYS * MAX(way / distance, 1) * mt_hot_site__threads(diagnosis, site))
			blame(diagnosis, site, lines, distance,
			      mt_report__printf(report,
						"Pad each %s by %llu bytes, or keep these hot "
						"lines together in an array.",
						mt_hot_site__record(site) ?: "object", line));
}

static void judge(struct mt_diagnosis *diagnosis, struct mt_hot_site *site)
{
	if (site->shape.width && site->key->cell.samples >= LEAST_SAMPLES)
		judge_addresses(diagnosis, site);
}

const struct mt_rule mt_rule_set_conflict = { "code", .judge = judge };
