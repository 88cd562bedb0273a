// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "printed.h"

#define HOSTILE "\"'><hostile \033\xff"

static void fill(struct mt_table *table, bool nested)
{
	const struct mt_part parts[] = { { HOSTILE, 1 }, { HOSTILE, NAN }, { NULL, 0 } };

	for (enum mt_type type = 0; type <= MT_TYPE_TABLE; type++)
		mt_table__column(table,
				 type == MT_TYPE_BYTES ? "x" :
				 type == MT_TYPE_SHARE ? "y" :
							 "level",
				 HOSTILE, type);
	for (enum mt_type type = 0; type <= MT_TYPE_TABLE; type++)
		mt_table__text(table, HOSTILE);
	for (enum mt_type type = 0; type <= MT_TYPE_TABLE; type++)
		mt_table__unknown(table);
	for (enum mt_type type = 0; type <= MT_TYPE_TABLE; type++) {
		if (type == MT_TYPE_TEXT || (type == MT_TYPE_TABLE && nested))
			mt_table__text(table, HOSTILE);
		else if (type == MT_TYPE_TABLE)
			fill(mt_table__details(table), true);
		else if (mt_type__has_parts(type))
			mt_table__parts(table, parts, G_N_ELEMENTS(parts));
		else if (type >= MT_TYPE_REAL)
			mt_table__real(table, 0.5);
		else
			mt_table__number(table, MT_OTHER);
	}
}

Test(html, no_string_of_any_type_becomes_markup)
{
	g_autoptr(MtProfile) profile = mt_profile__new();
	g_autoptr(MtReport) report = mt_report__new(profile, "code");
	struct mt_table *table = mt_report__table(report, "rows", HOSTILE);

	json_object_set_new(profile->facts, "cpu", json_string("<hostile"));
	mt_report__finding(report, HOSTILE);
	mt_report__note(report, HOSTILE);
	table->curve_x = "x";
	table->curve_y = "y";
	fill(table, false);
	for (const struct mt_format *const *format = mt_formats; *format; format++) {
		g_autofree char *text = NULL;

		if ((*format)->needs_stacks || *format == &mt_format_csv)
			continue;
		text = printed(*format, report, (struct mt_output){});
		cr_assert(g_utf8_validate(text, -1, NULL) && !strchr(text, '\033'));
		if (*format == &mt_format_html)
			cr_assert(!strstr(text, "<hostile") && !strstr(text, "\"'") &&
				  strstr(text, "&lt;hostile") && strstr(text, "<polyline"));
	}
}
