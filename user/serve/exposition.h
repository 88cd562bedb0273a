/* SPDX-License-Identifier: GPL-2.0 */
/* Prometheus's text format. */
#ifndef MT_EXPOSITION_H
#define MT_EXPOSITION_H

#include "profile/cell.h"

/* The heading is written with the first series, so a metric without any leaves no trace. */
struct mt_metric {
	GString *text;
	const char *name, *help; /* a name that ends in _total is a counter's */
	bool is_histogram, begun;
};

/* @labels may be NULL, and @more starts with a comma. What is not finite gets no line. */
void mt_metric__add(struct mt_metric *metric, const char *labels, const char *more, double value);
/* A metric of one series. */
void mt_metric__single(GString *text, const char *name, const char *help, double value);

/* As buckets of mt_latency_bucket(), which has four to a power of two. */
struct mt_limits {
	unsigned int first, last, step;
};

void mt_metric__histogram(struct mt_metric *metric, const char *labels, const char *more,
			  const struct mt_cell *cell, struct mt_limits limits);

#endif
