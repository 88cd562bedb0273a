// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "base/parse.h"
#include "perfdata/files.h"

/* One more than the highest N of the files that are named @path.N. */
static unsigned int count_numbered(const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path), *base = g_path_get_basename(path);
	g_autofree char *prefix = g_strconcat(base, ".", NULL);
	g_autoptr(GDir) directory = g_dir_open(parent, 0, NULL);
	unsigned int count = 0;
	guint64 number;

	for (const char *name; directory && (name = g_dir_read_name(directory));)
		if (g_str_has_prefix(name, prefix) &&
		    g_ascii_string_to_unsigned(name + strlen(prefix), 10, 0, MT_MAX_CPUS, &number,
					       NULL))
			count = MAX(count, number + 1);
	return count;
}

int mt_header__count_files(struct mt_header *header, const struct mt_input *input)
{
	/* An unfinished header has no features to say so. */
	bool may_be_split = header->is_split || (header->unfinished && input->is_in_directory);

	header->nr_more_files = may_be_split ? count_numbered(input->name) : 0;
	if (header->is_split && !header->nr_more_files)
		return mt_fail(
			MT_EXIT_FAILURE,
			"%s is only the header of a recording by perf record --threads; give "
			"the whole directory",
			header->name);
	return 0;
}

int mt_header__read_files(const struct mt_header *header, struct mt_input *input,
			  int (*read)(void *context, struct mt_records *records), void *context)
{
	g_auto(MtRecords) first = {};
	int err;

	mt_records__init(&first, input, header->start, header->limit, header->big_endian);
	err = read(context, &first) ?: first.failure;
	for (unsigned int i = 0; !err && i < header->nr_more_files; i++) {
		g_autofree char *path = g_strdup_printf("%s.%u", input->name, i);
		g_autoptr(MtInput) file = NULL;
		g_auto(MtRecords) records = {};

		err = mt_input__open(path, &file);
		if (err)
			break;
		mt_records__init(&records, file, 0, MT_TO_THE_END, header->big_endian);
		err = read(context, &records) ?: records.failure;
	}
	return err;
}
