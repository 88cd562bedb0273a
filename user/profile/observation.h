/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The timer's measurements of a site. Each kind is a row, whose samples are the measurements and
 * whose latency histogram holds their values.
 */
#ifndef MT_OBSERVATION_H
#define MT_OBSERVATION_H

#include <linux/types.h>

/* Added to a time, which noise can make negative. */
#define MT_OBSERVED_BIAS_NS 64

/* Slow means as slow as DRAM, by the calibration of that run. See bpf/probes.h and pairs.h. */
enum mt_observation {
	/* Times: of a line near the address, at the tick. */
	MT_OBSERVED_NEAR_FAST,
	MT_OBSERVED_NEAR_SLOW,
	/* Of the address, later, without its page walk. */
	MT_OBSERVED_LINE_FAST,
	MT_OBSERVED_LINE_SLOW,
	MT_OBSERVED_BOTH_SLOW, /* and so was the near line */
	/* The same, with its page walk. */
	MT_OBSERVED_FULL_FAST,
	MT_OBSERVED_FULL_SLOW,
	/* Whether the line was among so many that had been probed at its site before. */
	MT_OBSERVED_NEW_LINE,
	MT_OBSERVED_KNOWN_LINE,

	/* The second tick of a pair: in the same array, and that many bytes a microsecond away. */
	MT_OBSERVED_FORWARD,
	MT_OBSERVED_BACKWARD,
	MT_OBSERVED_IN_PLACE,
	MT_OBSERVED_ELSEWHERE, /* at another instruction of the loop */
	/* The loop's counter: rounds a millisecond, or it had begun anew. */
	MT_OBSERVED_ROUNDS,
	MT_OBSERVED_RESTART,
	MT_OBSERVED_SPACING,   /* the greatest common divisor of a few pairs' distances */
	MT_OBSERVED_BANDWIDTH, /* of one core on that machine, in bytes a microsecond */
	MT_NR_OBSERVATIONS
};

struct mt_observed {
	enum mt_observation kind;
	__u32 value; /* 0 for none */
};

#define MT_MAX_OBSERVED 4

#endif
