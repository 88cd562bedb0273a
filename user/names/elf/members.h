/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MT_ELF_MEMBERS_H
#define MT_ELF_MEMBERS_H

#include "names/elf/types.h"

/*
 * The text of struct_layout.h as a byte string, or an empty one if @member is in no struct.
 * @variable is NULL, or the global at @address from which @member descended.
 */
GVariant *mt_member__layout(const struct mt_member *member, const char *variable, __u64 address);

#endif
