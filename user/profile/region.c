// SPDX-License-Identifier: GPL-2.0
#include "profile/region.h"

const char *const mt_region_kind_names[MT_NR_REGION_KINDS + 1] = {
	"heap", "stack", "file", "anon", "shared", "kernel",
};
