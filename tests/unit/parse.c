// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <criterion/criterion.h>
#include "base/error.h"
#include "base/parse.h"
#include "base/text.h"

Test(parse, durations_as_people_type_them)
{
	static const struct {
		const char *text;
		__u64 ms;
	} cases[] = { { "10", 10000 },	{ "2.5", 2500 },	{ "500ms", 500 },
		      { "5m", 300000 }, { " 10 S\r\n", 10000 }, { "500 MS", 500 },
		      { ".5s", 500 },	{ "2min", 120000 },	{ "1h", 3600000 } };
	__u64 ns;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		cr_assert_eq(mt_parse__duration("-d", cases[i].text, &ns), 0, "%s", cases[i].text);
		cr_assert_eq(ns, cases[i].ms * 1000000, "%s", cases[i].text);
	}
}

Test(parse, a_bad_duration_is_named)
{
	static const char *const cases[] = { "",    "0",   "-1",  "1x",	  "1,5", "1.2.3",
					     "nan", "inf", "1e3", "0x10", "s",	 "99999h" };
	__u64 ns;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		cr_assert_eq(mt_parse__duration("-d", cases[i], &ns), -MT_EXIT_USAGE, "%s",
			     cases[i]);
		cr_assert(strstr(mt_error(), cases[i]));
	}
}

Test(parse, counts_are_whole_and_in_range)
{
	__u64 count;

	cr_assert_eq(mt_parse__count("-F", "1.5k", 1, 2000, &count), 0);
	cr_assert_eq(count, 1500);
	cr_assert_eq(mt_parse__count("-F", "99 Hz", 1, 2000, &count), 0);
	cr_assert_eq(count, 99);
	cr_assert_lt(mt_parse__count("-F", "1.5", 1, 2000, &count), 0);
	cr_assert_lt(mt_parse__count("-F", "2001", 1, 2000, &count), 0);
	cr_assert_lt(mt_parse__count("-F", "18446744073709551617", 1, 2000, &count), 0);
}

Test(parse, times_as_people_write_them)
{
	static const char *const same[] = { "2030-01-31T14:05:00Z",   " 2030-01-31 14:05z\n",
					    "2030-01-31t15:05+01:00", "2030-01-31 14:05 UTC",
					    "20300131T140500Z",	      "2030-01-31T09:05" };
	static const char *const bad[] = { "", "25:00", "2030-13-01", "yesterday", "5x", "\xff" };
	__u64 ns, now_ns = g_get_real_time() * 1000;

	setenv("TZ", "EST5", 1);
	for (size_t i = 0; i < G_N_ELEMENTS(same); i++) {
		cr_assert_eq(mt_parse__time("--at", same[i], &ns), 0, "%s", same[i]);
		cr_expect_eq(ns, 1896098700ULL * 1000000000, "%s", same[i]);
	}
	cr_assert_eq(mt_parse__time("--at", "2 Days ago", &ns), 0);
	cr_expect_float_eq((double)(now_ns - ns) / 1e9, 2 * 86400, 60);
	cr_assert_eq(mt_parse__time("--at", "9:05", &ns), 0);
	cr_expect(ns <= now_ns + 60e9 && now_ns < ns + 86400e9 &&
		  ns / 1000000000 % 86400 == 14 * 3600 + 300);
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		cr_expect_eq(mt_parse__time("--at", bad[i], &ns), -MT_EXIT_USAGE, "%s", bad[i]);
}

Test(parse, cpu_lists_are_sorted_without_repeats)
{
	static const char *const bad[] = { "",	"3-1",	  "1,",	   "1-", "-1",
					   "a", "0-8192", "1-2-3", "1 2" };
	g_autoptr(GArray) cpus = NULL;

	cr_assert_eq(mt_parse__cpus("-C", "8, 0 - 2,1\n", &cpus), 0);
	cr_assert_eq(cpus->len, 4);
	cr_assert_arr_eq(cpus->data, ((unsigned int[]){ 0, 1, 2, 8 }), 4 * sizeof(int));
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		cr_assert_eq(mt_parse__cpus("-C", bad[i], &cpus), -MT_EXIT_USAGE, "%s", bad[i]);
}

Test(text, names_cannot_steer_a_terminal)
{
	g_autofree char *text = mt_text__printable("a\033[2J\n\xc2\x9b\xe2\x80\xae\xff\xc3\xa9");

	cr_assert_str_eq(text, "a\\x1b[2J\\x0a\\x9b\\u202e\xef\xbf\xbd\xc3\xa9");
}
