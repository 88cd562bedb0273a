// SPDX-License-Identifier: GPL-2.0
/* sparse-lines: few bytes of each fetched line are used. */
#include <string.h>
#include "profile/host.h"
#include "view/causes/sites.h"

#define MOST_USED_SHARE 0.25
/* Without a type, a step of this size is more likely a row of a matrix than a record. */
#define LEAST_ROW_BYTES 1024

static const char *fix_for(const struct mt_hot_site *site, struct mt_report *report)
{
	const char *field = mt_rows__text(site->rows, MT_DIM_FIELD),
		   *record = mt_hot_site__record(site);
	unsigned int stride = site->shape.stride;

	if (record && !(stride >= LEAST_ROW_BYTES && strstr(field, "][")))
		return mt_report__printf(report,
					 site->shape.used_bytes > site->shape.width ?
						 "Split %s: move %s and the other fields that this "
						 "loop uses to an array of their own." :
						 "Split %s: move %s to an array of its own.",
					 record, field);
	if (stride >= LEAST_ROW_BYTES)
		return mt_report__printf(report,
					 "Swap the loops, so that the inner one runs along the "
					 "rows of %s; or transpose it, or work in tiles.",
					 mt_rows__text(site->rows, MT_DIM_VAR) ?: "the array");
	return "Move the fields that this loop uses to an array of their own, or swap the loops if "
	       "it walks down a column.";
}

static void judge(struct mt_diagnosis *diagnosis, struct mt_hot_site *site)
{
	struct mt_report *report = diagnosis->report;
	unsigned int line = mt_host__line_size(report->profile), used = site->shape.used_bytes;
	const char *record = mt_hot_site__record(site);

	if (!used || used > MOST_USED_SHARE * MIN(site->shape.stride, 2 * line) ||
	    !mt_hot_site__is_sure(site, site->wait->wait_share))
		return;
	/* Also the lines that a far cache serves need not be fetched. */
	mt_hot_site__blame(site, diagnosis, 1,
			   (struct mt_cause){
				   .cause = "sparse-lines",
				   .evidence = mt_report__printf(
					   report,
					   "The loop steps %s bytes at a time%s%s and uses %u of "
					   "them, but memory comes in lines of %u.",
					   mt_report__count(report, site->shape.stride),
					   record ? " through " : "", record ?: "", used, line),
				   .fix = fix_for(site, report),
			   });
	site->explained = true;
}

const struct mt_rule mt_rule_sparse_lines = { "code", .judge = judge };
