// SPDX-License-Identifier: GPL-2.0
#include "capture/sampler.h"
#include "registry.h"

/* clang-format off */
#define SAMPLERS(X) \
	X(mt_sampler_timer) \
	X(mt_sampler_faults) \
	X(mt_sampler_spe) \
	X(mt_sampler_pmu)
/* clang-format on */

MT_REGISTRY(struct mt_sampler, mt_samplers, SAMPLERS);
