// SPDX-License-Identifier: GPL-2.0
/* bandwidth: a stream runs at the speed of memory. */
#include <math.h>
#include <string.h>
#include "view/causes/sites.h"

static const char *fix_for(const struct mt_hot_site *site, struct mt_report *report)
{
	unsigned int traits = site->shape.traits;
	const char *sym = mt_row__text(site->key, MT_DIM_SYM) ?: "";
	const char *caller = mt_row__text(site->key, MT_DIM_CALLER) ?: "the caller";

	if ((traits & MT_SITE_COPIES) || strstr(sym, "memcpy") || strstr(sym, "memmove"))
		return mt_report__printf(report,
					 "Drop the copy in %s and use the data where it is, or "
					 "copy in pieces that fit the cache and use each at once.",
					 caller);
	if ((traits & MT_SITE_FILLS) || strstr(sym, "memset"))
		return mt_report__printf(report,
					 "Fill only what %s will read before it writes, or do it "
					 "in pieces that fit the cache.",
					 caller);
	return "Move fewer bytes: use narrower or compressed elements, or do all passes over one "
	       "cache-sized piece before the next.";
}

static void judge(struct mt_diagnosis *diagnosis, struct mt_hot_site *site)
{
	struct mt_report *report = diagnosis->report;
	const struct mt_wait *wait = site->wait;
	double rate =
		wait->bytes_per_s * report->profile->duration_s / (wait->cpu_ns / MT_NS_PER_S);

	if (isnan(wait->speed) || !mt_hot_site__is_sure(site, wait->wait_share))
		return;
	mt_hot_site__blame(
		site, diagnosis, wait->wait_share,
		(struct mt_cause){
			.cause = "bandwidth",
			.evidence = mt_report__printf(
				report, "It streams%s%s, as fast as memory delivers to one core.",
				mt_hot_site__extent(site, report),
				rate > 0 ? mt_report__printf(report, " at about %.2g GB/s",
							     rate / 1e9) :
					   ""),
			.fix = fix_for(site, report),
		});
	site->explained = true;
}

const struct mt_rule mt_rule_bandwidth = { "code", .judge = judge };
