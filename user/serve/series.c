// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "base/text.h"
#include "format/draw.h"
#include "serve/series.h"

/* A path may have 4,096 bytes, and every series repeats it. */
#define LONGEST_LABEL 400
/* The metric's name, further labels and the value. */
#define REST_OF_A_LINE 52

static void free_subject(void *data)
{
	struct mt_subject *subject = data;

	mt_label__unref(subject->cgroup);
	mt_label__unref(subject->owner);
	mt_tally__free(subject->sums);
	g_hash_table_unref(subject->figures);
	g_free(subject->labels);
	g_free(subject);
}

static struct mt_subject *new_subject(struct mt_series *series, const char *labels)
{
	struct mt_subject *subject = g_new0(struct mt_subject, 1);

	subject->labels = g_strdup(labels);
	subject->cgroup = subject->owner = MT_LABEL(MT_UNKNOWN);
	subject->sums = mt_tally__new(&series->sums);
	subject->figures = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_hash_table_insert(series->subjects, subject->labels, subject);
	return subject;
}

static size_t bytes_for(const struct mt_series *series, const char *labels)
{
	return series->lines * (strlen(labels) + REST_OF_A_LINE);
}

static struct mt_subject *show(struct mt_series *series, struct mt_subject *subject)
{
	subject->shown = true;
	series->bytes += bytes_for(series, subject->labels);
	g_ptr_array_add(series->shown, subject);
	return subject;
}

static void hide(struct mt_series *series, struct mt_subject *subject)
{
	subject->shown = false;
	series->bytes -= bytes_for(series, subject->labels);
	g_ptr_array_remove(series->shown, subject);
}

void mt_series__init(struct mt_series *series)
{
	series->subjects = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_subject);
	series->shown = g_ptr_array_new();
	/* A real path starts with a slash. */
	show(series, new_subject(series, "cgroup=\"other\",container=\"other\""));
}

void mt_series__clear(struct mt_series *series)
{
	g_ptr_array_unref(series->shown);
	g_hash_table_unref(series->subjects);
}

/* Names that come out alike, as two bytes that are not UTF-8 do, share their series. */
static char *labels_of(const struct mt_series *series, const struct mt_row *cgroup)
{
	__u64 dims = MT_DIMS_CGROUP & ~MT_DIM(OWNER);
	GString *labels = g_string_new(NULL);

	if (series->by_container && mt_label__known(mt_row__label(cgroup, MT_DIM_CONTAINER)))
		dims &= ~MT_DIM(CGROUP);
	mt_for_each_dim(dim, dims) {
		g_autofree char *whole = mt_text__printable(mt_row__text(cgroup, dim) ?: "");
		g_autofree char *value = mt_draw__text(whole, LONGEST_LABEL);

		if (!*value)
			continue;
		g_string_append_printf(labels, "%s%s=\"", labels->len ? "," : "",
				       mt_dims[dim].name);
		for (const char *byte = value; *byte; byte++) {
			if (*byte == '"' || *byte == '\\')
				g_string_append_c(labels, '\\');
			g_string_append_c(labels, *byte);
		}
		g_string_append_c(labels, '"');
	}
	return g_string_free(labels, FALSE);
}

static bool is_idle(const struct mt_series *series, const struct mt_subject *subject, __u64 now_ns)
{
	return mt_label__known(subject->cgroup) &&
	       now_ns - subject->sampled_ns >= series->expiry_ns;
}

/* An idle one gives way, but keeps its sums, so that its counters go on if it returns. */
static bool make_room(struct mt_series *series, const char *labels, __u64 now_ns)
{
	while (series->shown->len > series->max_shown ||
	       series->bytes + bytes_for(series, labels) > series->max_bytes) {
		struct mt_subject *idlest = NULL;

		mt_for_each(struct mt_subject, subject, series->shown)
			if (is_idle(series, subject, now_ns) &&
			    (!idlest || subject->sampled_ns < idlest->sampled_ns))
				idlest = subject;
		if (!idlest)
			return false;
		hide(series, idlest);
	}
	return true;
}

static void set_label(union mt_label *label, union mt_label value)
{
	mt_label__ref(value);
	mt_label__unref(*label);
	*label = value;
}

static void add_rows(struct mt_series *series, struct mt_subject *subject, const GPtrArray *rows,
		     __u64 now_ns)
{
	mt_tally__add(subject->sums, &(struct mt_tally){ .rows = (GPtrArray *)rows });
	if (subject == series->shown->pdata[0])
		return;
	subject->sampled_ns = now_ns;
	set_label(&subject->cgroup, mt_row__label(rows->pdata[0], MT_DIM_CGROUP));
	set_label(&subject->owner, mt_row__label(rows->pdata[0], MT_DIM_OWNER));
}

static struct mt_subject *admit(struct mt_series *series, const struct mt_row *cgroup, __u64 now_ns,
				bool *is_full)
{
	g_autofree char *labels = labels_of(series, cgroup);
	struct mt_subject *subject = g_hash_table_lookup(series->subjects, labels);

	if (subject && subject->shown)
		return subject;
	*is_full = *is_full || !make_room(series, labels, now_ns);
	return *is_full ? series->shown->pdata[0] :
			  show(series, subject ?: new_subject(series, labels));
}

static double by_events(const struct mt_row *row, const void *unused)
{
	return row->cell.events;
}

/* NULL if it has no series of its own now. */
static struct mt_subject *find_shown(const struct mt_series *series, const struct mt_row *cgroup)
{
	g_autofree char *labels = labels_of(series, cgroup);
	struct mt_subject *subject = g_hash_table_lookup(series->subjects, labels);

	if (!mt_label__known(mt_row__label(cgroup, MT_DIM_CGROUP)))
		return series->shown->pdata[0];
	return subject && subject->shown ? subject : NULL;
}

/* Those that have series come first, so that none of them is taken for idle. */
void mt_series__add(struct mt_series *series, const struct mt_tally *tally, __u64 now_ns)
{
	g_autoptr(MtTally) cgroups = mt_tally__group(tally, MT_DIMS_CGROUP);
	g_autoptr(GHashTable) members = mt_tally__members(tally, cgroups);
	g_autoptr(GPtrArray) newcomers = g_ptr_array_new();
	bool is_full = false;

	mt_tally__sort(cgroups, by_events, NULL);
	mt_for_each_row(cgroup, cgroups) {
		struct mt_subject *subject = find_shown(series, cgroup);

		if (subject)
			add_rows(series, subject, g_hash_table_lookup(members, cgroup), now_ns);
		else
			g_ptr_array_add(newcomers, cgroup);
	}
	mt_for_each(struct mt_row, cgroup, newcomers)
		add_rows(series, admit(series, cgroup, now_ns, &is_full),
			 g_hash_table_lookup(members, cgroup), now_ns);
}

void mt_series__expire(struct mt_series *series, __u64 now_ns,
		       bool (*exists)(void *context, const char *path), void *context)
{
	struct mt_subject *subject;
	GHashTableIter each;

	g_hash_table_iter_init(&each, series->subjects);
	while (g_hash_table_iter_next(&each, NULL, (void **)&subject)) {
		if (!is_idle(series, subject, now_ns) ||
		    now_ns - subject->checked_ns < series->expiry_ns)
			continue;
		subject->checked_ns = now_ns;
		if (exists(context, subject->cgroup.text))
			continue;
		if (subject->shown)
			hide(series, subject);
		g_hash_table_iter_remove(&each);
	}
}
