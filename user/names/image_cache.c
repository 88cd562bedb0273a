// SPDX-License-Identifier: GPL-2.0
/* The reader's replies that are kept: symbols by range, and the rest by address for one period. */
#include <errno.h>
#include <string.h>
#include "base/memory.h"
#include "base/util.h"
#include "names/images.h"

#define MAX_CACHED_BYTES (2 << 20)
#define MAX_REPLY_BYTES	 (8 << 20)
#define REPLY_BYTES	 256 /* as a rule, with its entry */

/* Of this period. */
struct cached_reply {
	__u64 address;
	enum mt_request_type type;
	GVariant *reply; /* NULL while it is only reserved */
};

struct cached {
	__u64 from, until;
	struct mt_symbol symbol;
	size_t *bytes;
};

static void clear_symbols(void *data, void *unused)
{
	struct mt_image *image = data;

	for (size_t i = 0; i < G_N_ELEMENTS(image->symbols); i++)
		g_clear_pointer(&image->symbols[i], g_tree_unref);
}

static void clear_replies(void *data, void *unused)
{
	struct mt_image *image = data;

	g_clear_pointer(&image->replies, g_hash_table_unref);
}

void mt_image__clear_caches(struct mt_image *image)
{
	clear_symbols(image, NULL);
	clear_replies(image, NULL);
}

void mt_images__forget_replies(struct mt_images *images)
{
	g_queue_foreach(&images->all, clear_replies, NULL);
	images->reply_bytes = 0;
}

static guint hash_reply(const void *entry)
{
	return g_int64_hash(&((const struct cached_reply *)entry)->address);
}

static gboolean replies_equal(const void *a, const void *b)
{
	const struct cached_reply *one = a, *other = b;

	return one->address == other->address && one->type == other->type;
}

static void free_reply(void *entry)
{
	g_clear_pointer(&((struct cached_reply *)entry)->reply, g_variant_unref);
	g_free(entry);
}

/* NULL if there is no room. */
static struct cached_reply *entry_for(struct mt_image *image, enum mt_request_type type,
				      __u64 address, bool create)
{
	struct cached_reply like = { address, type }, *entry;

	image->replies = image->replies ?:
				 g_hash_table_new_full(hash_reply, replies_equal, free_reply, NULL);
	entry = g_hash_table_lookup(image->replies, &like);
	if (entry || !create || image->images->reply_bytes >= MAX_REPLY_BYTES ||
	    !mt_memory__has_room(MT_SHARE_REPLIES, image->images->reply_bytes))
		return entry;
	entry = g_memdup2(&like, sizeof(like));
	g_hash_table_add(image->replies, entry);
	image->images->reply_bytes += REPLY_BYTES;
	return entry;
}

void mt_image__reserve(struct mt_image *image, enum mt_request_type type, __u64 address)
{
	if (image->object->file.mapper.space && !image->object->file.pins_no_mount)
		entry_for(image, type, address, true);
}

GVariant *mt_image__ask(struct mt_image *image, enum mt_request_type type, __u64 address)
{
	struct cached_reply *entry = entry_for(image, type, address, false);
	GVariant *reply;

	if (entry && entry->reply)
		return g_variant_ref(entry->reply);
	if (!mt_image__has_dwarf(image) && type >= MT_REQUEST_LINE)
		return NULL;
	reply = mt_image__request(
		image, image->files,
		(struct mt_request){ .type = type, .address = address, .size = MT_FEW_BYTES });
	/* Many rows ask the same. Symbols have a cache of their own. */
	if (reply &&
	    (type >= MT_REQUEST_LINE || type == MT_REQUEST_BYTES ||
	     type == MT_REQUEST_FRAME_RULE) &&
	    (entry = entry_for(image, type, address, true)))
		entry->reply = g_variant_ref(reply);
	return reply;
}

GBytes *mt_image__bytes(struct mt_image *image, __u64 offset, __u64 size)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();

	while (bytes->len < size) {
		struct mt_request request = { .type = MT_REQUEST_BYTES,
					      .address = offset + bytes->len,
					      .size = size - bytes->len };
		g_autoptr(GVariant) reply =
			size <= MT_FEW_BYTES ? mt_image__ask(image, request.type, request.address) :
					       mt_image__request(image, image->files, request);

		if (!reply || !g_variant_get_size(reply))
			return NULL;
		g_byte_array_append(bytes, g_variant_get_data(reply),
				    MIN(g_variant_get_size(reply), request.size));
	}
	return g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
}

/* Whether a JIT has a map. Looks again unless the last look was after @time_ns. */
static bool check_map(struct mt_image *image, __u64 time_ns)
{
	struct mt_file *file = &image->object->file;
	const struct mt_opener_reply *reply;

	/* Once it is released, it would be out of reach. */
	if (file->checked_ns > time_ns || (file->releases && !file->mapper.space))
		return file->stamp.inode;
	file->checked_ns = mt_now_ns();
	reply = mt_object__stat(image->object);
	if (reply->error == ETIMEDOUT)
		mt_image__report(image, reply->error);
	if (reply->error)
		return file->stamp.inode;
	if (reply->stamp.inode != file->stamp.inode)
		mt_reader__close(&image->images->reader, image->object);
	if (!mt_stamp__equal(reply->stamp, file->stamp))
		clear_symbols(image, NULL);
	file->stamp = reply->stamp;
	return true;
}

void mt_image__read_ahead(struct mt_image *image)
{
	GHashTableIter iter;
	void *key;

	if (!image->replies ||
	    (image->object->kind == MT_OBJECT_JIT && !check_map(image, G_MAXUINT64)))
		return;
	g_hash_table_iter_init(&iter, image->replies);
	while (g_hash_table_iter_next(&iter, &key, NULL)) {
		struct cached_reply *entry = key;
		g_autoptr(GVariant) reply = mt_image__ask(image, entry->type, entry->address);

		entry->reply = entry->reply ?: g_steal_pointer(&reply);
	}
}

const char *mt_images__jit_name(struct mt_images *images, struct mt_object *map, __u64 address,
				__u64 time_ns)
{
	struct mt_image *image = map->image ?: mt_image__new(images, map);
	const struct mt_symbol *symbol;

	image->files[MT_FILE_MAIN] = map;
	image->sought_debug_files = true;
	map->file.used_ns = mt_now_ns();
	symbol =
		check_map(image, time_ns) ? mt_image__symbol(image, MT_REQUEST_JIT, address) : NULL;
	if (!symbol || !symbol->name || g_str_has_suffix(symbol->name, "\n"))
		mt_image__reserve(image, MT_REQUEST_JIT, address);
	return symbol ? symbol->name : NULL;
}

static size_t cached_size(const struct cached *cached)
{
	return sizeof(*cached) + 80 + (cached->symbol.name ? strlen(cached->symbol.name) : 0);
}

static void free_cached(void *data)
{
	struct cached *cached = data;

	*cached->bytes -= cached_size(cached);
	g_clear_pointer(&cached->symbol.arrays, g_variant_unref);
	g_free(cached->symbol.name);
	g_free(cached);
}

/* Ranges that overlap are equal, so a range of one byte finds the one around it. */
static int compare_cached(const void *a, const void *b, void *unused)
{
	const struct cached *one = a, *other = b;

	return one->until <= other->from ? -1 : one->from >= other->until;
}

static struct cached *find_cached(const struct mt_image *image, enum mt_request_type type,
				  __u64 address)
{
	GTree *tree = image->symbols[type == MT_REQUEST_VARIABLE];

	return tree && address != G_MAXUINT64 ?
		       g_tree_lookup(tree, &(struct cached){ address, address + 1 }) :
		       NULL;
}

/* NULL if @reply is not about @address. */
static struct cached *add_cached(struct mt_image *image, enum mt_request_type type, __u64 address,
				 GVariant *reply)
{
	GTree **tree = &image->symbols[type == MT_REQUEST_VARIABLE];
	struct mt_images *images = image->images;
	size_t size = reply ? g_variant_get_size(reply) : 0;
	struct mt_symbol_reply found;
	struct cached *cached;
	const char *name;

	if (size <= sizeof(found))
		return NULL;
	memcpy(&found, g_variant_get_data(reply), sizeof(found));
	name = (const char *)g_variant_get_data(reply) + sizeof(found);
	if (address < found.from || address >= found.until ||
	    (found.size && (found.from < found.start || found.until - found.start > found.size)))
		return NULL;
	if (images->cached_bytes > MAX_CACHED_BYTES ||
	    !mt_memory__has_room(MT_SHARE_SYMBOLS, images->cached_bytes))
		g_queue_foreach(&images->all, clear_symbols, NULL);
	cached = g_new(struct cached, 1);
	*cached = (struct cached){
		found.from, found.until, { found.start, found.size }, &images->cached_bytes
	};
	cached->symbol.name = *name ? g_strndup(name, size - sizeof(found)) : NULL;
	images->cached_bytes += cached_size(cached);
	*tree = *tree ?: g_tree_new_full(compare_cached, NULL, NULL, free_cached);
	g_tree_replace(*tree, cached, cached);
	return cached;
}

struct mt_symbol *mt_image__symbol(struct mt_image *image, enum mt_request_type type, __u64 address)
{
	struct cached *cached = find_cached(image, type, address);

	if (!cached) {
		g_autoptr(GVariant) reply = mt_image__ask(image, type, address);

		cached = add_cached(image, type, address, reply);
	}
	return cached && cached->symbol.size ? &cached->symbol : NULL;
}

static void fetch_wanted(struct mt_image *image)
{
	g_autofree struct mt_request *request = g_steal_pointer(&image->wanted);
	g_autoptr(GVariant) replies = NULL;

	/* Symbols may be in a debug file. */
	mt_image__has_dwarf(image);
	replies = mt_image__request(image, image->files, *request);
	for (size_t i = 0; replies && i < MIN(g_variant_n_children(replies), request->nr_addresses);
	     i++) {
		g_autoptr(GVariant) reply = g_variant_get_child_value(replies, i);

		if (!find_cached(image, MT_REQUEST_FUNCTION, request->addresses[i]))
			add_cached(image, MT_REQUEST_FUNCTION, request->addresses[i], reply);
	}
}

void mt_image__want_function(struct mt_image *image, __u64 address)
{
	struct mt_request *request = image->wanted;

	if (find_cached(image, MT_REQUEST_FUNCTION, address) ||
	    (request && request->addresses[request->nr_addresses - 1] == address))
		return;
	if (!request) {
		request = image->wanted = g_new(struct mt_request, 1);
		*request = (struct mt_request){ .type = MT_REQUEST_FUNCTIONS };
		g_ptr_array_add(image->images->wanting, mt_object__ref(image->object));
	}
	request->addresses[request->nr_addresses++] = address;
	if (request->nr_addresses == MT_MAX_ADDRESSES)
		fetch_wanted(image);
}

void mt_images__fetch_wanted(struct mt_images *images)
{
	mt_for_each(struct mt_object, object, images->wanting)
		if (object->image->wanted)
			fetch_wanted(object->image);
	g_ptr_array_set_size(images->wanting, 0);
}
