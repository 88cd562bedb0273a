// SPDX-License-Identifier: GPL-2.0
/* The nodes and buckets of standard containers, named after the container that the user wrote. */
#include <dwarf.h>
#include "names/elf/templates.h"
#include "names/elf/types.h"

/* These have no template arguments, so only the code around the access can tell the element. */
static const struct base {
	const char *type, *container_prefix, *otherwise;
} bases[] = {
	{ "_Hash_node_base", "std::unordered_", "std::unordered_map or set" },
	{ "_Rb_tree_node_base", "std::map<", "std::map or set" },
	{ "_Rb_tree_node_base", "std::set<", "std::map or set" },
	{ "_List_node_base", "std::list<", "std::list" },
};

static char *container_around(struct mt_elf *file, __u64 pc, const char *type)
{
	g_autoptr(GArray) scopes = NULL;
	const char *otherwise = NULL;

	for (const struct base *base = bases; base < bases + G_N_ELEMENTS(bases); base++)
		otherwise = g_str_equal(base->type, type) ? base->otherwise : otherwise;
	scopes = otherwise ? mt_elf__scopes(file, pc) : NULL;
	for (unsigned int i = scopes ? scopes->len : 0; i--;) {
		g_autofree char *function = mt_elf__full_name(&g_array_index(scopes, Dwarf_Die, i));
		g_autofree char *container = function ? mt_template__container(function) : NULL;

		for (const struct base *base = bases;
		     container && base < bases + G_N_ELEMENTS(bases); base++)
			if (g_str_equal(base->type, type) &&
			    g_str_has_prefix(container, base->container_prefix))
				return g_steal_pointer(&container);
	}
	return g_strdup(otherwise);
}

char *mt_type__container_part(struct mt_elf *file, __u64 pc, Dwarf_Die *type)
{
	const char *alias = dwarf_diename(type) ?: "", *name;
	bool is_bucket =
		g_str_equal(alias, "__node_base_ptr") || g_str_equal(alias, "__bucket_type");
	g_autofree char *container = NULL;
	Dwarf_Die plain;

	name = dwarf_peel_type(type, &plain) ? NULL : dwarf_diename(&plain);
	if (is_bucket)
		name = "_Hash_node_base";
	if (!name || *name != '_')
		return NULL;
	if (g_str_has_prefix(name, "_Hashtable<") || g_str_has_prefix(name, "_Rb_tree<"))
		return mt_template__container(name);
	container = strstr(name, "_node") ? mt_template__container(name) : NULL;
	container = container ?: container_around(file, pc, name);
	return container ? g_strconcat(container, is_bucket ? " buckets" : " node", NULL) : NULL;
}
