// SPDX-License-Identifier: GPL-2.0
/*
 * The static libraries of elfutils 0.192, as in Debian 13, call these and do not hold them. They
 * stand for those of <search.h>, on a struct that begins with the root. Our reader has one thread.
 */
#include <search.h>
#include <stddef.h>

typedef int compare_fn(const void *, const void *);

__attribute__((weak)) void eu_search_tree_init(void **root);
__attribute__((weak)) void eu_search_tree_fini(void **root, void (*free_key)(void *));
__attribute__((weak)) void *eu_tsearch(const void *key, void **root, compare_fn *compare);
__attribute__((weak)) void *eu_tfind(const void *key, void **root, compare_fn *compare);
__attribute__((weak)) void *eu_tdelete(const void *key, void **root, compare_fn *compare);

void eu_search_tree_init(void **root)
{
	*root = NULL;
}

void eu_search_tree_fini(void **root, void (*free_key)(void *))
{
	tdestroy(*root, free_key);
	*root = NULL;
}

void *eu_tsearch(const void *key, void **root, compare_fn *compare)
{
	return tsearch(key, root, compare);
}

void *eu_tfind(const void *key, void **root, compare_fn *compare)
{
	return tfind(key, root, compare);
}

void *eu_tdelete(const void *key, void **root, compare_fn *compare)
{
	return tdelete(key, root, compare);
}
