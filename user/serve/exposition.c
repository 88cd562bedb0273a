// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdio.h>
#include "serve/exposition.h"

#define MILLION 1000000

static bool is_counter(const struct mt_metric *metric)
{
	return metric->is_histogram || g_str_has_suffix(metric->name, "_total");
}

/* A scrape has thousands, for which printf() would take longer than all the rest. */
static void append_decimal(GString *text, __u64 whole, unsigned int millionths)
{
	char digits[32], *point = digits + 24, *first = point, *end = point;

	do
		*--first = (char)('0' + whole % 10);
	while (whole /= 10);
	if (millionths)
		*end++ = '.';
	for (; millionths; millionths = millionths * 10 % MILLION)
		*end++ = (char)('0' + millionths * 10 / MILLION);
	g_string_append_len(text, first, end - first);
}

static void append_value(const struct mt_metric *metric, double value)
{
	char number[G_ASCII_DTOSTR_BUF_SIZE];

	if (value >= 0 && value < 1e15 && value == floor(value))
		append_decimal(metric->scrape->text, (__u64)value, 0);
	else if (value >= 0 && value < 1e8 && is_counter(metric))
		append_decimal(metric->scrape->text, llround(value * MILLION) / MILLION,
			       llround(value * MILLION) % MILLION);
	else
		g_string_append(metric->scrape->text,
				g_ascii_formatd(number, sizeof(number),
						value > 1e6 ? "%.15g" : "%.5g", value));
}

static void add_line(struct mt_metric *metric, const char *suffix, const char *labels,
		     const char *more, double value)
{
	const char *parts[] = { metric->name, suffix, labels ? "{" : "",
				labels ?: "", more,   labels ? "} " : " " };
	GString *text = metric->scrape->text;

	if (!isfinite(value))
		return;
	if (!metric->begun)
		g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n", metric->name,
				       metric->help, metric->name,
				       metric->is_histogram ? "histogram" :
				       is_counter(metric)   ? "counter" :
							      "gauge");
	metric->begun = true;
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		g_string_append(text, parts[i]);
	append_value(metric, value);
	g_string_append_c(text, '\n');
}

void mt_metric__add(struct mt_metric *metric, const char *labels, const char *more, double value)
{
	add_line(metric, "", labels, more, value);
}

static bool holds_back(const struct mt_metric *metric, const struct mt_subject *subject,
		       const char *more)
{
	return metric->scrape->is_stored && is_counter(metric) &&
	       g_hash_table_add(subject->stored,
				GUINT_TO_POINTER(g_str_hash(metric->name) ^ g_str_hash(more))) &&
	       metric->scrape->follows_stored;
}

void mt_metric__add_for(struct mt_metric *metric, const struct mt_subject *subject,
			const char *more, double value)
{
	if (isfinite(value))
		add_line(metric, "", subject->labels, more,
			 holds_back(metric, subject, more) ? 0 : value);
}

void mt_metric__add_figure(struct mt_metric *metric, const struct mt_series *series,
			   const void *figure, const char *more)
{
	mt_for_each(struct mt_subject, subject, series->shown) {
		const double *value = g_hash_table_lookup(subject->figures, figure);

		if (value)
			mt_metric__add_for(metric, subject, more, *value);
	}
}

void mt_metric__single(const struct mt_scrape *scrape, const char *name, const char *help,
		       double value)
{
	mt_metric__add(&(struct mt_metric){ scrape, name, help }, NULL, "", value);
}

void mt_metric__histogram(struct mt_metric *metric, const struct mt_subject *subject,
			  const char *more, const struct mt_cell *cell, struct mt_limits limits)
{
	const char *labels = subject ? subject->labels : "";
	const struct mt_histogram *latency = cell->latency;
	unsigned int next = 0, count;
	double events = 0;
	char bucket[96];

	if (!latency)
		return;
	metric->is_histogram = true;
	more += !subject;
	count = subject && holds_back(metric, subject, more) ? 0 : latency->count;
	for (unsigned int end = limits.first; end <= limits.last; end += limits.step) {
		for (; next < count && latency->first + next < end; next++)
			events += (double)latency->buckets[next].events;
		snprintf(bucket, sizeof(bucket), "%s,le=\"%llu\"", more, mt_bucket__floor(end) - 1);
		add_line(metric, "_bucket", labels, bucket, events);
	}
	for (; next < count; next++)
		events += (double)latency->buckets[next].events;
	snprintf(bucket, sizeof(bucket), "%s,le=\"+Inf\"", more);
	add_line(metric, "_bucket", labels, bucket, events);
	add_line(metric, "_sum", labels, more, count ? round(mt_cell__wait(cell)) : 0);
	add_line(metric, "_count", labels, more, events);
}
