/* SPDX-License-Identifier: GPL-2.0 */
/* The estimates for one site, from its observations. For waits.c. */
#ifndef MT_SITE_WAIT_H
#define MT_SITE_WAIT_H

#include "profile/observation.h"
#include "profile/shape.h"
#include "view/waits.h"

/* All zeros is none. */
struct mt_observations {
	struct mt_cell cells[MT_NR_OBSERVATIONS];
};

/* Adds @rows of a tally of probes, which may be NULL. */
void mt_observations__add(struct mt_observations *all, const GPtrArray *rows);
void mt_observations__clear(struct mt_observations *all);
__u64 mt_observations__probes(const struct mt_observations *all);
/* Whether they are enough to tell how fast an address moves. */
bool mt_observations__show_motion(const struct mt_observations *all);
/* Whether most lines had left the caches later, though their neighbours were there in time. */
bool mt_observations__show_prefetching(const struct mt_observations *all);

/* What the decoder and the machine say about a site. */
struct mt_site_facts {
	struct mt_shape shape;
	double core_cache_bytes;
	bool is_mixed; /* several instructions, with nothing in common but that they are rare */
};

/* Shares are of the time at the site. */
struct mt_site_wait {
	enum mt_pattern pattern;
	double latency_ns, translation_ns;
	double dram_share, wait_share, first_touch_share;
	double bytes_per_ns; /* of that time */
	bool bytes_are_at_least;
	double stride_bytes, speed;
};

/* False if there are too few probes. */
bool mt_site_wait__estimate(const struct mt_observations *all, const struct mt_site_facts *site,
			    struct mt_site_wait *wait);

#endif
