/* SPDX-License-Identifier: GPL-2.0 */
/* Names with template arguments, as their authors would write them. */
#ifndef MT_ELF_TEMPLATES_H
#define MT_ELF_TEMPLATES_H

/*
 * Without the standard library's default arguments and inner names. If it is still long, arguments
 * become <...>, the deepest first, but not the outer @kept_levels. The caller frees it.
 */
char *mt_template__shorten(const char *name, int kept_levels);
/*
 * For a type or function inside a standard container of nodes, that container, as in
 * std::map<int, Order>; else NULL. The caller frees it.
 */
char *mt_template__container(const char *name);

#endif
