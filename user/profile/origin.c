// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "base/util.h"
#include "profile/origin.h"

#define AT(origins, i) (&g_array_index(origins, struct mt_origin, i))

const char *mt_origin__text(const char *text)
{
	g_autofree char *start = g_strndup(text, MT_MAX_ORIGIN_BYTES);

	return text && *text ? g_intern_string(start) : NULL;
}

struct mt_origin mt_origin__here(void)
{
	g_autofree char *words = NULL;
	gsize size = 0;

	g_file_get_contents("/proc/self/cmdline", &words, &size, NULL);
	for (gsize i = 0; i + 1 < size; i++)
		words[i] = words[i] ?: ' ';
	return (struct mt_origin){
		.run = (__u64)g_random_int() << 32 | g_random_int(),
		.host = mt_origin__text(g_get_host_name()),
		.command = mt_origin__text(words),
	};
}

static int by_period(const void *a, const void *b)
{
	const struct mt_origin *one = a, *other = b;

	if (one->run != other->run)
		return one->run > other->run ? 1 : -1;
	return (one->first_period > other->first_period) -
	       (one->first_period < other->first_period);
}

static int by_start(const void *a, const void *b)
{
	const struct mt_origin *one = a, *other = b;

	return (one->start_ns > other->start_ns) - (one->start_ns < other->start_ns);
}

static void join(struct mt_origin *origin, const struct mt_origin *more)
{
	bool has_times = origin->start_ns && more->start_ns;

	origin->start_ns = has_times ? MIN(origin->start_ns, more->start_ns) : 0;
	origin->end_ns = has_times ? MAX(origin->end_ns, more->end_ns) : 0;
	if (origin->host != more->host)
		origin->host = NULL;
	if (origin->command != more->command)
		origin->command = NULL;
}

/* Or the machine slept. */
static bool clock_stepped(const struct mt_origin *origin, const struct mt_origin *next)
{
	return MAX(origin->end_ns, next->start_ns) - MIN(origin->end_ns, next->start_ns) >
	       MT_NS_PER_S;
}

void mt_origins__add(GArray *origins, const GArray *more)
{
	unsigned int count = 0;

	g_array_append_vals(origins, more->data, more->len);
	g_array_sort(origins, by_period);
	for (unsigned int i = 0; i < origins->len; i++) {
		struct mt_origin *last = AT(origins, count - !!count), *next = AT(origins, i);

		if (count && last->run == next->run &&
		    last->last_period + 1 == next->first_period && !clock_stepped(last, next)) {
			last->last_period = next->last_period;
			join(last, next);
		} else {
			*AT(origins, count++) = *next;
		}
	}
	g_array_set_size(origins, count);
	g_array_sort(origins, by_start);
	/* The oldest runs lose their ids. */
	for (; origins->len > MT_MAX_ORIGINS; g_array_remove_index(origins, 1))
		join(AT(origins, 0), AT(origins, 1));
}

bool mt_origins__repeat(const GArray *one, const GArray *other)
{
	for (unsigned int i = 0; i < one->len; i++)
		for (unsigned int j = 0; j < other->len; j++)
			if (AT(one, i)->run == AT(other, j)->run &&
			    AT(one, i)->first_period <= AT(other, j)->last_period &&
			    AT(other, j)->first_period <= AT(one, i)->last_period)
				return true;
	return false;
}

__u64 mt_origins__covered_ns(const GArray *origins)
{
	__u64 covered_ns = 0, until_ns = 0;

	for (unsigned int i = 0; i < origins->len; i++) {
		const struct mt_origin *origin = AT(origins, i);

		if (origin->end_ns <= until_ns)
			continue;
		covered_ns += origin->end_ns - MAX(origin->start_ns, until_ns);
		until_ns = origin->end_ns;
	}
	return covered_ns;
}

struct mt_origin mt_origins__whole(const GArray *origins)
{
	struct mt_origin whole = origins->len ? *AT(origins, 0) : (struct mt_origin){};

	for (unsigned int i = 1; i < origins->len; i++)
		join(&whole, AT(origins, i));
	return whole;
}

char *mt_origin__time(__u64 ns)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(ns / MT_NS_PER_S);
	g_autofree char *seconds = g_date_time_format(time, "%Y-%m-%dT%H:%M:%S");

	return ns ? g_strdup_printf("%s.%03lluZ", seconds, ns % MT_NS_PER_S / MT_NS_PER_MS) : NULL;
}

char *mt_origin__local_time(__u64 ns)
{
	g_autoptr(GDateTime) time =
		g_date_time_new_from_unix_local((ns + MT_NS_PER_S / 10) / MT_NS_PER_S);
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	bool is_today = g_date_time_get_year(time) == g_date_time_get_year(now) &&
			g_date_time_get_day_of_year(time) == g_date_time_get_day_of_year(now);

	return g_date_time_format(time, is_today ? "%T" : "%F %T");
}
