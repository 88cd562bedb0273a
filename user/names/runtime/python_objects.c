// SPDX-License-Identifier: GPL-2.0
/* From a Python object to its class and its attributes, and from a container to its storage. */
#include "names/runtime/python.h"

#define WORD	    sizeof(__u64)
#define MAX_BASES   16
#define MAX_MEMBERS 256
/* The collector's links and the pointers to the attributes lie before an object. */
#define GC_HEAD_BYTES	16
#define PREHEADER_BYTES 32

enum {
	TYPE_NAME = 24,
	TYPE_BASIC_SIZE = 32,
	TYPE_ITEM_SIZE = 40,
	TYPE_FLAGS = 168,
	TYPE_MEMBERS = 240,
	TYPE_BASE = 256,
	MEMBER_OFFSET = 16,
	MEMBER_BYTES = 40,
	LIST_ITEMS = 24,
	DICT_KEYS = 32,
	KEYS_LOG2_INDEX_BYTES = 9,
	KEYS_KIND = 10,
	KEYS_ENTRIES = 24,
	KEYS_INDICES = 32,
	SET_MASK = 32,
	SET_TABLE = 40,
};

#define INLINE_VALUES (1UL << 2)
#define MANAGED_DICT  (1UL << 4)
#define HEAP_TYPE     (1UL << 9)
#define IS_READY      (1UL << 12)
#define HAS_GC	      (1UL << 14)
#define IS_INT	      (1UL << 24)
#define IS_LIST	      (1UL << 25)
#define IS_STRING     (1UL << 28)
#define IS_DICT	      (1UL << 29)
#define IS_TYPE	      (1UL << 31)

/* The flags of the candidate's type; 0 if it is no object. */
static __u64 flags_of(struct mt_python *python, const struct mt_candidate *candidate)
{
	struct mt_remote *remote = python->remote;
	__u64 type = candidate->header[1], meta, flags;

	/* A count of references; a freed block has a pointer there. Immortals have 32 bits set. */
	if (candidate->header[0] > 2ULL * G_MAXUINT32 || type % WORD || type < 4096)
		return 0;
	meta = mt_remote__word(remote, type + MT_PY_TYPE);
	if (meta != python->type_type &&
	    (mt_remote__word(remote, meta + MT_PY_TYPE) != python->type_type ||
	     !(mt_remote__word(remote, meta + TYPE_FLAGS) & IS_TYPE)))
		return 0;
	flags = mt_remote__word(remote, type + TYPE_FLAGS);
	return flags & IS_READY ? flags : 0;
}

static char *type_name(struct mt_python *python, __u64 type)
{
	return mt_remote__string(python->remote, mt_remote__word(python->remote, type + TYPE_NAME));
}

static char *as_member(char *name)
{
	char *member = name ? g_strconcat(".", name, NULL) : NULL;

	g_free(name);
	return member;
}

/* One of __slots__, or a member of a type that is written in C. */
static char *slot_at(struct mt_python *python, __u64 type, __u64 offset)
{
	struct mt_remote *remote = python->remote;

	for (int depth = 0; type && depth < MAX_BASES; depth++) {
		__u64 member = mt_remote__word(remote, type + TYPE_MEMBERS), name;

		for (int i = 0;
		     member && i < MAX_MEMBERS && (name = mt_remote__word(remote, member));
		     i++, member += MEMBER_BYTES)
			if (mt_remote__word(remote, member + MEMBER_OFFSET) == offset)
				return as_member(mt_remote__string(remote, name));
		type = mt_remote__word(remote, type + TYPE_BASE);
	}
	return NULL;
}

/* The entries of a table of keys follow its index. */
static __u64 entries_of(struct mt_python *python, __u64 keys)
{
	return keys + KEYS_INDICES +
	       (1ULL << (mt_remote__number(python->remote, keys + KEYS_LOG2_INDEX_BYTES, 1) & 63));
}

/* A class keeps the names of its instances' attributes, and each instance an array of values. */
static bool name_attribute(struct mt_python *python, __u64 type, __u64 values, __u64 address,
			   struct mt_object_name *name)
{
	struct mt_remote *remote = python->remote;
	__u64 keys = mt_remote__word(remote, type + python->at.type_shared_keys);
	__u64 index = (address - values) / WORD;

	if (!keys || index >= mt_remote__word(remote, keys + KEYS_ENTRIES))
		return false;
	name->type = type_name(python, type);
	name->member = as_member(mt_python__string(
		python, mt_remote__word(remote, entries_of(python, keys) + index * 2 * WORD)));
	return true;
}

static __u64 size_of(struct mt_python *python, const struct mt_candidate *candidate, __u64 flags)
{
	__u64 type = candidate->header[1], count = candidate->header[2];
	__u64 item = mt_remote__word(python->remote, type + TYPE_ITEM_SIZE);

	if (flags & IS_INT)
		count = MAX(python->minor >= 12 ? count >> 3 :
			    (__s64)count < 0	? -count :
						  count,
			    1);
	if (flags & IS_STRING)
		return python->at.ascii_size + count + 1;
	return mt_remote__word(python->remote, type + TYPE_BASIC_SIZE) + (__u32)count * item;
}

void mt_python__object(void *state, const struct mt_candidate *candidate, __u64 address,
		       struct mt_object_name *name)
{
	struct mt_python *python = state;
	__u64 flags = flags_of(python, candidate), type = candidate->header[1], size;
	__s64 offset = address - candidate->start;
	__s64 before = flags & MANAGED_DICT ? PREHEADER_BYTES : flags & HAS_GC ? GC_HEAD_BYTES : 0;

	if (!flags || offset < -before)
		return;
	size = size_of(python, candidate, flags);
	/* In 3.13 the values follow the object, after a word of their own. */
	if (python->minor >= 13 && flags & INLINE_VALUES && flags & HEAP_TYPE) {
		size += WORD;
		if (offset >= (__s64)size) {
			name_attribute(python, type, candidate->start + size, address, name);
			return;
		}
	}
	if (offset >= (__s64)size)
		return;
	name->type = type_name(python, type);
	if (offset < 2 * (__s64)WORD)
		name->member = g_strdup(".(header)");
	else if (flags & HEAP_TYPE)
		name->member = slot_at(python, type, offset);
}

static bool is_in_list(struct mt_python *python, const struct mt_candidate *list, __u64 address)
{
	return (address - mt_remote__word(python->remote, list->start + LIST_ITEMS)) / WORD <
	       list->header[2];
}

static bool is_in_dict(struct mt_python *python, const struct mt_candidate *dict, __u64 address)
{
	struct mt_remote *remote = python->remote;
	__u64 keys = mt_remote__word(remote, dict->start + DICT_KEYS);
	/* An entry has no hash where all keys are strings. */
	__u64 entry = mt_remote__number(remote, keys + KEYS_KIND, 1) ? 2 * WORD : 3 * WORD;

	return address >= keys &&
	       address < entries_of(python, keys) +
				 mt_remote__word(remote, keys + KEYS_ENTRIES) * entry;
}

static bool is_in_set(struct mt_python *python, const struct mt_candidate *set, __u64 address)
{
	g_autofree char *name = type_name(python, set->header[1]);
	__u64 table = mt_remote__word(python->remote, set->start + SET_TABLE);

	return (!g_strcmp0(name, "set") || !g_strcmp0(name, "frozenset")) &&
	       (address - table) / (2 * WORD) <=
		       mt_remote__word(python->remote, set->start + SET_MASK);
}

/* Before 3.13, the values are a block of their own. In 3.12 an odd pointer is one byte short. */
static __u64 values_of(struct mt_python *python, __u64 object)
{
	__u64 tagged;

	if (python->minor == 11)
		return mt_remote__word(python->remote, object - 4 * WORD);
	tagged = mt_remote__word(python->remote, object - 3 * WORD);
	return python->minor == 12 && tagged & 1 ? tagged + 1 : 0;
}

void mt_python__owner(void *state, const struct mt_candidate *candidate, __u64 address,
		      struct mt_object_name *name)
{
	struct mt_python *python = state;
	__u64 flags = flags_of(python, candidate), type = candidate->header[1];
	__u64 values =
		flags & MANAGED_DICT && flags & HEAP_TYPE ? values_of(python, candidate->start) : 0;

	if (!flags || (values && name_attribute(python, type, values, address, name)))
		return;
	if (flags & IS_LIST ? is_in_list(python, candidate, address) :
	    flags & IS_DICT ? is_in_dict(python, candidate, address) :
			      is_in_set(python, candidate, address)) {
		name->type = type_name(python, type);
		name->member = g_strdup("[]");
	}
}
