// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "base/text.h"
#include "format/words.h"

char *mt_words__percent(double share, int decimals)
{
	double percent = share * 100, step = pow(10, -decimals);

	if (percent > 0 && percent <= step / 2)
		return g_strdup_printf("<%.*f%%", decimals, step);
	if (percent < 100 - 1e-9 && percent >= 100 - step / 2)
		return g_strdup_printf(">%.*f%%", decimals, 100 - step);
	return g_strdup_printf("%.*f%%", decimals, percent);
}

static char *real_text(double real)
{
	double size = fabs(real);
	g_autofree char *digits = NULL;

	if (size >= 1e18 || (size > 0 && size < 1))
		return g_strdup_printf("%.2g", real);
	if (size < 10 && size != floor(size))
		return g_strdup_printf("%.1f", real);
	digits = mt_text__count(llround(size));
	return g_strconcat(real < 0 ? "-" : "", digits, NULL);
}

static char *seconds_text(double seconds)
{
	if (seconds != 0 && fabs(seconds) < 0.9995)
		return g_strdup_printf("%.3g ms", seconds * 1000);
	return g_strdup_printf("%.1f s", seconds);
}

char *mt_words__value(const struct mt_value *value, enum mt_type type)
{
	if (!value->known)
		return g_strdup("-");
	if (value->is_text)
		return mt_text__printable(value->text);
	switch (type) {
	case MT_TYPE_COUNT:
		return mt_text__count(value->number);
	case MT_TYPE_BYTES:
		return mt_text__bytes(value->number);
	case MT_TYPE_ADDRESS:
		return g_strdup_printf("0x%llx", value->number);
	case MT_TYPE_FLAG:
		return g_strdup(value->number ? "yes" : "no");
	case MT_TYPE_REAL:
		return real_text(value->real);
	case MT_TYPE_SECONDS:
		return seconds_text(value->real);
	case MT_TYPE_SHARE:
	case MT_TYPE_BAR:
	case MT_TYPE_SHADE:
		return mt_words__percent(value->real, 1);
	default:
		return g_strdup_printf("%llu", value->number);
	}
}

char *mt_words__bytes(const GArray *segments)
{
	g_autoptr(GPtrArray) users = g_ptr_array_new();
	char *letters = g_strnfill(segments->len, '.');

	for (unsigned int i = 0; i < segments->len; i++) {
		const struct mt_segment *byte = &g_array_index(segments, struct mt_segment, i);
		unsigned int user = users->len;

		if (!byte->name || byte->amount == MT_BYTE_UNUSED)
			continue;
		if (g_str_equal(byte->name, MT_BYTE_SHARED)) {
			letters[i] = '*';
			continue;
		}
		if (!g_ptr_array_find_with_equal_func(users, byte->name, g_str_equal, &user))
			g_ptr_array_add(users, (char *)byte->name);
		letters[i] = (byte->amount == MT_BYTE_WRITTEN ? 'A' : 'a') + user % 26;
	}
	return letters;
}

bool mt_type__is_numeric(enum mt_type type)
{
	return type == MT_TYPE_ID || type == MT_TYPE_COUNT || type == MT_TYPE_BYTES ||
	       type == MT_TYPE_ADDRESS || type == MT_TYPE_REAL || type == MT_TYPE_SECONDS ||
	       type == MT_TYPE_SHARE || type == MT_TYPE_SHADE;
}

static void append_freed(GString *line, const char *before, char *text, const char *after)
{
	g_string_append_printf(line, "%s%s%s", before, text, after);
	g_free(text);
}

static void append_count(GString *line, const char *before, __u64 count, const char *after)
{
	if (mt_happened(count))
		append_freed(line, before, mt_text__count(count), after);
}

/* Events start one after another, so that none runs for quite all of the time. */
static bool is_multiplexed(const struct mt_profile *profile)
{
	return mt_profile__least_running(profile) < 0.995;
}

static bool lost_any(const struct mt_profile *profile)
{
	return mt_happened(profile->counts[MT_COUNT_LOST]) ||
	       mt_happened(profile->counts[MT_COUNT_LOST_BY_PERF]) ||
	       mt_happened(profile->counts[MT_COUNT_TRUNCATED]) ||
	       mt_happened(profile->counts[MT_COUNT_COLLISIONS]) ||
	       mt_happened(profile->counts[MT_COUNT_SKIPPED]);
}

bool mt_words__has_losses(const struct mt_profile *profile)
{
	return lost_any(profile) || mt_happened(profile->counts[MT_COUNT_THROTTLED]) ||
	       is_multiplexed(profile) || profile->partial;
}

static void append_coverage(GString *line, const struct mt_profile *profile)
{
	__u64 samples = profile->counts[MT_COUNT_COUNTED];

	append_count(line, "", samples, samples == 1 ? " sample" : " samples");
	if (!mt_happened(samples))
		g_string_append(line, samples ? "samples not counted" : "no samples");
	if (isfinite(profile->duration_s))
		append_freed(line, " in ", seconds_text(profile->duration_s), "");
	if (profile->cpus_covered == MT_UNKNOWN)
		return;
	g_string_append_printf(line, " on %llu", profile->cpus_covered);
	if (profile->cpus_online != MT_UNKNOWN)
		g_string_append_printf(line, " of %llu", profile->cpus_online);
	g_string_append(line, profile->cpus_online == 1 ? " CPU" : " CPUs");
}

static void append_losses(GString *line, const struct mt_profile *profile)
{
	const __u64 *counts = profile->counts;

	if (!lost_any(profile))
		g_string_append(line, counts[MT_COUNT_LOST] ? ", losses unknown" : ", none lost");
	append_count(line, ", ", counts[MT_COUNT_LOST], " lost");
	append_count(line, ", ", counts[MT_COUNT_LOST_BY_PERF], " lost by perf");
	append_count(line, ", buffer full ", counts[MT_COUNT_TRUNCATED],
		     counts[MT_COUNT_TRUNCATED] == 1 ? " time" : " times");
	append_count(line, ", at least ", counts[MT_COUNT_COLLISIONS], " lost to collisions");
	append_count(line, ", about ", counts[MT_COUNT_SKIPPED], " skipped");
	append_count(line, ", ", counts[MT_COUNT_FOLDED], " folded");
	append_count(line, ", throttled ", counts[MT_COUNT_THROTTLED],
		     counts[MT_COUNT_THROTTLED] == 1 ? " time" : " times");
	if (is_multiplexed(profile))
		append_freed(line, ", multiplexed (ran ",
			     mt_words__percent(mt_profile__least_running(profile), 0),
			     " of the time)");
}

char *mt_words__status(const struct mt_profile *profile)
{
	GString *line = g_string_new(NULL);

	g_string_printf(line, "Source %s: ", mt_source_names[profile->info.id]);
	append_coverage(line, profile);
	append_losses(line, profile);
	if (isfinite(profile->overhead))
		append_freed(line, profile->overhead > 0.0005 ? ", overhead about " : ", overhead ",
			     mt_words__percent(fmax(profile->overhead, 1e-9), 1), "");
	if (profile->start_and_report_cpu_s >= 0.5)
		g_string_append_printf(line, ", and %.1f s of CPU time to start and report",
				       profile->start_and_report_cpu_s);
	if (profile->partial)
		g_string_append(line, ", partial input");
	return g_string_free(line, FALSE);
}

char *mt_words__cause(const struct mt_cause *cause)
{
	GString *line = g_string_new(cause->cause);

	if (cause->caller)
		g_string_append_printf(line, " in %s", cause->caller);
	if (cause->srcline)
		g_string_append_printf(line, " (%s)", cause->srcline);
	if (cause->data)
		g_string_append_printf(line, ", on %s", cause->data);
	g_string_append_printf(line, ": up to %.0f%% of the %s of %s", 100 * cause->cost_share,
			       cause->cost_basis, cause->owner ?: "the target");
	return g_string_free(line, FALSE);
}

GPtrArray *mt_words__findings(const struct mt_report *report)
{
	GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);

	mt_for_each(struct mt_cause, cause, report->causes) {
		g_autofree char *head = mt_words__cause(cause);

		g_ptr_array_add(sentences,
				g_strdup_printf("%s. %s %s", head, cause->evidence, cause->fix));
	}
	if (report->verdict)
		g_ptr_array_add(sentences, g_strdup(report->verdict));
	mt_for_each(char, finding, report->findings)
		g_ptr_array_add(sentences, g_strdup(finding));
	return sentences;
}

enum mt_reach mt_reach__of(const char *level)
{
	int index = level ? mt_term_index(mt_level_names, level) : -1;

	if (index < 0 || index >= MT_LEVEL_L1_MISS)
		return MT_REACH_UNKNOWN;
	if (index <= MT_LEVEL_L2_MHB)
		return MT_REACH_CORE;
	if (index <= MT_LEVEL_NODE_CACHE)
		return MT_REACH_SHARED;
	return index == MT_LEVEL_DRAM ? MT_REACH_MEMORY : MT_REACH_FAR;
}

const char *mt_table__level(const struct mt_table *table, unsigned int row)
{
	int column = mt_table__find(table, "level");
	const struct mt_value *value = column < 0 ? NULL : mt_table__value(table, row, column);

	return value && value->is_text ? value->text : NULL;
}

double mt_table__peak(const struct mt_table *table, unsigned int column)
{
	double peak = 0;

	for (unsigned int row = 0; row < mt_table__rows(table); row++) {
		const struct mt_value *value = mt_table__value(table, row, column);

		for (unsigned int i = 0;
		     value->known && !value->is_text && i < value->segments->len; i++)
			peak = fmax(peak,
				    g_array_index(value->segments, struct mt_segment, i).amount);
	}
	return peak;
}

bool mt_table__shows(const struct mt_table *table, unsigned int column)
{
	return mt_table__column_at(table, column)->heading &&
	       !mt_table__column_is_empty(table, column);
}
