/* SPDX-License-Identifier: GPL-2.0 */
/* Build-ids, which are handled as text in hex. */
#ifndef MT_BUILD_ID_H
#define MT_BUILD_ID_H

#include <stdbool.h>
#include <linux/types.h>

/* The name under which a recording has its kernel. */
#define MT_RECORDED_KERNEL "[kernel.kallsyms]"

/* The caller frees it. */
char *mt_build_id__text(const __u8 *bytes, unsigned int len);
/* False if either is NULL or empty. Recordings pad short build-ids with zeros. */
bool mt_build_id__equal(const char *a, const char *b);
/* That of the running kernel, or NULL. The caller frees it. */
char *mt_build_id__of_kernel(void);

#endif
