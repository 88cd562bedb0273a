// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "printed.h"

#define HOSTILE "\"'><hostile \033\xff"

static void fill(struct mt_table *table, bool nested)
{
	const struct mt_segment segments[] = { { HOSTILE, 1 }, { HOSTILE, NAN }, { NULL, 0 } };
	const char *const names[MT_TYPE_TABLE + 1] = {
		[MT_TYPE_BYTES] = "x", [MT_TYPE_SHARE] = "y", [MT_TYPE_TEXT] = "level"
	};

	mt_table__add_row(table);
	for (enum mt_type type = 0; type <= MT_TYPE_TABLE; type++)
		mt_put_text_as(table, names[type], HOSTILE, type, HOSTILE);
	mt_table__add_row(table);
	mt_table__add_row(table);
	for (enum mt_type type = 0; type <= MT_TYPE_TABLE; type++) {
		if (type == MT_TYPE_TEXT || (type == MT_TYPE_TABLE && nested))
			mt_put_text_as(table, names[type], HOSTILE, type, HOSTILE);
		else if (type == MT_TYPE_TABLE)
			fill(mt_put_table(table, NULL, HOSTILE), true);
		else if (mt_type__has_segments(type))
			mt_put_segments(table, NULL, HOSTILE, type, segments,
					G_N_ELEMENTS(segments));
		else if (type >= MT_TYPE_REAL)
			mt_put_real_as(table, names[type], HOSTILE, type, 0.5);
		else
			mt_put_number_as(table, names[type], HOSTILE, type, MT_OTHER);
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
