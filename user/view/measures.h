/* SPDX-License-Identifier: GPL-2.0 */
/* Columns and words that several views share, and the table of any keys that is made from them. */
#ifndef MT_MEASURES_H
#define MT_MEASURES_H

#include "view/rank.h"

/* samples, events and latency_sum, and how many samples had a latency. People see the first. */
void mt_put_counts(struct mt_table *table, const struct mt_cell *cell, bool for_people);
/* Mean, p50 and p99, in cycles. */
void mt_put_latency(struct mt_table *table, const struct mt_cell *cell);
/* HITM and TLB misses: counts of samples for programs, shares of the op's events for people. */
void mt_put_misses(struct mt_table *table, const struct mt_breakdown *own, enum mt_op op,
		   const struct mt_breakdown *whole);
/* The shares of the levels, and for people those of the wait if @ranking goes by that. */
void mt_put_levels(struct mt_table *table, bool for_people, const struct mt_ranking *ranking,
		   const struct mt_op_sums *sums);
/* The samples that missed the TLB, or MT_UNKNOWN. */
__u64 mt_measures__tlb_misses(const struct mt_breakdown *breakdown);

/* "loads slower than 30 cycles", "stores", "page faults": what the shares of @op are shares of. */
const char *mt_measures__subject(struct mt_report *report, enum mt_op op);
/* The same for the rows that @ranking counts, and for their cost. */
const char *mt_measures__counted(struct mt_report *report, const struct mt_ranking *ranking);
const char *mt_measures__cost(struct mt_report *report, const struct mt_ranking *ranking);
/* "loads and stores", or the one of them that --type chose. */
const char *mt_measures__accesses(const struct mt_profile *profile);

/* Fills @table with one row for each combination of @keys. */
void mt_measures__by_keys(struct mt_table *table, const struct mt_tally *tally,
			  const enum mt_dim *keys, unsigned int nr_keys, unsigned int top);

/* Notes it if many samples of the lead op have no latency, as IBS's hits in L1 have none. */
void mt_measures__note_latencies(struct mt_report *report, const struct mt_breakdown *whole);
/* Notes how many samples have (other) for one of @dims, if any do. */
void mt_measures__note_folding(struct mt_report *report, const struct mt_tally *tally, __u64 dims);

#endif
