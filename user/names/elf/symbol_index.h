/* SPDX-License-Identifier: GPL-2.0 */
/* The functions or the variables of one symbol table, by address. The table stays in its file. */
#ifndef MT_ELF_SYMBOL_INDEX_H
#define MT_ELF_SYMBOL_INDEX_H

#include <stdbool.h>
#include <gelf.h>
#include "names/spans.h"

struct mt_symbol_index;

/*
 * Of the section of @type in @elf, which is read from @fd, or for -1 is in memory; NULL if there is
 * none. No symbol that matters lies below @base.
 */
struct mt_symbol_index *mt_symbol_index__new(Elf *elf, int fd, unsigned int type, __u64 base,
					     bool of_variables);
void mt_symbol_index__free(struct mt_symbol_index *index);
/* As mt_spans__find(). The item is the name. Both are valid until the next call on any index. */
const struct mt_span *mt_symbol_index__find(const struct mt_symbol_index *index, __u64 address,
					    struct mt_interval *same);
/* The name of a symbol without a size at exactly @address, or NULL; valid as long. */
const char *mt_symbol_index__label(const struct mt_symbol_index *index, __u64 address);

#endif
