// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdio.h>
#include "serve/exposition.h"

static void add_line(struct mt_metric *metric, const char *suffix, const char *labels,
		     const char *more, double value)
{
	bool is_counter = g_str_has_suffix(metric->name, "_total");
	char number[G_ASCII_DTOSTR_BUF_SIZE];
	const char *parts[] = { metric->name, suffix, labels ? "{" : "",
				labels ?: "", more,   labels ? "} " : " ",
				number,	      "\n" };

	if (!isfinite(value))
		return;
	if (value >= 0 && value < 0x1p63 && value == floor(value))
		snprintf(number, sizeof(number), "%llu", (__u64)value);
	else
		g_ascii_formatd(number, sizeof(number),
				is_counter || value > 1e6 ? "%.15g" : "%.5g",
				is_counter ? round(value * 1e6) / 1e6 : value);
	if (!metric->begun)
		g_string_append_printf(metric->text, "# HELP %s %s\n# TYPE %s %s\n", metric->name,
				       metric->help, metric->name,
				       metric->is_histogram ? "histogram" :
				       is_counter	    ? "counter" :
							      "gauge");
	metric->begun = true;
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		g_string_append(metric->text, parts[i]);
}

void mt_metric__add(struct mt_metric *metric, const char *labels, const char *more, double value)
{
	add_line(metric, "", labels, more, value);
}

void mt_metric__single(GString *text, const char *name, const char *help, double value)
{
	mt_metric__add(&(struct mt_metric){ text, name, help }, NULL, "", value);
}

void mt_metric__histogram(struct mt_metric *metric, const char *labels, const char *more,
			  const struct mt_cell *cell, struct mt_limits limits)
{
	const struct mt_histogram *latency = cell->latency;
	unsigned int next = 0;
	double events = 0;
	char bucket[96];

	if (!latency)
		return;
	metric->is_histogram = true;
	for (unsigned int end = limits.first; end <= limits.last; end += limits.step) {
		for (; next < latency->count && latency->first + next < end; next++)
			events += (double)latency->buckets[next].events;
		snprintf(bucket, sizeof(bucket), "%s,le=\"%llu\"", more, mt_bucket__floor(end) - 1);
		add_line(metric, "_bucket", labels, bucket, events);
	}
	for (; next < latency->count; next++)
		events += (double)latency->buckets[next].events;
	snprintf(bucket, sizeof(bucket), "%s,le=\"+Inf\"", more);
	add_line(metric, "_bucket", labels, bucket, events);
	add_line(metric, "_sum", labels, more, round(mt_cell__wait(cell)));
	add_line(metric, "_count", labels, more, events);
}
