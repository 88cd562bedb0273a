// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdbool.h>
#include <string.h>
#include "base/error.h"
#include "base/parse.h"
#include "base/util.h"

struct unit {
	const char *names; /* separated by spaces */
	double factor;
};

/* A plain decimal number and then one of @units, or NAN. */
static double quantity(const char *text, const struct unit *units)
{
	g_autofree char *copy = g_strstrip(g_ascii_strdown(text, -1));
	size_t digits = strspn(copy, "0123456789.");
	char *end;
	double number = g_ascii_strtod(copy, &end);

	if (!digits || end != copy + digits)
		return NAN;
	if (!*g_strchug(end))
		return number * units[0].factor;
	for (; units->names; units++) {
		g_auto(GStrv) names = g_strsplit(units->names, " ", -1);

		if (g_strv_contains((const char *const *)names, end))
			return number * units->factor;
	}
	return NAN;
}

int mt_parse__count(const char *what, const char *text, __u64 min, __u64 max, __u64 *count)
{
	static const struct unit units[] = { { "hz", 1 }, { "k khz", 1e3 }, { "m", 1e6 }, {} };
	double value = quantity(text, units);

	if (!(fabs(value - round(value)) < 1e-6 && value >= (double)min && value <= (double)max))
		return mt_fail(MT_EXIT_USAGE, "%s: '%s' is not a whole number from %llu to %llu",
			       what, text, min, max);
	*count = llround(value);
	return 0;
}

int mt_parse__duration(const char *what, const char *text, __u64 *ns)
{
	static const struct unit units[] = {
		{ "s sec secs second seconds", 1 },
		{ "ms msec", 1e-3 },
		{ "m min mins minute minutes", 60 },
		{ "h hour hours", 3600 },
		{},
	};
	double seconds = quantity(text, units);

	if (!(seconds >= 1e-3 && seconds <= 365 * 86400.0))
		return mt_fail(MT_EXIT_USAGE,
			       "%s: '%s' is not a time from 1ms to a year; write it as 10, 2.5, "
			       "500ms or 5m",
			       what, text);
	*ns = llround(seconds * MT_NS_PER_S);
	return 0;
}

int mt_parse__percent(const char *what, const char *text, double *percent)
{
	static const struct unit units[] = { { "%", 1 }, {} };
	double value = quantity(text, units);

	if (!(value > 0 && value <= 100))
		return mt_fail(MT_EXIT_USAGE,
			       "%s: '%s' is not a percentage above 0 and up to 100, such as 0.5",
			       what, text);
	*percent = value;
	return 0;
}

static bool mark_range(const char *range, bool *chosen)
{
	g_auto(GStrv) ends = g_strsplit(range, "-", 2);
	guint64 first, last;

	if (!ends[0] ||
	    !g_ascii_string_to_unsigned(g_strstrip(ends[0]), 10, 0, MT_MAX_CPUS - 1, &first,
					NULL) ||
	    !g_ascii_string_to_unsigned(g_strstrip(ends[1] ? ends[1] : ends[0]), 10, first,
					MT_MAX_CPUS - 1, &last, NULL))
		return false;
	memset(chosen + first, true, last - first + 1);
	return true;
}

int mt_parse__cpus(const char *what, const char *text, GArray **cpus)
{
	g_auto(GStrv) ranges = g_strsplit(text, ",", -1);
	bool chosen[MT_MAX_CPUS] = {}, valid = ranges[0];

	for (char **range = ranges; valid && *range; range++)
		valid = mark_range(*range, chosen);
	if (!valid)
		return mt_fail(MT_EXIT_USAGE,
			       "%s: '%s' is not a list of CPUs below %d; write it as 0-3,8", what,
			       text, MT_MAX_CPUS);
	*cpus = g_array_new(FALSE, FALSE, sizeof(unsigned int));
	for (unsigned int cpu = 0; cpu < MT_MAX_CPUS; cpu++)
		if (chosen[cpu])
			g_array_append_val(*cpus, cpu);
	return 0;
}

char **mt_parse__words(const char *text)
{
	g_auto(GStrv) pieces = g_strsplit_set(text, ", \t\r\n", -1);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	for (char **piece = pieces; *piece; piece++)
		if (**piece)
			g_strv_builder_add(words, *piece);
	return g_strv_builder_end(words);
}
