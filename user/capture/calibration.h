/* SPDX-License-Identifier: GPL-2.0 */
/* What this machine's memory takes, measured as the probes measure. */
#ifndef MT_CALIBRATION_H
#define MT_CALIBRATION_H

#include <stdbool.h>
#include <stddef.h>

/* NAN for what cannot be measured. */
struct mt_calibration {
	double dram_ns; /* a read that no cache serves, above an L1 hit, without a page walk */
	double clock_error_ns; /* of one timed read: the clock's grain or its jitter */
	double bytes_per_ns;   /* that one core reads from DRAM in a stream */
};

/* Takes a few milliseconds. */
struct mt_calibration mt_calibration__measure(void);
/* A read that takes this long was served by DRAM: it is well above any L3. */
double mt_calibration__threshold_ns(const struct mt_calibration *calibration);
/* Why the probes could not tell caches from DRAM here, or NULL if they can. */
const char *mt_calibration__obstacle(const struct mt_calibration *calibration);

/* The time of one of many dependent random reads over @bytes, or NAN. Takes about 40 ms. */
double mt_calibration__chase_ns(size_t bytes);

#endif
