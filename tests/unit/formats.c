// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "format/draw.h"
#include "printed.h"

#define PLAIN	((struct mt_output){})
#define HOSTILE "=\"a\",\033[2J\n\xff\xe2\x80\xae"

#define expect_text(call, expected)                                                   \
	do {                                                                          \
		g_autofree char *got = (call);                                        \
		cr_expect_str_eq(got, expected, "got:\n%s\nnot:\n%s", got, expected); \
	} while (0)

static const struct mt_segment mix[] = { { "L1", 0.6 }, { "L2", 0.001 }, { "DRAM", 0.399 } };

static void add_row(struct mt_table *table, const char *name, __u64 samples, double share)
{
	mt_table__add_row(table);
	mt_put_text(table, "name", "NAME", name);
	mt_put_count(table, "samples", "SAMPLES", samples);
	mt_put_share(table, "share", "SHARE", share);
	mt_put_bar(table, share);
	mt_put_real(table, "mean", "MEAN", NAN);
	mt_put_segments(table, "levels", "LEVELS", MT_TYPE_MIX, mix,
			isnan(share) ? 0 : G_N_ELEMENTS(mix));
}

static struct mt_report *report_of(const struct mt_profile *profile, const char *name)
{
	struct mt_report *report = mt_report__new(profile, "summary");
	struct mt_table *table = mt_report__table(report, "rows", "Containers");

	add_row(table, name, 1234567, 0.25);
	add_row(table, "db", MT_UNKNOWN, NAN);
	return report;
}

static void expect_fit(const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	cr_assert(g_utf8_validate(text, -1, NULL));
	for (char **line = lines; *line; line++)
		cr_assert_leq(mt_draw__width(*line), 100, "%s", text);
}

Test(table, shows_unknown_as_a_dash_and_leaves_out_empty_columns)
{
	g_autoptr(MtReport) report = report_of(NULL, "日本語");

	mt_report__finding(report, "A finding.");
	mt_report__note(report, "A note.");
	expect_text(printed(&mt_format_table, report, PLAIN),
		    "Containers\n"
		    "NAME      SAMPLES  SHARE         LEVELS\n"
		    "日本語  1,234,567  25.0%  █████  L1 60%  L2 <1%  DRAM 40%\n"
		    "db              -      -         -\n"
		    "\nA finding.\n"
		    "\nNote: A note.\n");
}

Test(table, colour_changes_nothing_else)
{
	g_autoptr(MtReport) report = report_of(NULL, "web");
	g_autoptr(GRegex) escapes = g_regex_new("\033\\[\\d*m", 0, 0, NULL);
	g_autofree char *plain = printed(&mt_format_table, report, PLAIN);
	g_autofree char *tinted =
		printed(&mt_format_table, report, (struct mt_output){ .colour = true });

	cr_expect(strstr(tinted, "\033[33mDRAM"));
	expect_text(g_regex_replace(escapes, tinted, -1, 0, "", 0, NULL), plain);
}

Test(table, any_name_fits_and_numbers_stay_whole)
{
	static const char *const pieces[] = { "a",	   "~",	   "/",	   " ", "語",
					      "e\xcc\x81", "\033", "\xff", "\n" };
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	g_autoptr(GString) name = g_string_new(NULL);

	for (int i = 0; i < 200; i++) {
		g_autoptr(MtReport) report = report_of(NULL, name->str);
		g_autofree char *text = NULL;

		mt_report__finding(report, "Look at %s.", name->str);
		text = printed(&mt_format_table, report, PLAIN);
		expect_fit(text);
		cr_assert(strstr(text, "1,234,567  25.0%") && !strchr(text, '\033'));
		g_string_append(name, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
	}
}

Test(table, a_value_finds_its_column_whatever_its_row_leaves_out)
{
	g_autoptr(MtReport) report = mt_report__new(NULL, "code");
	struct mt_table *table = mt_report__table(report, "rows", "");

	mt_table__add_row(table);
	mt_put_count(table, "a", "A", 1);
	mt_put_count(table, "c", "C", 3);
	mt_table__add_row(table);
	mt_put_count(table, "c", "C", 6);
	mt_table__add_row(table);
	mt_put_count(table, "a", "A", 7);
	mt_put_count(table, "b", "B", 8);
	expect_text(printed(&mt_format_csv, report, PLAIN), "a,b,c\n1,,3\n,,6\n7,8,\n");
	mt_table__drop_rows(table);
	expect_text(printed(&mt_format_csv, report, PLAIN), "a,b,c\n");
}

Test(table, details_stand_under_their_row)
{
	g_autoptr(MtReport) report = mt_report__new(NULL, "code");
	struct mt_table *table = mt_report__table(report, "rows", ""), *sites;

	mt_table__add_row(table);
	mt_put_text(table, "sym", "FUNCTION", "find");
	sites = mt_put_table(table, "sites", "");
	mt_table__add_row(sites);
	mt_put_address(sites, "offset", "OFFSET", 0x1f0);
	mt_table__add_row(table);
	mt_put_text(table, "sym", "FUNCTION", "main");
	expect_text(printed(&mt_format_table, report, PLAIN),
		    "FUNCTION\nfind\n    OFFSET\n     0x1f0\n\nmain\n");
	expect_text(printed(&mt_format_csv, report, PLAIN),
		    "sym,sites\nfind,\"[{\"\"offset\"\":\"\"0x1f0\"\"}]\"\nmain,\n");
}

static GArray *parts_from(const struct mt_segment *parts, unsigned int count)
{
	return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(*parts)), parts, count);
}

Test(table, drawings)
{
	const struct mt_segment amounts[] = { { "a", 0 }, { "a", 2 }, { "b", NAN }, { "b", 1 } };
	g_autoptr(GArray) levels = parts_from(mix, 3), series = parts_from(amounts, 4);

	expect_text(mt_draw__text("/system.slice/nginx.service", 21), "/system…nginx.service");
	expect_text(mt_draw__bar(0, 8), "");
	expect_text(mt_draw__bar(1e-9, 8), "▏");
	expect_text(mt_draw__mix(levels, 20, false), "L1 60%  DRAM 40%");
	expect_text(mt_draw__series(series, 2, 80), "·█ ▒");
	expect_text(mt_draw__series(series, 2, 2), "▒▒");
	expect_text(mt_draw__histogram(series, 80), " █ ▄");
	g_array_index(series, struct mt_segment, 2).amount = MT_BYTE_UNUSED;
	expect_text(mt_draw__bytes(series, 64), ".A.b");
	expect_text(mt_draw__bytes(series, 3), "Ab");
	expect_text(mt_draw__bytes(series, 1), "*");
}

Test(table, a_share_never_rounds_to_nothing_or_to_all)
{
	expect_text(mt_words__percent(0, 1), "0.0%");
	expect_text(mt_words__percent(0.0004, 1), "<0.1%");
	expect_text(mt_words__percent(0.005, 0), "<1%");
	expect_text(mt_words__percent(0.9996, 1), ">99.9%");
	expect_text(mt_words__percent(1, 1), "100.0%");
}

Test(table, the_line_of_trust)
{
	g_autoptr(MtProfile) profile = mt_profile__new();

	expect_text(mt_words__status(profile), "Source unknown: no samples, none lost");
	profile->info = mt_source__info(MT_SOURCE_PEBS);
	profile->duration_s = 10;
	profile->cpus_covered = 8;
	profile->cpus_online = 16;
	profile->overhead = 0.004;
	mt_profile__count(profile, MT_COUNT_COUNTED, 12000);
	expect_text(mt_words__status(profile), "Source pebs: 12,000 samples in 10.0 s on 8 of 16 "
					       "CPUs, none lost, overhead about 0.4%");
	cr_expect_not(mt_words__has_losses(profile));

	for (int count = MT_COUNT_LOST; count < MT_NR_COUNTS; count++)
		mt_profile__count(profile, count, count);
	mt_profile__add_event(profile, &(struct mt_event){ "loads" });
	g_array_index(profile->events, struct mt_profile_event, 0).running_share = 0.5;
	profile->partial = true;
	expect_text(mt_words__status(profile),
		    "Source pebs: 12,000 samples in 10.0 s on 8 of 16 CPUs, 3 lost, 7 lost by "
		    "perf, buffer full 8 times, at least 9 lost to collisions, "
		    "about 6 skipped, 4 folded, throttled 5 times, "
		    "multiplexed (ran 50% of the time), overhead about 0.4%, partial input");
	cr_expect(mt_words__has_losses(profile));
}

Test(json, unknown_is_null_and_names_stay_text)
{
	g_autoptr(MtProfile) profile = mt_profile__new();
	g_autoptr(MtReport) report = report_of(profile, HOSTILE);
	g_autofree char *text = NULL;
	json_auto_t *json = NULL;
	const char *name;
	double dram;
	int samples, extra;

	json_object_set_new(report->fields, "extra", json_integer(7));
	text = printed(&mt_format_json, report, PLAIN);
	json = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
	cr_assert(!json_unpack(json, "{si sn s{sn} s[{ss si sn s{sf}} {sn sn sn}]}", "extra",
			       &extra, "duration_s", "samples", "throttled", "rows", "name", &name,
			       "samples", &samples, "mean", "levels", "DRAM", &dram, "samples",
			       "share", "levels"),
		  "%s", text);
	cr_expect_str_eq(name, "=\"a\",\033[2J\n\xef\xbf\xbd\xe2\x80\xae");
	cr_expect(extra == 7 && samples == 1234567 && dram == 0.399);
	cr_expect(g_str_is_ascii(text) && !strchr(text, '\033'));
}

Test(json, a_report_in_a_series_is_one_line)
{
	g_autoptr(MtReport) report = report_of(NULL, HOSTILE);
	g_autofree char *text = printed(&mt_format_json, report,
					(struct mt_output){ .series = true, .printed = 2 });
	json_auto_t *json = json_loads(text, 0, NULL);

	cr_expect_str_eq(strchr(text, '\n'), "\n");
	cr_expect_eq(json_integer_value(json_object_get(json, "interval")), 3);
	cr_expect_eq(json_array_size(json_object_get(json, "rows")), 2);
}

Test(csv, names_stay_text)
{
	static const char *const cases[][2] = {
		{ HOSTILE, "\"'=\"\"a\"\",\\x1b[2J\\x0a\xef\xbf\xbd\\u202e\"" },
		{ "+1", "'+1" },
		{ "-1", "'-1" },
		{ " @a", "' @a" },
		{ "\t=1", "\\x09=1" },
		{ "a;=1", "\"a;=1\"" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(MtReport) report = report_of(NULL, cases[i][0]);
		g_autofree char *expected = g_strconcat(
			"name,samples,share,mean,levels\n", cases[i][1],
			",1234567,0.25,,\"{\"\"L1\"\":0.6,\"\"L2\"\":0.001,\"\"DRAM\"\":0.399}\"\n",
			"db,,,,\n", NULL);

		expect_text(printed(&mt_format_csv, report, PLAIN), expected);
	}
}

Test(csv, a_series_has_one_header)
{
	g_autoptr(MtReport) report = report_of(NULL, "web");
	g_autofree char *first =
		printed(&mt_format_csv, report, (struct mt_output){ .series = true });
	g_autofree char *second =
		printed(&mt_format_csv, report, (struct mt_output){ .series = true, .printed = 1 });

	cr_expect(g_str_has_prefix(first, "interval,time,name,samples,share,mean,levels\n1,2"));
	cr_expect(g_str_has_prefix(second, "2,2") && strstr(second, "Z,web,1234567,"));
}
