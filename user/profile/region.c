// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "profile/region.h"

const char *const mt_region_kind_names[MT_NR_REGION_KINDS + 1] = {
	"heap", "stack", "file", "anon", "shared", "kernel",
};

const char *mt_region__short_name(const char *region)
{
	const char *slash = region ? strrchr(region, '/') : NULL;

	return slash ? slash + 1 : region;
}
