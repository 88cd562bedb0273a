/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MT_TESTS_PRINTED_H
#define MT_TESTS_PRINTED_H

#include <criterion/criterion.h>
#include "format/format.h"

extern const struct mt_format mt_format_table, mt_format_json, mt_format_csv, mt_format_html;

/* What a format makes of a report. The caller frees it. */
static inline char *printed(const struct mt_format *format, const struct mt_report *report,
			    struct mt_output output)
{
	char *text;
	size_t size;

	output.file = open_memstream(&text, &size);
	cr_assert_eq(format->print(report, &output), 0);
	fclose(output.file);
	return text;
}

#endif
