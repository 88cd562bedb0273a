/* SPDX-License-Identifier: GPL-2.0 */
/* The ring through which BPF tells of the mappings that samples fall in; see bpf/mappings.h. */
#ifndef MT_SAMPLED_MAPPINGS_H
#define MT_SAMPLED_MAPPINGS_H

#include "capture/module.h"

/* If so it is used from the start, and the kernel's records are not needed. */
bool mt_sampled_mappings__suffice(const struct mt_capture *capture);
/* Has it stand in for those records from now on. False if the source has no BPF at its samples. */
bool mt_sampled_mappings__begin(const struct mt_capture *capture);

#endif
