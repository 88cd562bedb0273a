// SPDX-License-Identifier: GPL-2.0
#include "names/runtime/runtime.h"
#include "registry.h"

/* clang-format off */
#define RUNTIMES(X) \
	X(mt_runtime_hotspot) \
	X(mt_runtime_v8) \
	X(mt_runtime_python) \
	X(mt_runtime_go) \
	X(mt_runtime_perf_map)
/* clang-format on */

MT_REGISTRY(struct mt_runtime, mt_runtimes, RUNTIMES);
