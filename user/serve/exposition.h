/* SPDX-License-Identifier: GPL-2.0 */
/* Prometheus's text format. */
#ifndef MT_EXPOSITION_H
#define MT_EXPOSITION_H

#include "serve/series.h"

/*
 * rate() misses what a counter holds when it is first stored. So for a scraper that stores them,
 * and that was here a moment ago, a new one is held back: it reads 0 once.
 */
struct mt_scrape {
	GString *text;
	bool is_stored, follows_stored;
};

/* The heading is written with the first series, so a metric without any leaves no trace. */
struct mt_metric {
	const struct mt_scrape *scrape;
	const char *name, *help; /* a name that ends in _total is a counter's */
	bool is_histogram, begun;
};

/* @labels may be NULL, and @more starts with a comma. What is not finite gets no line. */
void mt_metric__add(struct mt_metric *metric, const char *labels, const char *more, double value);
/* The same as mt_metric__add(), but it holds back a new counter. */
void mt_metric__add_for(struct mt_metric *metric, const struct mt_subject *subject,
			const char *more, double value);
/* For each of @series that has that figure. */
void mt_metric__add_figure(struct mt_metric *metric, const struct mt_series *series,
			   const void *figure, const char *more);
/* A metric of one series. */
void mt_metric__single(const struct mt_scrape *scrape, const char *name, const char *help,
		       double value);

/* As buckets of mt_latency_bucket(), which has four to a power of two. */
struct mt_limits {
	unsigned int first, last, step;
};

/* Of @subject, or with NULL of the machine. */
void mt_metric__histogram(struct mt_metric *metric, const struct mt_subject *subject,
			  const char *more, const struct mt_cell *cell, struct mt_limits limits);

#endif
