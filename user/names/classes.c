// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include "base/allowance.h"
#include "names/classes.h"
#include "names/data.h"
#include "names/opener.h"

#define MAX_SITES   16384
#define MAX_CLASSES 3
/* A site that is seen less is not worth a request. */
#define FIRST_CELL 2
/* After the first votes, few cells vote. */
#define FIRST_VOTES    8
#define LATER_ONE_IN   32
#define GIVE_UP_AFTER  4
#define MIN_VOTES      3
#define MIN_AGREEMENT  0.75
#define VOTES_A_SECOND 128

struct site {
	__u64 place;
	int displacement; /* -1 if it is not from an object's start */
	unsigned int cells, votes, named;
	const char *classes[MAX_CLASSES];
};

struct mt_classes {
	struct mt_symbols *symbols;
	GHashTable *sites;
	GHashTable *has_vtables; /* by the serial of an object */
	GStringChunk *names;
	__u64 second_began_ns;
	unsigned int votes;
};

struct mt_classes *mt_classes__new(struct mt_symbols *symbols)
{
	struct mt_classes classes = {
		.symbols = symbols,
		.sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.has_vtables = g_hash_table_new(NULL, NULL),
		.names = g_string_chunk_new(4096),
	};

	return g_memdup2(&classes, sizeof(classes));
}

void mt_classes__free(struct mt_classes *classes)
{
	g_hash_table_unref(classes->sites);
	g_hash_table_unref(classes->has_vtables);
	g_string_chunk_free(classes->names);
	g_free(classes);
}

void mt_classes__end_period(struct mt_classes *classes)
{
	g_hash_table_remove_all(classes->sites);
	g_string_chunk_clear(classes->names);
	if (g_hash_table_size(classes->has_vtables) > MAX_SITES)
		g_hash_table_remove_all(classes->has_vtables);
}

static bool is_in_cpp(struct mt_classes *classes, __u64 place)
{
	__u64 offset;
	const struct mt_object *object = mt_symbols__object(classes->symbols, place, &offset);
	g_autoptr(GVariant) reply = NULL;
	void *known;

	if (!object || object->kind != MT_OBJECT_FILE)
		return false;
	if (g_hash_table_lookup_extended(classes->has_vtables, GSIZE_TO_POINTER(object->serial),
					 NULL, &known))
		return known;
	reply = mt_symbols__ask(classes->symbols, MT_REQUEST_HAS_VTABLES, place);
	known = GINT_TO_POINTER(reply && g_variant_get_boolean(reply));
	g_hash_table_insert(classes->has_vtables, GSIZE_TO_POINTER(object->serial), known);
	return known;
}

static bool may_vote(struct mt_classes *classes, const struct site *site)
{
	if (site->displacement < 0 || site->cells < FIRST_CELL ||
	    (!site->named && site->votes >= GIVE_UP_AFTER) ||
	    (site->votes >= FIRST_VOTES && site->cells % LATER_ONE_IN))
		return false;
	if (mt_now_ns() - classes->second_began_ns > MT_NS_PER_S) {
		classes->second_began_ns = mt_now_ns();
		classes->votes = 0;
	}
	return classes->votes++ < VOTES_A_SECOND && !mt_allowance__is_spent();
}

/* The first word of the object, if the process still has that memory. */
static bool read_first_word(struct mt_symbols *symbols, const struct mt_when *when, __u64 object,
			    __u64 *word)
{
	struct mt_when until_now = { when->pid, when->first_ns, mt_now_ns() };
	struct mt_mapping mapping;

	return mt_tasks__find(mt_symbols__tasks(symbols), &until_now, object, &mapping) &&
	       (mapping.object->kind == MT_OBJECT_ANON || mapping.object->kind == MT_OBJECT_HEAP) &&
	       mt_opener__word(when->pid, object, word);
}

/* A vtable is near the code, or high up among the libraries. Looking up an unknown address is dear.
 */
static bool may_be_vtable(__u64 word, __u64 ip)
{
	return word % sizeof(word) == 0 && word >> 16 && !(word >> 48) &&
	       (word >> 40 || word - ip + G_MAXINT32 < G_MAXUINT32);
}

static void count_vote(struct mt_classes *classes, struct site *site, const char *name)
{
	site->votes++;
	name = name && *name ? g_string_chunk_insert_const(classes->names, name) : NULL;
	for (int i = 0; name && i < MAX_CLASSES; i++)
		if (!site->classes[i] || site->classes[i] == name) {
			site->classes[i] = name;
			site->named++;
			return;
		}
}

__u64 mt_classes__vote(struct mt_classes *classes, const struct mt_when *when, __u64 ip,
		       __u64 address)
{
	__u64 place = mt_symbols__place(classes->symbols, when, ip), word;
	struct site *site = g_hash_table_lookup(classes->sites, &place);
	g_autoptr(GVariant) reply = NULL;

	if (!site) {
		if (g_hash_table_size(classes->sites) == MAX_SITES || !is_in_cpp(classes, place))
			return MT_UNKNOWN;
		site = g_memdup2(&(struct site){ place }, sizeof(*site));
		g_hash_table_add(classes->sites, site);
	}
	site->cells += !!address;
	if (address && may_vote(classes, site)) {
		if (!site->votes) {
			g_autoptr(GVariant) displacement =
				mt_symbols__ask(classes->symbols, MT_REQUEST_DISPLACEMENT, place);

			site->displacement = displacement ? g_variant_get_int32(displacement) : -1;
		}
		if (site->displacement >= 0 &&
		    read_first_word(classes->symbols, when, address - site->displacement, &word)) {
			reply = may_be_vtable(word, ip) ?
					mt_data__class(classes->symbols, when, word) :
					NULL;
			count_vote(classes, site, reply ? g_variant_get_bytestring(reply) : NULL);
		}
	}
	return site->displacement < 0 || (!site->named && site->votes >= GIVE_UP_AFTER) ?
		       MT_UNKNOWN :
		       place;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

char *mt_classes__name(struct mt_classes *classes, __u64 place)
{
	const struct site *site = g_hash_table_lookup(classes->sites, &place);
	const char *names[MAX_CLASSES + 1] = {};

	if (!site || site->named < MAX(MIN_VOTES, MIN_AGREEMENT * site->votes))
		return NULL;
	memcpy(names, site->classes, sizeof(site->classes));
	qsort(names, g_strv_length((char **)names), sizeof(*names), compare_names);
	return g_strjoinv(" or ", (char **)names);
}
