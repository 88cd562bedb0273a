// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include "arch/data_src.h"
#include "arch/fixture.h"
#include "base/error.h"
#include "base/replace.h"
#include "cmd/bug_report.h"

#define WORDS_A_WORKLOAD 64

struct word {
	__u64 data_src, samples, latency_sum;
	unsigned int event;
};

struct mt_bug_report {
	GArray *words; /* of the workload that runs */
	GString *workloads;
};

struct mt_bug_report *mt_bug_report__new(void)
{
	struct mt_bug_report *bug = g_new(struct mt_bug_report, 1);

	bug->words = g_array_new(FALSE, FALSE, sizeof(struct word));
	bug->workloads = g_string_new(NULL);
	return bug;
}

void mt_bug_report__free(struct mt_bug_report *bug)
{
	if (!bug)
		return;
	g_array_unref(bug->words);
	g_string_free(bug->workloads, TRUE);
	g_free(bug);
}

static void add_cell(void *context, const struct mt_key *key, const struct mt_sums *sums)
{
	GArray *words = context;
	struct word *word = NULL;

	if (!(key->fields & MT_FIELD_DATA_SRC))
		return;
	for (unsigned int i = 0; i < words->len && !word; i++)
		if (g_array_index(words, struct word, i).data_src == key->data_src &&
		    g_array_index(words, struct word, i).event == key->event)
			word = &g_array_index(words, struct word, i);
	if (!word) {
		g_array_append_val(words, ((struct word){ key->data_src, .event = key->event }));
		word = &g_array_index(words, struct word, words->len - 1);
	}
	word->samples += sums->samples;
	word->latency_sum += sums->latency_sum;
}

void mt_bug_report__begin_workload(struct mt_bug_report *bug, struct mt_needs *needs)
{
	g_array_set_size(bug->words, 0);
	needs->sees_cell = add_cell;
	needs->cell_context = bug->words;
}

static int commonest_first(const void *a, const void *b)
{
	const struct word *one = a, *other = b;

	return (one->samples < other->samples) - (one->samples > other->samples);
}

void mt_bug_report__end_workload(struct mt_bug_report *bug, const char *name,
				 const struct mt_profile *profile)
{
	g_string_append_printf(bug->workloads, "# %s:", name);
	for (int count = 0; count < MT_NR_COUNTS; count++)
		if (profile->counts[count] && profile->counts[count] != MT_UNKNOWN)
			g_string_append_printf(bug->workloads, " %s=%llu", mt_count_names[count],
					       profile->counts[count]);
	g_string_append_c(bug->workloads, '\n');
	g_array_sort(bug->words, commonest_first);
	for (unsigned int i = 0; i < MIN(bug->words->len, WORDS_A_WORKLOAD); i++) {
		const struct word *word = &g_array_index(bug->words, struct word, i);
		const struct mt_event *event = mt_profile__event(profile, word->event);
		struct mt_access access = mt_data_src__decode(word->data_src, event);

		g_string_append_printf(bug->workloads,
				       "%#llx %s %s %s samples=%llu cycles=%llu event=%s %s\n",
				       word->data_src, mt_op_names[access.op],
				       mt_level_names[access.level], mt_snoop_names[access.snoop],
				       word->samples, word->latency_sum / word->samples,
				       event ? event->name : "", event ? event->core_type : "");
	}
}

static void add_comment(GString *text, const char *comment)
{
	g_autofree char *line = g_strescape(comment, "\"");

	g_string_append_printf(text, "# %s\n", line);
}

static void add_checks(GString *text, const struct mt_table *checks)
{
	for (unsigned int row = 0; row < mt_table__rows(checks); row++) {
		g_string_append_c(text, '#');
		for (unsigned int i = 0; i < checks->columns->len; i++) {
			const struct mt_column *column = mt_table__column_at(checks, i);
			const struct mt_value *value = mt_table__value(checks, row, i);

			if (!column->name || !value->known)
				continue;
			g_string_append_printf(text, " %s=", column->name);
			if (value->is_text)
				g_string_append_printf(text, "'%s'", value->text);
			else if (column->type >= MT_TYPE_REAL)
				g_string_append_printf(text, "%.3g", value->real);
			else
				g_string_append_printf(text, "%llu", value->number);
		}
		g_string_append_c(text, '\n');
	}
}

int mt_bug_report__write(const struct mt_bug_report *bug, const struct mt_machine *machine,
			 const struct mt_report *report, const char *path)
{
	const struct mt_table *checks = mt_report__find(report, "verify");
	g_autoptr(GString) text = g_string_new(NULL);
	int fd;

	mt_fixture__add_machine(text, machine);
	g_string_append(text, MT_FIXTURE_DIVIDER);
	mt_fixture__add_plan(text, machine, MT_METHOD_PRECISE);
	mt_fixture__add_plan(text, machine, MT_METHOD_COUNTERS);
	g_string_append(text, MT_FIXTURE_DIVIDER);
	add_comment(text, "memtrace " MT_VERSION);
	mt_for_each(char, finding, report->findings)
		add_comment(text, finding);
	if (checks)
		add_checks(text, checks);
	g_string_append(text, bug->workloads->str);
	fd = mt_replace__write(path, text->str, text->len, false);
	if (fd < 0)
		return mt_fail(MT_EXIT_FAILURE, "cannot write %s: %m", path);
	close(fd);
	return 0;
}
