// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <string.h>
#include <glib.h>
#include "names/elf/templates.h"

#define SHORT_ENOUGH 60
#define MAX_LEVELS   8

static const char *const abi_marks[] = { "__cxx11::", "__1::", "[abi:cxx11]" };

/* As gcc's DWARF spells them, and as the demangler does. */
static const char *const spellings[][2] = {
	{ "long long unsigned int", "unsigned long long" },
	{ "long long int", "long long" },
	{ "long unsigned int", "unsigned long" },
	{ "short unsigned int", "unsigned short" },
	{ "long int", "long" },
	{ "short int", "short" },
};

static const char *const default_arguments[] = {
	"std::allocator<",	"std::char_traits<",
	"std::less<",		"std::equal_to<",
	"std::hash<",		"std::default_delete<",
	"std::__detail::",	"(__gnu_cxx::_Lock_policy)",
	"alloc::alloc::Global",
};

/* The inner classes of libstdc++ and libc++, and which of their arguments is the element. */
static const struct inner_class {
	const char *name;
	unsigned int element;
	const char *map, *set;
} inner_classes[] = {
	{ "_Hashtable", 1, "unordered_map", "unordered_set" },
	{ "_Map_base", 1, "unordered_map", "unordered_set" },
	{ "_Hash_code_base", 1, "unordered_map", "unordered_set" },
	{ "_Hashtable_base", 1, "unordered_map", "unordered_set" },
	{ "_Hash_node", 0, "unordered_map", "unordered_set" },
	{ "_Hash_node_value", 0, "unordered_map", "unordered_set" },
	{ "_Hash_node_value_base", 0, "unordered_map", "unordered_set" },
	{ "_Node_iterator_base", 0, "unordered_map", "unordered_set" },
	{ "__hash_table", 0, "unordered_map", "unordered_set" },
	{ "__hash_node", 0, "unordered_map", "unordered_set" },
	{ "_Rb_tree", 1, "map", "set" },
	{ "_Rb_tree_node", 0, "map", "set" },
	{ "_Rb_tree_iterator", 0, "map", "set" },
	{ "__tree", 0, "map", "set" },
	{ "__tree_node", 0, "map", "set" },
	{ "_List_node", 0, NULL, "list" },
	{ "_List_iterator", 0, NULL, "list" },
	{ "_List_const_iterator", 0, NULL, "list" },
	{ "__list_node", 0, NULL, "list" },
	{ "_Fwd_list_node", 0, NULL, "forward_list" },
};

static bool is_identifier(char letter)
{
	return g_ascii_isalnum(letter) || letter == '_';
}

/* The < that opens the first arguments, or NULL. Not so in operator<, nor in Rust's <T as Trait>.
 */
static const char *find_arguments(const char *name)
{
	for (const char *at = name; (at = strchr(at, '<')); at++)
		if (at > name && is_identifier(at[-1]) &&
		    (at - name < 8 || strncmp(at - 8, "operator", 8) != 0))
			return at;
	return NULL;
}

/* Sets *@end to after the closing >. NULL if there is none. */
static GPtrArray *split_arguments(const char *open, const char **end)
{
	g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
	const char *start = open + 1;
	int depth = 0;

	for (const char *at = start; *at; at++) {
		bool closes = strchr(")]", *at) || (*at == '>' && at[-1] != '-');

		if (depth || (!closes && *at != ',')) {
			depth += !!strchr("<([", *at) - closes;
			continue;
		}
		g_ptr_array_add(arguments, g_strstrip(g_strndup(start, at - start)));
		start = *end = at + 1;
		if (closes)
			return g_steal_pointer(&arguments);
	}
	return NULL;
}

/* The key and value of a map's element, or NULL. */
static GPtrArray *split_pair(const char *element)
{
	const char *open = find_arguments(element), *end;
	g_autoptr(GPtrArray) pair = open ? split_arguments(open, &end) : NULL;
	char *key = pair && pair->len == 2 && !*end ? pair->pdata[0] : NULL;

	if (!key || !g_str_has_prefix(element, "std::"))
		return NULL;
	if (g_str_has_prefix(key, "const "))
		memmove(key, key + strlen("const "), strlen(key) - strlen("const"));
	else if (g_str_has_suffix(key, " const"))
		key[strlen(key) - strlen(" const")] = '\0';
	else if (!g_strstr_len(element, open - element, "_value_type"))
		return NULL;
	return g_steal_pointer(&pair);
}

/* If the template that opens at @open is an inner class, its container; else NULL. */
static char *container_at(const char *name, const char *open, const GPtrArray *arguments)
{
	const char *start = open;

	while (start > name && is_identifier(start[-1]))
		start--;
	for (size_t i = 0; i < G_N_ELEMENTS(inner_classes); i++) {
		const struct inner_class *inner = &inner_classes[i];
		g_autoptr(GPtrArray) pair = NULL;

		if (strlen(inner->name) != (size_t)(open - start) ||
		    !g_str_has_prefix(start, inner->name) || inner->element >= arguments->len)
			continue;
		pair = inner->map ? split_pair(arguments->pdata[inner->element]) : NULL;
		if (pair)
			return g_strdup_printf("std::%s<%s, %s>", inner->map,
					       (char *)pair->pdata[0], (char *)pair->pdata[1]);
		return g_strdup_printf("std::%s<%s>", inner->set,
				       (char *)arguments->pdata[inner->element]);
	}
	return NULL;
}

char *mt_template__container(const char *name)
{
	const char *open = find_arguments(name), *end;
	g_autoptr(GPtrArray) arguments = open ? split_arguments(open, &end) : NULL;
	g_autoptr(GString) respelt = arguments ? g_string_new(NULL) : NULL;
	g_autofree char *container = arguments ? container_at(name, open, arguments) : NULL;

	if (!container)
		return NULL;
	g_string_assign(respelt, container);
	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
		g_string_replace(respelt, spellings[i][0], spellings[i][1], 0);
	return mt_template__shorten(respelt->str, 1);
}

static bool is_default(const char *argument)
{
	for (size_t i = 0; i < G_N_ELEMENTS(default_arguments); i++)
		if (g_str_has_prefix(argument, default_arguments[i]))
			return true;
	return false;
}

static void append_brief(GString *brief, const char *name, int levels)
{
	for (const char *open, *end; (open = find_arguments(name)); name = end) {
		g_autoptr(GPtrArray) arguments = split_arguments(open, &end);

		if (!arguments)
			break;
		g_string_append_len(brief, name, open - name);
		if (g_str_has_suffix(brief->str, "basic_string") &&
		    g_str_equal(arguments->pdata[0], "char")) {
			g_string_erase(brief, brief->len - strlen("basic_string"),
				       strlen("basic_"));
			continue;
		}
		g_string_append(brief, levels ? "<" : "<...");
		for (unsigned int i = 0; levels && i < arguments->len; i++) {
			if (i && is_default(arguments->pdata[i]))
				continue;
			g_string_append(brief, i ? ", " : "");
			append_brief(brief, arguments->pdata[i], levels - 1);
		}
		g_string_append_c(brief, '>');
	}
	g_string_append(brief, name);
}

char *mt_template__shorten(const char *name, int kept_levels)
{
	g_autoptr(GString) whole = g_string_new(name);
	GString *brief = g_string_new(NULL);
	const char *open = find_arguments(name), *end;
	g_autoptr(GPtrArray) arguments = open ? split_arguments(open, &end) : NULL;
	/* A method of a node or an iterator is not one of its container. */
	bool is_method = arguments && g_str_has_prefix(name, "std::") && *end == ':' &&
			 !g_strstr_len(name, open - name, "_node") &&
			 !g_strstr_len(name, open - name, "iterator");
	g_autofree char *container = is_method ? container_at(name, open, arguments) : NULL;

	if (container)
		g_string_printf(whole, "%s%s", container, end);
	for (size_t i = 0; i < G_N_ELEMENTS(abi_marks); i++)
		g_string_replace(whole, abi_marks[i], "", 0);
	for (int levels = MAX_LEVELS;
	     levels >= kept_levels && (!brief->len || brief->len > SHORT_ENOUGH); levels--)
		append_brief(g_string_truncate(brief, 0), whole->str, levels);
	return g_string_free(brief, FALSE);
}
