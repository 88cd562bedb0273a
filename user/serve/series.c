// SPDX-License-Identifier: GPL-2.0
/*
 * When a scrape would grow too large, the lightest containers give up their cgroup's path, which is
 * most of a line. Only then are newcomers summed as other.
 */
#include <math.h>
#include <string.h>
#include "base/text.h"
#include "format/draw.h"
#include "serve/series.h"

/* A path may have 4,096 bytes, and every series repeats it. */
#define LONGEST_LABEL  400
#define HIDDEN_A_PLACE 2
/* A newcomer takes a place in use if its samples since the last addition are so many, and weigh so
 * much more than that one's load, which fades in that time. */
#define BUSY_SAMPLES 20
#define BUSY_FACTOR  2
#define FADING_NS    (30.0 * MT_NS_PER_S)

/* The samples of one cgroup. */
struct arrival {
	const struct mt_row *cgroup;
	const GPtrArray *rows;
	char *labels;
	const char *pathless;
};

static void free_subject(void *data)
{
	struct mt_subject *subject = data;

	mt_label__unref(subject->cgroup);
	mt_label__unref(subject->owner);
	mt_tally__free(subject->sums);
	g_hash_table_unref(subject->figures);
	g_hash_table_unref(subject->stored);
	g_free(subject->gauged.cgroup);
	g_free(subject->gauged.readings);
	g_free(subject->labels);
	g_free(subject);
}

static struct mt_subject *new_subject(struct mt_series *series, const char *labels,
				      const char *pathless)
{
	struct mt_subject *subject = g_new0(struct mt_subject, 1);

	subject->labels = g_strdup(labels);
	subject->pathless = pathless ? subject->labels + (pathless - labels) : NULL;
	subject->cgroup = subject->owner = MT_LABEL(MT_UNKNOWN);
	subject->sums = mt_tally__new(&series->sums);
	subject->figures = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	subject->stored = g_hash_table_new(NULL, NULL);
	g_hash_table_insert(series->subjects, subject->labels, subject);
	return subject;
}

void mt_subject__add_figure(struct mt_subject *subject, const void *figure, double value)
{
	if (!isfinite(value))
		return;
	if (!g_hash_table_contains(subject->figures, figure))
		g_hash_table_insert(subject->figures, (void *)figure, g_new0(double, 1));
	*(double *)g_hash_table_lookup(subject->figures, figure) += value;
}

static size_t bytes_for(const struct mt_series *series, const char *labels, const GPtrArray *rows,
			unsigned int nr_figures)
{
	return ((series->count_lines ? series->count_lines(rows) : 0) + nr_figures) *
	       (strlen(labels) + series->line_bytes);
}

static size_t bytes_of(const struct mt_series *series, const struct mt_subject *subject)
{
	return bytes_for(series, subject->labels, subject->sums->rows,
			 g_hash_table_size(subject->figures));
}

static void measure(struct mt_series *series, struct mt_subject *subject)
{
	series->bytes -= subject->bytes;
	subject->bytes = subject->shown ? bytes_of(series, subject) : 0;
	series->bytes += subject->bytes;
}

static struct mt_subject *show(struct mt_series *series, const char *labels, const char *pathless)
{
	struct mt_subject *subject = g_hash_table_lookup(series->subjects, labels);

	if (subject && subject->shown)
		return subject;
	if (subject)
		g_queue_remove(&series->hidden, subject);
	else
		subject = new_subject(series, labels, pathless);
	subject->shown = true;
	g_ptr_array_add(series->shown, subject);
	measure(series, subject);
	return subject;
}

/* It keeps its sums, so that its counters go on if it returns. */
static void hide(struct mt_series *series, struct mt_subject *subject)
{
	subject->shown = false;
	g_ptr_array_remove(series->shown, subject);
	g_queue_push_tail(&series->hidden, subject);
	measure(series, subject);
}

void mt_series__init(struct mt_series *series)
{
	series->subjects = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_subject);
	series->shown = g_ptr_array_new();
	/* A real path starts with a slash. */
	show(series, "cgroup=\"other\",container=\"other\"", NULL);
}

void mt_series__clear(struct mt_series *series)
{
	g_queue_clear(&series->hidden);
	g_ptr_array_unref(series->shown);
	g_hash_table_unref(series->subjects);
}

static bool needs_no_change(const char *text)
{
	const char *byte = text;

	while (g_ascii_isprint(*byte) && *byte != '"' && *byte != '\\')
		byte++;
	return !*byte && byte - text <= LONGEST_LABEL;
}

static void append_safely(GString *labels, const char *text)
{
	g_autofree char *whole = mt_text__printable(text);
	g_autofree char *value = mt_draw__text(whole, LONGEST_LABEL);

	for (const char *byte = value; *byte; byte++) {
		if (*byte == '"' || *byte == '\\')
			g_string_append_c(labels, '\\');
		g_string_append_c(labels, *byte);
	}
}

static void append_label(GString *labels, const struct mt_row *cgroup, enum mt_dim dim)
{
	const char *text = mt_row__text(cgroup, dim);

	if (!text || !*text)
		return;
	if (labels->len)
		g_string_append_c(labels, ',');
	g_string_append(g_string_append(labels, mt_dims[dim].name), "=\"");
	if (needs_no_change(text))
		g_string_append(labels, text);
	else
		append_safely(labels, text);
	g_string_append_c(labels, '"');
}

/* Names that come out alike, as two bytes that are not UTF-8 do, share their series. */
static struct arrival arrival_of(const struct mt_series *series, const struct mt_row *cgroup,
				 const GPtrArray *rows)
{
	bool is_named = mt_label__known(mt_row__label(cgroup, MT_DIM_CONTAINER));
	GString *labels = g_string_sized_new(LONGEST_LABEL);
	struct arrival arrival = { cgroup, rows };
	size_t path_length;

	if (!is_named || !series->by_container)
		append_label(labels, cgroup, MT_DIM_CGROUP);
	path_length = labels->len;
	mt_for_each_dim(dim, MT_DIM(CONTAINER) | MT_DIM(POD) | MT_DIM(NAMESPACE))
		append_label(labels, cgroup, dim);
	if (is_named && path_length && labels->len > path_length)
		arrival.pathless = labels->str + path_length + 1;
	arrival.labels = g_string_free(labels, FALSE);
	return arrival;
}

static void clear_arrival(void *arrival)
{
	g_free(((struct arrival *)arrival)->labels);
}

static bool is_idle(const struct mt_series *series, const struct mt_subject *subject)
{
	return mt_label__known(subject->cgroup) &&
	       series->added_ns - subject->sampled_ns >= series->expiry_ns;
}

/* Those that are idle are the lightest, by how long. */
static double weight_of(const struct mt_series *series, const struct mt_subject *subject)
{
	return is_idle(series, subject) ? -(double)(series->added_ns - subject->sampled_ns) :
					  subject->load;
}

static struct mt_subject *lightest(const struct mt_series *series, bool with_spare_path)
{
	struct mt_subject *found = NULL;

	for (unsigned int i = 1; i < series->shown->len; i++) {
		struct mt_subject *subject = series->shown->pdata[i];

		if ((subject->pathless || !with_spare_path) &&
		    (!found || weight_of(series, subject) < weight_of(series, found)))
			found = subject;
	}
	return found;
}

static void set_label(union mt_label *label, union mt_label value)
{
	mt_label__ref(value);
	mt_label__unref(*label);
	*label = value;
}

/* Its container's series take its place, with room for the lines that they are about to have. */
static void drop_path(struct mt_series *series, struct mt_subject *subject)
{
	struct mt_subject *heir = show(series, subject->pathless, NULL);
	size_t bytes = bytes_for(series, heir->labels, subject->sums->rows, 0);

	set_label(&heir->cgroup, subject->cgroup);
	set_label(&heir->owner, subject->owner);
	heir->sampled_ns = MAX(heir->sampled_ns, subject->sampled_ns);
	heir->load += subject->load;
	series->bytes += bytes - MIN(bytes, heir->bytes);
	heir->bytes = MAX(bytes, heir->bytes);
	hide(series, subject);
}

/* The idle give way first, then paths if @drops_paths, and then those lighter than @weight. */
static bool make_room(struct mt_series *series, unsigned int places, size_t bytes, bool drops_paths,
		      double weight)
{
	for (;;) {
		bool has_places = series->shown->len - 1 + places <= series->max_shown;
		struct mt_subject *subject, *with_path = NULL;

		if (has_places && series->bytes + bytes <= series->max_bytes)
			return true;
		subject = lightest(series, false);
		if (subject && has_places && drops_paths && !is_idle(series, subject))
			with_path = lightest(series, true);
		if (with_path)
			drop_path(series, with_path);
		else if (subject && weight_of(series, subject) < weight)
			hide(series, subject);
		else
			return false;
	}
}

static size_t bytes_needed(const struct mt_series *series, const char *labels,
			   const GPtrArray *rows)
{
	const struct mt_subject *subject = g_hash_table_lookup(series->subjects, labels);

	return MAX(bytes_for(series, labels, rows, 0), subject ? bytes_of(series, subject) : 0);
}

/* NULL if there is no room. */
static struct mt_subject *admit(struct mt_series *series, const struct arrival *arrival)
{
	const struct mt_cell *cell = &arrival->cgroup->cell;
	double weight = cell->samples >= BUSY_SAMPLES ? (double)cell->events / BUSY_FACTOR : 0;
	size_t bytes = bytes_needed(series, arrival->labels, arrival->rows);

	if (!make_room(series, 1, 0, false, weight))
		return NULL;
	if (make_room(series, 1, bytes, !arrival->pathless, arrival->pathless ? 0 : weight))
		return show(series, arrival->labels, arrival->pathless);
	if (arrival->pathless &&
	    make_room(series, 1, bytes_needed(series, arrival->pathless, arrival->rows), true,
		      weight))
		return show(series, arrival->pathless, NULL);
	return NULL;
}

static void add_rows(struct mt_series *series, struct mt_subject *subject,
		     const struct arrival *arrival)
{
	mt_tally__add(subject->sums, &(struct mt_tally){ .rows = (GPtrArray *)arrival->rows });
	measure(series, subject);
	if (subject == series->shown->pdata[0])
		return;
	subject->load += (double)arrival->cgroup->cell.events;
	subject->sampled_ns = series->added_ns;
	set_label(&subject->cgroup, mt_row__label(arrival->cgroup, MT_DIM_CGROUP));
	set_label(&subject->owner, mt_row__label(arrival->cgroup, MT_DIM_OWNER));
}

/* NULL if it has no series now. */
static struct mt_subject *find_shown(const struct mt_series *series, const struct arrival *arrival)
{
	struct mt_subject *subject = g_hash_table_lookup(series->subjects, arrival->labels);

	if (!mt_label__known(mt_row__label(arrival->cgroup, MT_DIM_CGROUP)))
		return series->shown->pdata[0];
	/* A hidden one that has samples need not be looked for. */
	if (subject)
		subject->checked_ns = series->added_ns;
	if (!(subject && subject->shown) && arrival->pathless)
		subject = g_hash_table_lookup(series->subjects, arrival->pathless);
	return subject && subject->shown ? subject : NULL;
}

static int heaviest_first(const void *a, const void *b)
{
	const struct arrival *one = a, *other = b;

	if (one->cgroup->cell.events != other->cgroup->cell.events)
		return one->cgroup->cell.events > other->cgroup->cell.events ? -1 : 1;
	return strcmp(one->labels, other->labels);
}

static void add_newcomers(struct mt_series *series, GArray *newcomers)
{
	g_array_sort(newcomers, heaviest_first);
	for (unsigned int i = 0; i < newcomers->len; i++) {
		const struct arrival *arrival = &g_array_index(newcomers, struct arrival, i);
		struct mt_subject *subject = series->is_full		 ? NULL :
					     find_shown(series, arrival) ?:
									   admit(series, arrival);

		series->is_full = !subject;
		add_rows(series, subject ?: series->shown->pdata[0], arrival);
	}
}

/* Those that have series come first, so that none of them is taken for idle. */
void mt_series__add(struct mt_series *series, const struct mt_tally *tally, __u64 now_ns)
{
	g_autoptr(MtTally) cgroups = mt_tally__group(tally, MT_DIMS_CGROUP);
	g_autoptr(GHashTable) members = mt_tally__members(tally, cgroups);
	g_autoptr(GArray) newcomers = g_array_new(FALSE, FALSE, sizeof(struct arrival));
	double fading = exp(-(double)(now_ns - series->added_ns) / FADING_NS);

	g_array_set_clear_func(newcomers, clear_arrival);
	series->added_ns = now_ns;
	series->is_full &= !cgroups->rows->len;
	mt_for_each(struct mt_subject, subject, series->shown) {
		subject->load *= fading;
		if (subject->sums->rows->len)
			measure(series, subject);
	}
	mt_for_each_row(cgroup, cgroups) {
		struct arrival arrival =
			arrival_of(series, cgroup, g_hash_table_lookup(members, cgroup));
		struct mt_subject *subject = find_shown(series, &arrival);

		if (subject) {
			add_rows(series, subject, &arrival);
			clear_arrival(&arrival);
		} else {
			g_array_append_val(newcomers, arrival);
		}
	}
	add_newcomers(series, newcomers);
	/* Subjects grow, and the room may have shrunk. */
	make_room(series, 0, 0, true, INFINITY);
	while (series->hidden.length > HIDDEN_A_PLACE * series->max_shown)
		g_hash_table_remove(
			series->subjects,
			((struct mt_subject *)g_queue_pop_head(&series->hidden))->labels);
}

void mt_series__expire(struct mt_series *series, __u64 now_ns,
		       bool (*exists)(void *context, const char *path), void *context)
{
	struct mt_subject *subject;
	GHashTableIter each;

	g_hash_table_iter_init(&each, series->subjects);
	while (g_hash_table_iter_next(&each, NULL, (void **)&subject)) {
		if (!mt_label__known(subject->cgroup) ||
		    now_ns - MAX(subject->sampled_ns, subject->checked_ns) < series->expiry_ns)
			continue;
		subject->checked_ns = now_ns;
		if (exists(context, subject->cgroup.text))
			continue;
		if (subject->shown)
			hide(series, subject);
		g_queue_remove(&series->hidden, subject);
		g_hash_table_iter_remove(&each);
	}
}
