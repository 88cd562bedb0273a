// SPDX-License-Identifier: GPL-2.0
/* The layout of the struct that an access goes to, as struct_layout.h has it. */
#include <string.h>
#include "names/elf/members.h"
#include "struct_layout.h"

#define MAX_DEPTH      8
#define MAX_NAME_BYTES 200

struct leaf {
	__u64 start, end;
	char *name, *type;
};

/* Where a walk over members is. */
struct scope {
	GArray *leaves;
	size_t *bytes;
	const char *prefix;
	__u64 start;
	int depth;
};

static void clear_leaf(void *leaf)
{
	g_free(((struct leaf *)leaf)->name);
	g_free(((struct leaf *)leaf)->type);
}

static char *type_name(Dwarf_Die *type)
{
	GString *name = g_string_new(NULL);

	mt_type__name(type, name);
	return g_string_free(name, FALSE);
}

/* Bit fields that share a byte are one leaf, because no sample tells them apart. */
static void add_leaf(const struct scope *scope, struct leaf leaf)
{
	GArray *leaves = scope->leaves;
	struct leaf *last =
		leaves->len ? &g_array_index(leaves, struct leaf, leaves->len - 1) : NULL;
	g_autofree char *earlier = NULL;

	*scope->bytes += 1 + strlen(leaf.name) + strlen(leaf.type);
	if (!last || leaf.start >= last->end || leaf.end <= last->start) {
		g_array_append_val(leaves, leaf);
		return;
	}
	earlier = last->name;
	last->name = g_strconcat(earlier, ", ", leaf.name, NULL);
	last->end = MAX(last->end, leaf.end);
	clear_leaf(&leaf);
}

static void add_member(void *context, const char *name, Dwarf_Die *type, __u64 start, __u64 size)
{
	const struct scope *scope = context;
	g_autofree char *path =
		g_strconcat(scope->prefix, *scope->prefix && name ? "." : "", name, NULL);
	struct scope inner = { scope->leaves, scope->bytes, path, scope->start + start,
			       scope->depth + 1 };

	if (*scope->bytes > MT_MAX_STRUCT_BYTES ||
	    (scope->depth < MAX_DEPTH && mt_type__for_each_member(type, add_member, &inner)))
		return;
	add_leaf(scope, (struct leaf){ inner.start, inner.start + size,
				       g_strdup(*path ? path : "(anonymous)"), type_name(type) });
}

static int compare_starts(const void *a, const void *b)
{
	const struct leaf *one = a, *other = b;

	return (one->start > other->start) - (one->start < other->start);
}

static void add_line(GString *text, __u64 start, __u64 size, const char *name, const char *type)
{
	g_autofree char *first = g_strdelimit(g_strndup(name, MAX_NAME_BYTES), "\t\n", ' ');
	g_autofree char *second = g_strdelimit(g_strndup(type, MAX_NAME_BYTES), "\t\n", ' ');

	g_string_append_printf(text, "%llu\t%llu\t%s\t%s\t\n", start, size, first, second);
}

GVariant *mt_member__layout(const struct mt_member *member, const char *variable, __u64 address)
{
	g_autoptr(GArray) leaves = g_array_new(FALSE, FALSE, sizeof(struct leaf));
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *type = NULL, *label = NULL;
	Dwarf_Die record = member->record;
	size_t bytes = 0;
	__u64 size, end = 0;
	unsigned int i;

	g_array_set_clear_func(leaves, clear_leaf);
	if (!record.addr ||
	    !mt_type__for_each_member(&record, add_member, &(struct scope){ leaves, &bytes, "" }))
		return g_variant_new_bytestring("");
	g_array_sort(leaves, compare_starts);
	if (member->is_in_array)
		variable = NULL;
	type = type_name(&record);
	size = mt_type__size(&record);
	add_line(text, variable ? address % MT_STRUCT_START_MODULUS : 0, size, type,
		 variable ?: "");
	for (i = 0; i < leaves->len && text->len < MT_MAX_STRUCT_BYTES; i++) {
		const struct leaf *leaf = &g_array_index(leaves, struct leaf, i);

		add_line(text, leaf->start, leaf->end - leaf->start, leaf->name, leaf->type);
		end = MAX(end, leaf->end);
	}
	if ((i < leaves->len || bytes > MT_MAX_STRUCT_BYTES) && end < size)
		add_line(text, end, size - end, "(more members)", "");
	/* By its member, so that an array is not a label for each byte. */
	while (i && g_array_index(leaves, struct leaf, i - 1).start > member->record_offset)
		i--;
	end = member->record_offset;
	if (i && end < g_array_index(leaves, struct leaf, i - 1).end)
		end = g_array_index(leaves, struct leaf, i - 1).start;
	label = g_strdup_printf("%llu\t\n%s", end, text->str);
	return g_variant_new_bytestring(label);
}

GVariant *mt_elf__reply_global_struct(struct mt_elf *file, __u64 address)
{
	struct mt_member member = {};
	const struct mt_span *global = mt_type__global(file, address, &member.type);

	if (!global)
		return g_variant_new_bytestring("");
	member.offset = address - global->start;
	mt_member__descend(&member);
	return mt_member__layout(&member, dwarf_diename((Dwarf_Die *)global->item), global->start);
}
