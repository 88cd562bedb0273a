/* SPDX-License-Identifier: GPL-2.0 */
/* Text for people. The caller frees every result. */
#ifndef MT_TEXT_H
#define MT_TEXT_H

#include <linux/types.h>

/* Valid UTF-8 in which control and format characters are spelled out, as in \x1b. */
char *mt_text__printable(const char *bytes);
/* As in 1,234,567. */
char *mt_text__count(__u64 count);
/* As in 48 KiB or 1.5 GiB. */
char *mt_text__bytes(__u64 bytes);

#endif
