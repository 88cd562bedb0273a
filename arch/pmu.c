// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "arch/pmu.h"

static const char *const word_names[] = { "config", "config1", "config2" };

/* The bits that a term takes up. Its value fills them from the lowest on, across any gaps. */
struct field {
	unsigned int word;
	__u64 mask;
};

static const GString *file_of(const struct mt_pmu *pmu, const char *directory, const char *name)
{
	return mt_machine__file(pmu->machine, MT_PMU_DIR "/%s/%s/%s", pmu->name, directory, name);
}

bool mt_pmu__has(const struct mt_pmu *pmu, const char *directory, const char *name)
{
	return file_of(pmu, directory, name);
}

static bool is_text(const GString *file)
{
	for (size_t i = 0; i < file->len; i++)
		if (!g_ascii_isprint(file->str[i]))
			return false;
	return true;
}

/*
 * The kernel keeps a hybrid event's encodings in one string, as "atom;core". For all but the last,
 * it gives the length of the whole rest, so the file ends in a NUL for each byte that was cut off.
 */
static bool is_padded_text(const GString *file)
{
	GString text = { file->str, strlen(file->str) };

	for (size_t i = text.len; i < file->len; i++)
		if (file->str[i])
			return false;
	return file->len - text.len >= strlen(";event=0x0") && is_text(&text);
}

bool mt_pmu__parse_number(const char *text, __u64 *number)
{
	bool hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
	guint64 value;

	if (!g_ascii_string_to_unsigned(hex ? text + 2 : text, hex ? 16 : 10, 0, G_MAXUINT64,
					&value, NULL))
		return false;
	*number = value;
	return true;
}

char *mt_pmu__number(const struct mt_pmu *pmu, const char *path, __u64 *number)
{
	const GString *file = mt_machine__file(pmu->machine, MT_PMU_DIR "/%s/%s", pmu->name, path);

	if (!file || (is_text(file) && mt_pmu__parse_number(file->str, number)))
		return NULL;
	return g_strdup_printf("%s/%s in sysfs is not a number", pmu->name, path);
}

static bool parse_range(const char *text, __u64 *first, __u64 *last)
{
	g_auto(GStrv) ends = g_strsplit(text, "-", 2);

	return ends[0] && mt_pmu__parse_number(ends[0], first) &&
	       mt_pmu__parse_number(ends[1] ?: ends[0], last) && *first <= *last;
}

char *mt_pmu__cpus(const struct mt_pmu *pmu, const char **cpus)
{
	const GString *file =
		mt_machine__file(pmu->machine, MT_PMU_DIR "/%s/cpus", pmu->name) ?:
			mt_machine__file(pmu->machine, MT_PMU_DIR "/%s/cpumask", pmu->name);
	g_auto(GStrv) ranges = NULL;
	__u64 first, last;
	bool valid;

	*cpus = NULL;
	if (!file)
		return NULL;
	ranges = g_strsplit(file->str, ",", -1);
	valid = is_text(file);
	for (char **range = ranges; valid && *range; range++)
		valid = parse_range(*range, &first, &last);
	if (!valid)
		return g_strdup_printf("the CPU list of %s in sysfs is malformed", pmu->name);
	*cpus = file->str;
	return NULL;
}

unsigned int mt_pmu__first_cpu(const struct mt_pmu *pmu)
{
	const char *cpus;

	g_free(mt_pmu__cpus(pmu, &cpus));
	return cpus ? g_ascii_strtoull(cpus, NULL, 10) : 0;
}

__u64 mt_pmu__midr(const struct mt_pmu *pmu)
{
	return mt_machine__midr(pmu->machine, mt_pmu__first_cpu(pmu)) ?:
		       mt_machine__midr(pmu->machine, 0);
}

static bool find_word(const char *name, unsigned int *word)
{
	for (*word = 0; *word < G_N_ELEMENTS(word_names); ++*word)
		if (strcmp(name, word_names[*word]) == 0)
			return true;
	return false;
}

/* As in config:8-15,40-47. */
static bool parse_format(const char *text, struct field *field)
{
	g_auto(GStrv) halves = g_strsplit(text, ":", 2);
	g_auto(GStrv) ranges = NULL;
	__u64 first, last;

	if (!halves[0] || !halves[1] || !find_word(halves[0], &field->word))
		return false;
	ranges = g_strsplit(halves[1], ",", -1);
	field->mask = 0;
	for (char **range = ranges; *range; range++) {
		if (!parse_range(*range, &first, &last) || last > 63)
			return false;
		field->mask |= (~0ULL >> (63 - last)) & (~0ULL << first);
	}
	return field->mask;
}

static char *find_field(const struct mt_pmu *pmu, const char *term, struct field *field)
{
	const GString *format = file_of(pmu, "format", term);

	field->mask = ~0ULL;
	if (find_word(term, &field->word))
		return NULL;
	if (!format)
		return g_strdup_printf("%s has no term or event '%s'", pmu->name, term);
	if (!is_text(format) || !parse_format(format->str, field))
		return g_strdup_printf("%s/format/%s in sysfs is not a bit range of config, "
				       "config1 or config2",
				       pmu->name, term);
	return NULL;
}

static __u64 *word_of(struct perf_event_attr *attr, unsigned int word)
{
	return word == 0 ? &attr->config : word == 1 ? &attr->config1 : &attr->config2;
}

/* Returns whether all of @value fits. */
static bool deposit(__u64 *word, __u64 mask, __u64 value)
{
	*word &= ~mask;
	for (; mask; mask &= mask - 1, value >>= 1)
		if (value & 1)
			*word |= mask & -mask;
	return !value;
}

static char *set_term(const struct mt_pmu *pmu, const char *term, struct perf_event_attr *attr)
{
	g_auto(GStrv) halves = g_strsplit(term, "=", 2);
	const char *name = g_strstrip(halves[0]);
	struct field field;
	__u64 value = 1;
	char *reason = find_field(pmu, name, &field);

	if (reason)
		return reason;
	if (halves[1] && !mt_pmu__parse_number(g_strstrip(halves[1]), &value))
		return g_strdup_printf("the value in '%s' is not a number", term);
	if (!deposit(word_of(attr, field.word), field.mask, value))
		return g_strdup_printf("%s=%s is too wide for the %d-bit field of %s", name,
				       halves[1], __builtin_popcountll(field.mask), pmu->name);
	return NULL;
}

typedef char *(*term_setter)(const struct mt_pmu *, const char *, struct perf_event_attr *);

static char *set_each(const struct mt_pmu *pmu, const char *terms, struct perf_event_attr *attr,
		      term_setter set)
{
	g_auto(GStrv) list = g_strsplit(terms, ",", -1);
	char *reason = NULL;

	for (char **term = list; *term && !reason; term++)
		if (*g_strstrip(*term))
			reason = set(pmu, *term, attr);
	return reason;
}

static char *set_term_or_event(const struct mt_pmu *pmu, const char *term,
			       struct perf_event_attr *attr)
{
	const GString *event = file_of(pmu, "events", term);
	g_autofree char *reason = NULL;

	if (!event)
		return set_term(pmu, term, attr);
	if (!is_text(event) && !is_padded_text(event))
		reason = g_strdup("it holds a NUL or another byte that is not text");
	else if (!event->str[strspn(event->str, ", ")])
		reason = g_strdup("it is empty");
	else
		reason = set_each(pmu, event->str, attr, set_term);
	if (!reason)
		return NULL;
	return g_strdup_printf("%s/events/%s in sysfs is malformed (%s)", pmu->name, term, reason);
}

char *mt_pmu__encode(const struct mt_pmu *pmu, const char *terms, struct perf_event_attr *attr)
{
	__u64 type = ~0ULL;
	char *reason = mt_pmu__number(pmu, "type", &type);

	if (reason)
		return reason;
	if (type > G_MAXINT32)
		return g_strdup_printf("%s/type in sysfs is missing or out of range", pmu->name);
	attr->type = type;
	return set_each(pmu, terms, attr, set_term_or_event);
}

__u64 mt_pmu__term(const struct mt_pmu *pmu, const char *term, const struct perf_event_attr *attr)
{
	const __u64 words[] = { attr->config, attr->config1, attr->config2 };
	struct field field;
	g_autofree char *reason = find_field(pmu, term, &field);
	__u64 value = 0, bit = 1;

	if (reason)
		return 0;
	for (__u64 mask = field.mask; mask; mask &= mask - 1, bit <<= 1)
		if (words[field.word] & mask & -mask)
			value |= bit;
	return value;
}

unsigned int mt_pmu__term_width(const struct mt_pmu *pmu, const char *term)
{
	struct field field;
	g_autofree char *reason = find_field(pmu, term, &field);

	return reason ? 0 : __builtin_popcountll(field.mask);
}
