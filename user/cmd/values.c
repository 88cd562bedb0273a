// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "base/error.h"
#include "base/parse.h"
#include "cmd/values.h"

int mt_values__choice(const char *what, const char *text, const char *const *choices)
{
	g_autofree char *word = g_strdelimit(g_strstrip(g_strdup(text)), "_", '-');
	g_autofree char *list = g_strjoinv(", ", (char **)choices);
	int index = mt_term_index(choices, word);

	return index >= 0 ? index :
			    mt_fail(MT_EXIT_USAGE, "%s: '%s' is not one of %s", what, text, list);
}

int mt_values__format(const char *text, const struct mt_format **format)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
	int index;

	for (const struct mt_format *const *each = mt_formats; *each; each++)
		g_ptr_array_add(names, (char *)(*each)->name);
	index = mt_values__choice("--format", text, (const char *const *)names->pdata);
	if (index < 0)
		return index;
	*format = mt_formats[index];
	return 0;
}

const struct mt_format *mt_values__format_of_file(const char *path)
{
	static const char *const others[][2] = {
		{ ".htm", "html" }, { ".jsonl", "json" },  { ".ndjson", "json" },
		{ ".pb", "pprof" }, { ".pb.gz", "pprof" },
	};
	g_autofree char *name = g_ascii_strdown(path ?: "", -1);
	const char *dot = strrchr(name, '.'), *wanted = dot ? dot + 1 : "";

	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		if (g_str_has_suffix(name, others[i][0]))
			wanted = others[i][1];
	for (const struct mt_format *const *format = mt_formats; *format; format++)
		if (g_str_equal((*format)->name, wanted))
			return *format;
	return mt_formats[0];
}

/* An empty list is one empty word, which no option accepts. */
static char **words_of(const char *text)
{
	char **words = mt_parse__words(text);

	if (*words)
		return words;
	g_strfreev(words);
	return g_strdupv((char *[]){ (char *)text, NULL });
}

static void add_key(struct mt_request *request, enum mt_dim key)
{
	for (unsigned int i = 0; i < request->nr_keys; i++)
		if (request->keys[i] == key)
			return;
	request->keys[request->nr_keys++] = key;
}

int mt_values__keys(const char *text, struct mt_request *request)
{
	const char *names[MT_NR_DIMS + 1] = {}, **name = names;
	g_auto(GStrv) words = words_of(text);

	for (int dim = 0; dim < MT_NR_DIMS; dim++)
		if (mt_dims[dim].is_key)
			*name++ = mt_dims[dim].name;
	for (char **word = words; *word; word++) {
		int index = mt_values__choice("--by", *word, names);

		if (index < 0)
			return index;
		add_key(request, mt_dim__find(names[index]));
	}
	return 0;
}

int mt_values__ops(const char *text, unsigned int *ops)
{
	static const char *const names[] = { [MT_OP_LOAD] = "load", [MT_OP_STORE] = "store", NULL };
	g_auto(GStrv) words = words_of(text);

	for (char **word = words; *word; word++) {
		int op;

		if (!g_ascii_strcasecmp(*word, "both")) {
			*ops |= 1U << MT_OP_LOAD | 1U << MT_OP_STORE;
			continue;
		}
		if (!g_ascii_strcasecmp(*word, "loads") || !g_ascii_strcasecmp(*word, "stores"))
			(*word)[strlen(*word) - 1] = '\0';
		op = mt_values__choice("--type", *word, names);
		if (op < 0)
			return op;
		*ops |= 1U << op;
	}
	return 0;
}

int mt_values__operations(const char *text, __u64 operations[2])
{
	g_auto(GStrv) words = words_of(text);

	if (g_strv_length(words) != 2)
		return mt_fail(MT_EXIT_USAGE,
			       "--ops '%s' is not two counts; try 12000,1.5M, with no separator of "
			       "thousands",
			       text);
	return mt_parse__count("--ops", words[0], 1, G_MAXINT64, &operations[0]) ?:
		       mt_parse__count("--ops", words[1], 1, G_MAXINT64, &operations[1]);
}

int mt_values__pids(const char *text, GArray **pids)
{
	g_auto(GStrv) words = words_of(text);

	if (!*pids)
		*pids = g_array_new(FALSE, FALSE, sizeof(__u32));
	for (char **word = words; *word; word++) {
		guint64 pid;

		if (!g_ascii_string_to_unsigned(*word, 10, 1, G_MAXINT, &pid, NULL))
			return mt_fail(MT_EXIT_USAGE,
				       "--pid: '%s' is not a process id; for a name, try -p "
				       "\"$(pidof NAME)\"",
				       *word);
		g_array_append_vals(*pids, &(__u32){ pid }, 1);
	}
	return 0;
}
