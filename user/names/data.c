// SPDX-License-Identifier: GPL-2.0
#include "account.h"
#include "names/data.h"
#include "names/image.h"

/* Marks a place whose offset is an address of data in the file. */
#define GLOBAL (1ULL << 62)
/* Up to here, a row for each byte costs less than reading DWARF while sampling. */
#define MAX_UNFOLDED_BYTES 4096
#define MAX_UNFOLDED_CELLS 128 /* of a file */

struct global {
	struct mt_object *object;
	struct mt_image *image;
	__u64 address; /* in the file's terms */
};

/* The file that @address would be a variable of, if it is within that file's segments. */
static bool find_file_near(struct mt_symbols *symbols, const struct mt_when *when, __u64 address,
			   struct global *global)
{
	struct mt_mapping code;
	__u64 bias;

	if (mt_is_kernel_address(address) ||
	    !mt_tasks__find_code_near(mt_symbols__tasks(symbols), when, address, &code))
		return false;
	global->object = code.object;
	global->image = mt_symbols__image(symbols, code.object);
	if (!global->image || !mt_image__bias(global->image, code.start, code.file_offset, &bias))
		return false;
	global->address = address - bias;
	return true;
}

static bool find_global(struct mt_symbols *symbols, const struct mt_when *when, __u64 address,
			struct global *global)
{
	return find_file_near(symbols, when, address, global) &&
	       mt_image__holds(global->image, global->address);
}

static enum mt_region_kind kind_of(const struct mt_mapping *mapping)
{
	switch (mapping->object->kind) {
	case MT_OBJECT_FILE:
		return mapping->shared ? MT_REGION_SHARED : MT_REGION_FILE;
	case MT_OBJECT_ANON:
		return mapping->shared ? MT_REGION_SHARED : MT_REGION_ANON;
	case MT_OBJECT_HEAP:
		return MT_REGION_HEAP;
	case MT_OBJECT_STACK:
		return MT_REGION_STACK;
	default:
		return MT_REGION_KERNEL;
	}
}

bool mt_data__region(struct mt_symbols *symbols, const struct mt_when *when, __u64 address,
		     struct mt_region *region)
{
	struct mt_mapping mapping;
	struct global global;

	if (mt_is_kernel_address(address)) {
		*region = (struct mt_region){ MT_REGION_KERNEL, "[kernel]" };
		return true;
	}
	if (!mt_tasks__find_data(mt_symbols__tasks(symbols), when, address, &mapping))
		return false;
	*region = (struct mt_region){ kind_of(&mapping), mapping.object->name };
	if (mapping.shared && g_str_equal(region->name, "/dev/zero"))
		region->name = "[shared anon]";
	/* A guard page alone does not make a stack. */
	if (!mapping.has_threads && g_str_equal(region->name, "[thread stack]"))
		region->kind = MT_REGION_ANON;
	if (region->kind != MT_REGION_ANON && region->kind != MT_REGION_HEAP)
		return true;
	/* That look-up may change what is lent. */
	region->name = region->kind == MT_REGION_ANON ? "[anon]" : "[heap]";
	if (find_global(symbols, when, address & ~0xfffULL, &global))
		*region = (struct mt_region){ MT_REGION_FILE, global.object->name };
	return true;
}

struct mt_area mt_data__area(struct mt_symbols *symbols, const struct mt_when *when, __u64 address)
{
	struct mt_tasks *tasks = mt_symbols__tasks(symbols);
	struct mt_mapping mapping = {};
	struct global global;
	bool is_trusted, lasts;
	__u64 id, start;

	if (mt_is_kernel_address(address))
		return (struct mt_area){ mt_mix(1, 0), 1ULL << 63, 1ULL << 63 };
	is_trusted = mt_tasks__find_data(tasks, when, address, &mapping);
	if (!is_trusted && !mt_tasks__find(tasks, when, address, &mapping))
		return (struct mt_area){ mt_mix(2, 0) };
	/* A buffer may yet be moved over a private file, and a thread started on a stack. */
	lasts = is_trusted && kind_of(&mapping) != MT_REGION_FILE &&
		(mapping.has_threads || kind_of(&mapping) != MT_REGION_STACK);
	/* Only names of variables need such a file, so it is not opened for this. */
	if (mapping.object->kind == MT_OBJECT_FILE &&
	    mt_tasks__find_code_near(tasks, when, address, &(struct mt_mapping){}))
		return (struct mt_area){ address };
	start = mapping.start;
	if (find_file_near(symbols, when, address, &global)) {
		__u64 end = (mt_image__end(global.image) + ~MT_PAGE_MASK) & MT_PAGE_MASK;

		if (global.address < end)
			return (struct mt_area){ address };
		start = MAX(start, address - (global.address - end));
	}
	id = mt_mix(mt_mix(mt_mix(3, start), mapping.end), is_trusted | mapping.has_threads << 1);
	return (struct mt_area){ id, start, lasts ? mapping.end - start : 0 };
}

static struct mt_symbol *find_variable(struct mt_symbols *symbols, const struct mt_when *when,
				       __u64 address, struct global *global)
{
	if (!find_global(symbols, when, address, global))
		return NULL;
	return mt_image__symbol(global->image, MT_REQUEST_VARIABLE, global->address);
}

static __u64 global_place(struct mt_symbols *symbols, const struct global *global,
			  enum mt_request_type type, __u64 address)
{
	mt_image__reserve(global->image, type, address);
	return mt_symbols__place_in(symbols, global->object, address) | GLOBAL;
}

__u64 mt_data__variable(struct mt_symbols *symbols, const struct mt_when *when, __u64 address)
{
	struct global global;
	const struct mt_symbol *variable = find_variable(symbols, when, address, &global);

	return variable ? global_place(symbols, &global, MT_REQUEST_VARIABLE, variable->start) :
			  MT_UNKNOWN;
}

/* Moves an address in a long array to the first element, so that a table is not a row a byte. */
static __u64 fold(const struct global *global, struct mt_symbol *variable)
{
	struct mt_image *image = global->image;
	__u64 address = global->address;
	const struct {
		__u64 start, size, stride;
	} * arrays;
	gsize count;

	if (variable->size <= MAX_UNFOLDED_BYTES ||
	    (mt_objects__live(global->object->owner) &&
	     global->object->nr_unfolded++ < MAX_UNFOLDED_CELLS))
		return address;
	if (!variable->arrays)
		variable->arrays = mt_image__ask(image, MT_REQUEST_ARRAYS, variable->start) ?:
					   g_variant_ref_sink(g_variant_new(MT_ARRAYS_TYPE, NULL));
	arrays = g_variant_get_fixed_array(variable->arrays, &count, sizeof(*arrays));
	for (gsize i = 0; i < count; i++)
		if (address - arrays[i].start < arrays[i].size && arrays[i].stride)
			address = arrays[i].start + (address - arrays[i].start) % arrays[i].stride;
	return address;
}

__u64 mt_data__global_field(struct mt_symbols *symbols, const struct mt_when *when, __u64 address)
{
	struct global global;
	struct mt_symbol *variable = find_variable(symbols, when, address, &global);

	if (!variable || !mt_image__has_dwarf(global.image))
		return MT_UNKNOWN;
	return global_place(symbols, &global, MT_REQUEST_GLOBAL, fold(&global, variable));
}

__u64 mt_data__accessed_field(struct mt_symbols *symbols, const struct mt_when *when, __u64 ip)
{
	__u64 place = mt_symbols__place(symbols, when, ip), offset;
	struct mt_image *image =
		mt_symbols__image(symbols, mt_symbols__object(symbols, place, &offset));

	if (!image || !mt_image__has_dwarf(image))
		return MT_UNKNOWN;
	mt_symbols__reserve(symbols, place, MT_REQUEST_ACCESS);
	return place;
}

static struct mt_image *image_at(struct mt_symbols *symbols, __u64 place, __u64 *address)
{
	return mt_symbols__image(symbols, mt_symbols__object(symbols, place & ~GLOBAL, address));
}

const char *mt_data__variable_name(struct mt_symbols *symbols, __u64 variable)
{
	__u64 address = 0;
	struct mt_image *image = image_at(symbols, variable, &address);
	const struct mt_symbol *symbol =
		image ? mt_image__symbol(image, MT_REQUEST_VARIABLE, address) : NULL;

	return symbol ? symbol->name : NULL;
}

static GVariant *ask_about(struct mt_symbols *symbols, __u64 field, enum mt_request_type if_global,
			   enum mt_request_type if_accessed)
{
	struct mt_image *image;
	__u64 address = 0;

	if (!(field & GLOBAL))
		return mt_symbols__ask(symbols, if_accessed, field);
	image = image_at(symbols, field, &address);
	return image ? mt_image__ask(image, if_global, address) : NULL;
}

GVariant *mt_data__describe(struct mt_symbols *symbols, __u64 field)
{
	return ask_about(symbols, field, MT_REQUEST_GLOBAL, MT_REQUEST_ACCESS);
}

void mt_data__reserve_struct(struct mt_symbols *symbols, __u64 field)
{
	__u64 address = 0;
	struct mt_image *image = image_at(symbols, field, &address);

	if (!(field & GLOBAL))
		mt_symbols__reserve(symbols, field, MT_REQUEST_ACCESSED_STRUCT);
	else if (image)
		mt_image__reserve(image, MT_REQUEST_GLOBAL_STRUCT, address);
}

GVariant *mt_data__describe_struct(struct mt_symbols *symbols, __u64 field)
{
	return ask_about(symbols, field, MT_REQUEST_GLOBAL_STRUCT, MT_REQUEST_ACCESSED_STRUCT);
}

GVariant *mt_data__class(struct mt_symbols *symbols, const struct mt_when *when, __u64 address)
{
	struct global global;

	return find_global(symbols, when, address, &global) ?
		       mt_image__ask(global.image, MT_REQUEST_CLASS, global.address) :
		       NULL;
}
