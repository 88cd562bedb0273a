// SPDX-License-Identifier: GPL-2.0
/* split-access: one access lies across two lines or pages. */
#include "profile/host.h"
#include "view/causes/sites.h"

/* Code that steps over bytes, or copies in vectors, splits some accesses by design. */
#define LEAST_SPLIT_SHARE 0.75
#define WIDEST_FIELD	  16

static bool crosses_pages(const struct mt_diagnosis *diagnosis, const struct mt_hot_site *site)
{
	g_autoptr(GArray) addresses = mt_hot_site__addresses(diagnosis, site);
	__u64 page = mt_host__page_size(diagnosis->report->profile);
	unsigned int count = 0;

	for (unsigned int i = 0; i < addresses->len; i++)
		count += g_array_index(addresses, __u64, i) % page + site->shape.width > page;
	return count > addresses->len / 2;
}

static void judge(struct mt_diagnosis *diagnosis, struct mt_hot_site *site)
{
	struct mt_report *report = diagnosis->report;
	double share = site->wait->split_share;

	/* In a scan the split access is the first to touch a line, and waits for that reason. */
	if (!(share >= LEAST_SPLIT_SHARE) || site->shape.width > WIDEST_FIELD ||
	    site->wait->wait_share > 0.25)
		return;
	mt_hot_site__blame(site, diagnosis, share,
			   (struct mt_cause){
				   .cause = "split-access",
				   .evidence = mt_report__printf(
					   report,
					   "Its access of %u bytes lies across two %s in %.0f%% of "
					   "its samples.",
					   site->shape.width,
					   crosses_pages(diagnosis, site) ? "pages" : "cache lines",
					   100 * share),
				   .fix = mt_report__printf(
					   report,
					   "Align %s to %u bytes: reorder or pad the fields before "
					   "it, or drop the packed attribute.",
					   mt_rows__text(site->rows, MT_DIM_FIELD) ?: "the data",
					   site->shape.width),
			   });
	site->explained = true;
}

const struct mt_rule mt_rule_split_access = { "code", .judge = judge };
