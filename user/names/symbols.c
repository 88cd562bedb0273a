// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "base/memory.h"
#include "base/util.h"
#include "names/build_id.h"
#include "names/image.h"
#include "names/kernel.h"
#include "names/spans.h"
#include "names/symbols.h"
#include "sample.h"

#define MAX_FILES	   8192
#define MAX_FILE_BYTES	   (2 << 20)
#define MAX_CODE_BYTES	   (16 << 20)
#define MAX_JIT_NAME_BYTES (4 << 20)
#define LEAST_MAP_WAIT_NS  (250 * MT_NS_PER_MS)
#define MOST_MAP_WAIT_NS   (2 * MT_NS_PER_S)
#define MAX_JIT_AGE_NS	   (10 * MT_NS_PER_MS)
/* The kernel's symbols are costly to read, and a report with few places there can wait, or do
 * without. */
#define MAX_RAW_KERNEL_PLACES 8192

/* A place is the number of a window, and 32 bits of offset from its base. */
struct window {
	struct mt_object *object;
	__u64 base;
	const char *jit_name; /* a JIT's function has a window of its own, as addresses recur */
	__u32 number;
};

struct mt_symbols {
	struct mt_tasks *tasks;
	struct mt_images *images;
	struct mt_object *running_kernel;
	struct mt_kernel *kernel;
	GArray *modules; /* spans, for use before the kernel's symbols are read */
	char *kernel_build_id;
	GPtrArray *windows;
	GHashTable *window_index;
	GStringChunk *jit_names;
	size_t jit_bytes, file_bytes; /* that the windows hold on to */
	unsigned int nr_files, raw_kernel_places;

	/* What is lent. */
	GString *sym, *dso;
	GVariant *reply;
	GArray *frames;
};

static guint hash_window(const void *data)
{
	const struct window *window = data;

	return window->object->serial * 31 + (window->base >> 32) +
	       (window->jit_name ? g_str_hash(window->jit_name) : 0);
}

static gboolean windows_equal(const void *a, const void *b)
{
	const struct window *one = a, *other = b;

	return one->object == other->object && one->base == other->base &&
	       !g_strcmp0(one->jit_name, other->jit_name);
}

static void free_window(void *data)
{
	mt_object__unref(((struct window *)data)->object);
	g_free(data);
}

struct mt_symbols *mt_symbols__new(struct mt_tasks *tasks)
{
	struct mt_symbols *symbols = g_new0(struct mt_symbols, 1);
	struct mt_objects *objects = mt_tasks__objects(tasks);

	symbols->tasks = tasks;
	symbols->images = mt_images__new(objects);
	symbols->running_kernel = mt_objects__named(objects, MT_OBJECT_KERNEL, "[kernel]");
	symbols->kernel_build_id = mt_build_id__of_kernel();
	symbols->windows = g_ptr_array_new_with_free_func(free_window);
	symbols->window_index = g_hash_table_new(hash_window, windows_equal);
	symbols->jit_names = g_string_chunk_new(4096);
	symbols->sym = g_string_new(NULL);
	symbols->dso = g_string_new(NULL);
	symbols->frames = g_array_new(FALSE, FALSE, sizeof(struct mt_frame));
	return symbols;
}

void mt_symbols__free(struct mt_symbols *symbols)
{
	if (!symbols)
		return;
	g_hash_table_unref(symbols->window_index);
	g_ptr_array_unref(symbols->windows);
	mt_images__free(symbols->images);
	mt_object__unref(symbols->running_kernel);
	mt_kernel__free(symbols->kernel);
	g_clear_pointer(&symbols->modules, g_array_unref);
	g_free(symbols->kernel_build_id);
	g_string_chunk_free(symbols->jit_names);
	g_string_free(symbols->sym, TRUE);
	g_string_free(symbols->dso, TRUE);
	g_clear_pointer(&symbols->reply, g_variant_unref);
	g_array_unref(symbols->frames);
	g_free(symbols);
}

struct mt_tasks *mt_symbols__tasks(const struct mt_symbols *symbols)
{
	return symbols->tasks;
}

struct mt_reader *mt_symbols__reader(struct mt_symbols *symbols)
{
	return mt_images__reader(symbols->images);
}

void mt_symbols__end_period(struct mt_symbols *symbols, struct mt_profile *profile)
{
	mt_images__end_period(symbols->images, profile);
	if (symbols->kernel && !mt_kernel__landmark(symbols->kernel, "_stext"))
		mt_profile__note(profile,
				 "Names are missing for the kernel: /proc/kallsyms hides its "
				 "addresses; run as root, with kernel.kptr_restrict below 2.");
	g_hash_table_remove_all(symbols->window_index);
	g_ptr_array_set_size(symbols->windows, 0);
	g_string_chunk_clear(symbols->jit_names);
	symbols->jit_bytes = symbols->file_bytes = symbols->nr_files = symbols->raw_kernel_places =
		0;
	g_clear_pointer(&symbols->modules, g_array_unref);
	if (symbols->kernel && mt_kernel__is_stale(symbols->kernel))
		g_clear_pointer(&symbols->kernel, mt_kernel__free);
}

struct mt_image *mt_symbols__image(struct mt_symbols *symbols, struct mt_object *object)
{
	return object ? mt_image__of(symbols->images, object) : NULL;
}

bool mt_symbols__function(struct mt_symbols *symbols, struct mt_object *object, __u64 offset,
			  struct mt_function *function)
{
	struct mt_image *image = mt_symbols__image(symbols, object);
	const struct mt_symbol *symbol;
	__u64 address;

	if (!image || !mt_image__code_address(image, offset, &address))
		return false;
	symbol = mt_image__symbol(image, MT_REQUEST_FUNCTION, address);
	if (!symbol || address - symbol->start > offset)
		return false;
	*function = (struct mt_function){ offset - (address - symbol->start), symbol->size,
					  symbol->name, mt_image__machine(image) };
	return true;
}

GBytes *mt_symbols__bytes(struct mt_symbols *symbols, struct mt_object *object, __u64 offset,
			  __u64 size)
{
	struct mt_image *image = mt_symbols__image(symbols, object);

	return image && size <= MAX_CODE_BYTES ? mt_image__bytes(image, offset, size) : NULL;
}

static bool make_room_for(struct mt_symbols *symbols, const struct window *window)
{
	if (window->jit_name) {
		symbols->jit_bytes += 3 * sizeof(*window) + strlen(window->jit_name);
		return symbols->jit_bytes <= MAX_JIT_NAME_BYTES &&
		       mt_memory__allows(MT_SHARE_JIT_NAMES, symbols->jit_bytes);
	}
	symbols->file_bytes += strlen(window->object->name);
	symbols->nr_files += symbols->nr_files <= MAX_FILES;
	return symbols->nr_files <= MAX_FILES && symbols->file_bytes <= MAX_FILE_BYTES;
}

static __u64 place_of(struct mt_symbols *symbols, struct mt_object *object, __u64 offset,
		      const char *jit_name)
{
	struct window like = { object, offset >> 32 << 32, jit_name, symbols->windows->len };
	struct window *window = g_hash_table_lookup(symbols->window_index, &like);

	if (!window) {
		if (!make_room_for(symbols, &like))
			return MT_OTHER;
		if (jit_name)
			like.jit_name = g_string_chunk_insert(symbols->jit_names, jit_name);
		mt_object__ref(object);
		window = g_memdup2(&like, sizeof(like));
		g_ptr_array_add(symbols->windows, window);
		g_hash_table_add(symbols->window_index, window);
	}
	return (__u64)window->number << 32 | (__u32)offset;
}

static const struct window *window_of(const struct mt_symbols *symbols, __u64 place)
{
	return place >> 32 < symbols->windows->len ? symbols->windows->pdata[place >> 32] : NULL;
}

static GVariant *lend(struct mt_symbols *symbols, GVariant *reply)
{
	g_clear_pointer(&symbols->reply, g_variant_unref);
	return symbols->reply = reply;
}

__u64 mt_symbols__place_in(struct mt_symbols *symbols, struct mt_object *object, __u64 offset)
{
	return place_of(symbols, object, offset, NULL);
}

/* Most processes never write a map, so one that is missing is sought less and less often. */
static __u64 due_ns(struct mt_file *map, __u64 sampled_ns)
{
	__u64 wait_ns;

	map->tried_ns = map->tried_ns ?: sampled_ns;
	if (map->stamp.inode || !map->checked_ns)
		return sampled_ns;
	wait_ns = CLAMP(map->checked_ns - MIN(map->tried_ns, map->checked_ns), LEAST_MAP_WAIT_NS,
			MOST_MAP_WAIT_NS);
	return sampled_ns - MIN(wait_ns, sampled_ns);
}

/* Live, its name is asked for now, because by the time of the report other code may be there. */
static __u64 jit_place(struct mt_symbols *symbols, const struct mt_when *when, __u64 address)
{
	struct mt_object *map = mt_tasks__jit(symbols->tasks, when);
	const char *name = NULL;

	if (!map)
		return MT_UNKNOWN;
	if (mt_objects__live(map->owner))
		name = mt_images__jit_name(symbols->images, map, address,
					   due_ns(&map->file, when->last_ns));
	return place_of(symbols, map, address, name && !g_str_has_suffix(name, "\n") ? name : NULL);
}

static const char *late_jit_name(struct mt_symbols *symbols, struct mt_object *map, __u64 address)
{
	const char *name =
		mt_images__jit_name(symbols->images, map, address, mt_now_ns() - MAX_JIT_AGE_NS);

	return g_strchomp(g_string_assign(symbols->sym, name ?: "[jit]")->str);
}

struct mt_object *mt_symbols__object(struct mt_symbols *symbols, __u64 place, __u64 *offset)
{
	const struct window *window = window_of(symbols, place);

	if (!window)
		return NULL;
	*offset = window->base | (__u32)place;
	return window->object;
}

static const struct mt_kernel *kernel_of(struct mt_symbols *symbols)
{
	if (!symbols->kernel)
		symbols->kernel = mt_kernel__read(MT_KERNEL_SYMBOLS, MT_KERNEL_MODULES);
	return symbols->kernel;
}

void mt_symbols__set_kernel(struct mt_symbols *symbols, struct mt_kernel *kernel)
{
	mt_kernel__free(symbols->kernel);
	symbols->kernel = kernel;
}

/* A recording names a symbol and gives its address, since each boot puts the kernel elsewhere. */
static __u64 recorded_kernel_place(struct mt_symbols *symbols, const struct mt_when *when,
				   __u64 address)
{
	struct mt_when kernel = { MT_NO_TASK, when->first_ns, when->last_ns };
	struct mt_objects *objects = mt_tasks__objects(symbols->tasks);
	struct mt_mapping mapping;
	struct mt_object *object;
	__u64 place, landmark;
	const char *build_id;

	if (!mt_tasks__find(symbols->tasks, &kernel, address, &mapping)) {
		object = mt_objects__named(objects, MT_OBJECT_KERNEL, MT_RECORDED_KERNEL);
		place = place_of(symbols, object, address, NULL);
		mt_object__unref(object);
		return place;
	}
	object = mapping.object;
	build_id = object->build_id ?: mt_objects__build_id(objects, MT_RECORDED_KERNEL);
	if (g_str_has_prefix(object->name, MT_RECORDED_KERNEL) && mapping.file_offset &&
	    mt_build_id__equal(build_id, symbols->kernel_build_id) &&
	    (landmark = mt_kernel__landmark(kernel_of(symbols),
					    object->name + strlen(MT_RECORDED_KERNEL))))
		return place_of(symbols, symbols->running_kernel,
				address - mapping.file_offset + landmark, NULL);
	return place_of(symbols, object, address, NULL);
}

static bool holds_generated_code(struct mt_symbols *symbols, const struct mt_mapping *mapping)
{
	const char *name = mapping->object->name;

	if (mapping->object->kind != MT_OBJECT_FILE)
		return mapping->object->kind != MT_OBJECT_VDSO &&
		       mapping->object->kind != MT_OBJECT_SPECIAL;
	/* Some JITs map their code twice, once to write it and once to run it. */
	return mapping->shared &&
	       (g_str_has_prefix(name, "/memfd:") || g_str_has_prefix(name, "/SYSV") ||
		g_str_equal(name, "/dev/zero"));
}

__u64 mt_symbols__place(struct mt_symbols *symbols, const struct mt_when *when, __u64 address)
{
	struct mt_mapping mapping;

	if (mt_is_kernel_address(address))
		return mt_objects__live(mt_tasks__objects(symbols->tasks)) ?
			       place_of(symbols, symbols->running_kernel, address, NULL) :
			       recorded_kernel_place(symbols, when, address);
	if (!address || !mt_tasks__find(symbols->tasks, when, address, &mapping))
		return MT_UNKNOWN;
	if (!holds_generated_code(symbols, &mapping))
		return place_of(symbols, mapping.object,
				address - mapping.start + mapping.file_offset, NULL);
	return jit_place(symbols, when, address);
}

static bool kernel_symbol_at(struct mt_symbols *symbols, const struct mt_object *object,
			     __u64 address, struct mt_kernel_symbol *symbol)
{
	return object == symbols->running_kernel &&
	       mt_kernel__function(kernel_of(symbols), address, symbol);
}

__u64 mt_symbols__function_place(struct mt_symbols *symbols, __u64 place)
{
	const struct window *window = window_of(symbols, place);
	struct mt_kernel_symbol symbol;
	struct mt_function function;
	__u64 offset;

	if (!mt_symbols__object(symbols, place, &offset))
		return place;
	if (window->jit_name)
		return place >> 32 << 32;
	if (window->object == symbols->running_kernel && !symbols->kernel &&
	    symbols->raw_kernel_places++ < MAX_RAW_KERNEL_PLACES)
		return place;
	if (kernel_symbol_at(symbols, window->object, offset, &symbol))
		return place_of(symbols, window->object, symbol.start, NULL);
	if (window->object->kind == MT_OBJECT_KERNEL)
		return place_of(symbols, window->object, 0, NULL);
	if (mt_symbols__function(symbols, window->object, offset, &function))
		place = place_of(symbols, window->object, function.offset, NULL);
	mt_symbols__reserve(symbols, place, MT_REQUEST_FUNCTION);
	return place;
}

void mt_symbols__want_function(struct mt_symbols *symbols, const struct mt_when *when,
			       __u64 address)
{
	struct mt_mapping mapping;
	struct mt_image *image;
	__u64 offset;

	if (!address || mt_is_kernel_address(address) ||
	    !mt_tasks__find(symbols->tasks, when, address, &mapping) ||
	    holds_generated_code(symbols, &mapping))
		return;
	offset = address - mapping.start + mapping.file_offset;
	image = mt_symbols__image(symbols, mapping.object);
	if (image && mt_image__code_address(image, offset, &address))
		mt_image__want_function(image, address);
}

void mt_symbols__fetch_wanted(struct mt_symbols *symbols)
{
	mt_images__fetch_wanted(symbols->images);
}

static bool is_in_module(struct mt_symbols *symbols, __u64 address)
{
	symbols->modules = symbols->modules ?: mt_kernel__read_modules(MT_KERNEL_MODULES);
	return mt_spans__find(symbols->modules, address, NULL);
}

const char *mt_symbols__dso(struct mt_symbols *symbols, __u64 place)
{
	struct mt_kernel_symbol symbol;
	const char *name, *suffix;
	__u64 offset;
	struct mt_object *object = mt_symbols__object(symbols, place, &offset);

	if (!object)
		return NULL;
	if (object->kind == MT_OBJECT_JIT)
		return "[jit]";
	name = strrchr(object->name, '/');
	name = name ? name + 1 : object->name;
	if (object->kind != MT_OBJECT_KERNEL)
		return name;
	if (object == symbols->running_kernel &&
	    (symbols->kernel || is_in_module(symbols, offset)) &&
	    kernel_symbol_at(symbols, object, offset, &symbol) && symbol.module)
		return symbol.module;
	suffix = strstr(name, ".ko");
	if (!suffix)
		return *name != '[' || g_str_has_prefix(name, "[kernel") ? "[kernel]" : name;
	/* As the kernel itself spells it. */
	g_string_printf(symbols->dso, "[%.*s]", (int)(suffix - name), name);
	return g_strdelimit(symbols->dso->str, "-", '_');
}

const char *mt_symbols__sym(struct mt_symbols *symbols, __u64 place)
{
	const struct window *window = window_of(symbols, place);
	struct mt_kernel_symbol symbol;
	struct mt_function function;
	__u64 offset;
	struct mt_object *object = mt_symbols__object(symbols, place, &offset);

	if (!object)
		return NULL;
	if (object->kind == MT_OBJECT_JIT)
		return window->jit_name ?: late_jit_name(symbols, object, offset);
	if (kernel_symbol_at(symbols, object, offset, &symbol))
		return g_string_assign(symbols->sym, symbol.name)->str;
	/* A bare address there would tell nobody anything, and differs with each boot. */
	if (object->kind == MT_OBJECT_KERNEL)
		return mt_symbols__dso(symbols, place);
	if (!mt_symbols__function(symbols, object, offset, &function))
		function = (struct mt_function){ offset };
	if (function.name)
		g_string_assign(symbols->sym, function.name);
	else
		g_string_printf(symbols->sym, "%s+0x%llx", mt_symbols__dso(symbols, place),
				function.offset);
	return symbols->sym->str;
}

GVariant *mt_symbols__ask(struct mt_symbols *symbols, enum mt_request_type type, __u64 place)
{
	__u64 offset = 0, address;
	struct mt_image *image =
		mt_symbols__image(symbols, mt_symbols__object(symbols, place, &offset));

	if (!image || !mt_image__code_address(image, offset, &address))
		return NULL;
	return mt_image__ask(image, type, address);
}

void mt_symbols__reserve(struct mt_symbols *symbols, __u64 place, enum mt_request_type type)
{
	__u64 offset = 0, address;
	struct mt_object *object = mt_symbols__object(symbols, place, &offset);
	struct mt_image *image =
		object && !object->file.pins_no_mount ? mt_symbols__image(symbols, object) : NULL;

	if (!image || !mt_image__code_address(image, offset, &address))
		return;
	mt_image__reserve(image, MT_REQUEST_FUNCTION, address);
	mt_image__reserve(image, type, type == MT_REQUEST_BYTES ? offset : address);
}

/* A reply in normal form lends its text for as long as it lives. */
static void read_frames(struct mt_symbols *symbols, enum mt_request_type type, __u64 place)
{
	GVariant *reply = lend(symbols, mt_symbols__ask(symbols, type, place));
	size_t count = reply && g_variant_is_normal_form(reply) ? g_variant_n_children(reply) : 0;

	g_array_set_size(symbols->frames, 0);
	for (size_t i = 0; i < count; i++) {
		struct mt_frame frame;

		g_variant_get_child(reply, i, "(^&ay^&ayu)", &frame.function, &frame.file,
				    &frame.line);
		frame.file = *frame.file ? frame.file : NULL;
		g_array_append_val(symbols->frames, frame);
	}
	if (!count)
		g_array_append_vals(symbols->frames, &(struct mt_frame){}, 1);
}

unsigned int mt_symbols__frames(struct mt_symbols *symbols, __u64 place,
				const struct mt_frame **frames)
{
	const char *sym = mt_symbols__sym(symbols, place);

	if (!sym)
		return 0;
	read_frames(symbols, MT_REQUEST_FRAMES, place);
	g_array_index(symbols->frames, struct mt_frame, symbols->frames->len - 1).function = sym;
	*frames = (const struct mt_frame *)symbols->frames->data;
	return symbols->frames->len;
}

static void append_line(GString *text, const struct mt_frame *frame)
{
	const char *name = strrchr(frame->file, '/');

	name = name ? name + 1 : frame->file;
	/* Every Rust module may have a file of that name. */
	if (g_str_equal(name, "mod.rs") && name > frame->file)
		for (name--; name > frame->file && name[-1] != '/';)
			name--;
	g_string_append_printf(text, "%s%s:%u", text->len ? " via " : "", name, frame->line);
}

const char *mt_symbols__srcline(struct mt_symbols *symbols, __u64 place)
{
	read_frames(symbols, MT_REQUEST_LINE, place);
	g_string_truncate(symbols->sym, 0);
	for (unsigned int i = MIN(symbols->frames->len, 2); i--;)
		if (g_array_index(symbols->frames, struct mt_frame, i).file)
			append_line(symbols->sym,
				    &g_array_index(symbols->frames, struct mt_frame, i));
	return symbols->sym->len ? symbols->sym->str : NULL;
}
