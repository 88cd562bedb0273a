// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <criterion/criterion.h>
#include "profile/gauge.h"

#define ROOT "tests/fixtures/gauges"

static double value_of(const char *name, const char *cgroup, __u32 pid)
{
	for (const struct mt_gauge *const *gauge = mt_gauges; *gauge; gauge++)
		if (g_str_equal((*gauge)->spec.name, name))
			return (*gauge)->read(ROOT, cgroup, pid);
	cr_assert_fail("there is no gauge %s", name);
	return 0;
}

Test(gauges, of_a_cgroup)
{
	cr_expect_float_eq(value_of("memory_pressure", "/web", 0), 2.5, 1e-9);
	cr_expect_float_eq(value_of("huge_page", "/web", 0), 0.375, 1e-9);
	cr_expect_float_eq(value_of("huge_page", "/old", 0), 0.5, 1e-9);
	cr_expect(isnan(value_of("memory_pressure", "/old", 0)));
	cr_expect(isnan(value_of("huge_page", "/absent", 0)));
}

Test(gauges, of_a_resctrl_group_but_not_of_the_default_one)
{
	cr_expect_eq(mt_gauge__resctrl_task(ROOT, "/web"), 11);
	cr_expect_eq(mt_gauge__resctrl_task(ROOT, "/absent"), 0);
	cr_expect_eq(value_of("resctrl_occupancy", NULL, 10), 3 << 20);
	cr_expect_eq(value_of("resctrl_traffic", NULL, 10), 7e9);
	cr_expect_eq(value_of("resctrl_occupancy", NULL, 11), 4096);
	cr_expect(isnan(value_of("resctrl_traffic", NULL, 11)));
	cr_expect(isnan(value_of("resctrl_occupancy", NULL, 12)));
	cr_expect(isnan(value_of("resctrl_occupancy", NULL, 13)));
}
