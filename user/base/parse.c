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
		{ "d day days", 86400 },
		{ "w week weeks", 7 * 86400 },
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

int mt_parse__bytes(const char *what, const char *text, __u64 least, __u64 *bytes)
{
	static const struct unit units[] = {
		{ "b byte bytes", 1 },	{ "k kib", 0x1p10 },
		{ "m mi mib", 0x1p20 }, { "g gi gib", 0x1p30 },
		{ "t ti tib", 0x1p40 }, { "kb", 1e3 },
		{ "mb", 1e6 },		{ "gb", 1e9 },
		{ "tb", 1e12 },		{},
	};
	double value = quantity(text, units);

	if (!(value >= (double)least && value <= 0x1p50))
		return mt_fail(
			MT_EXIT_USAGE,
			"%s: '%s' is not a size of at least %llu MiB; write it as 256M or 2GiB",
			what, text, least >> 20);
	*bytes = llround(value);
	return 0;
}

/* A time of day is the last one that has passed. */
static GDateTime *clock_time(const char *text)
{
	g_autoptr(GRegex) form =
		g_regex_new("^(?:(\\d{4}-\\d\\d-\\d\\d)[T ]*)?(?:(\\d\\d?):(\\d\\d)(:[\\d.,]+)? "
			    "*(Z|UTC|[-+][\\d:]+)?)?$",
			    0, 0, NULL);
	g_autoptr(GTimeZone) local = g_time_zone_new_local();
	g_autoptr(GDateTime) now = g_date_time_new_now(local), time = NULL;
	g_autofree char *today = g_date_time_format(now, "%F"), *whole = NULL;
	g_auto(GStrv) found = g_regex_split(form, text, 0);
	const char *part[6] = { "", "", "", "", "", "" };

	if (g_strv_length(found) < 2)
		return g_date_time_new_from_iso8601(text, local);
	for (size_t i = 1; i < G_N_ELEMENTS(part) && found[i]; i++)
		part[i] = found[i];
	whole = g_strdup_printf("%sT%02llu:%s%s%s", *part[1] ? part[1] : today,
				(__u64)g_ascii_strtoull(part[2], NULL, 10),
				*part[3] ? part[3] : "00", *part[4] ? part[4] : ":00",
				strcmp(part[5], "UTC") ? part[5] : "Z");
	time = g_date_time_new_from_iso8601(whole, local);
	if (time && !*part[1] && g_date_time_compare(time, now) > 0)
		return g_date_time_add_days(time, -1);
	return g_steal_pointer(&time);
}

int mt_parse__time(const char *what, const char *text, __u64 *ns)
{
	g_autofree char *plain = g_strstrip(g_ascii_strup(text, -1));
	g_autoptr(GDateTime) time = *plain && g_str_is_ascii(plain) ? clock_time(plain) : NULL;
	__u64 ago_ns = 0;

	if (time && g_date_time_to_unix(time) > 0 && g_date_time_get_year(time) < 2200) {
		*ns = g_date_time_to_unix(time) * MT_NS_PER_S +
		      g_date_time_get_microsecond(time) * 1000ULL;
		return 0;
	}
	if (g_str_has_suffix(plain, "AGO"))
		plain[strlen(plain) - strlen("AGO")] = '\0';
	if (strcmp(plain, "NOW") != 0 && mt_parse__duration(what, plain + (*plain == '-'), &ago_ns))
		return mt_fail(MT_EXIT_USAGE,
			       "%s: '%s' is not a time; write it as 90s or 5m for so long ago, as "
			       "14:05, or as 2030-01-31T14:05Z",
			       what, text);
	*ns = g_get_real_time() * 1000 - ago_ns;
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
