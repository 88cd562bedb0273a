// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <errno.h>
#include <string.h>
#include "base/error.h"
#include "base/memory.h"
#include "base/util.h"
#include "names/build_id.h"
#include "names/images.h"
#include "names/opener.h"
#include "names/runtime/runtime.h"
#include "names/search.h"

/*
 * CPU time in the child. Labels wait for symbols, so a file may take little for them each
 * minute. DWARF has a limit for each file and one for all, for each report.
 */
#define SYMBOLS_LIMIT_NS (2 * MT_NS_PER_S)
#define MINUTE_NS	 (60 * MT_NS_PER_S)
#define DWARF_LIMIT_NS	 (10 * MT_NS_PER_S)
#define TOTAL_LIMIT_NS	 (60 * MT_NS_PER_S)
/* After the reader has hung on a file. It doubles each time. */
#define PAUSE_NS (5 * MT_NS_PER_S)

struct segment {
	__u64 offset, address, file_size, memory_size;
	gboolean executable;
};

static void clear_headers(struct mt_headers *headers)
{
	g_free(headers->build_id);
	g_free(headers->debuglink);
	g_free(headers->dwz_path);
	g_free(headers->dwz_build_id);
	g_clear_pointer(&headers->segments, g_array_unref);
	*headers = (struct mt_headers){};
}

static void close_image(struct mt_image *image)
{
	if (image->files[MT_FILE_MAIN])
		mt_reader__close(&image->images->reader, image->files[MT_FILE_MAIN]);
	for (int role = 0; role < MT_NR_FILES; role++)
		if (image->files[role] && image->files[role] != image->object)
			mt_object__release(image->files[role]);
}

static void free_image(struct mt_image *image)
{
	close_image(image);
	g_queue_unlink(&image->images->all, &image->link);
	image->object->image = NULL;
	clear_headers(&image->headers);
	mt_image__clear_caches(image);
	for (int role = 0; role < MT_NR_FILES; role++)
		if (image->files[role] != image->object)
			mt_object__unref(image->files[role]);
	g_free(image);
}

void mt_images__free(struct mt_images *images)
{
	mt_helper__stop(&images->reader.child);
	while (images->all.head)
		free_image(images->all.head->data);
	for (int failure = 0; failure < MT_NR_FAILURES; failure++)
		g_free(images->first_failure[failure]);
	g_ptr_array_unref(images->wanting);
	g_free(images);
}

static void renew(struct mt_image *image)
{
	if (mt_now_ns() - image->minute_began_ns > MINUTE_NS) {
		image->minute_began_ns = mt_now_ns();
		image->symbols_ns = 0;
	}
	if (image->period == image->images->period)
		return;
	image->period = image->images->period;
	image->dwarf_ns = 0;
	image->reported = 0;
}

static const char *cause_of(const struct mt_images *images, enum mt_failure failure)
{
	if (failure == MT_FAILURE_DAMAGED)
		return "damaged, or too large for the limits on time and memory";
	if (failure == MT_FAILURE_LARGE)
		return "damaged, or too large for the " G_STRINGIFY(
			MT_MEMORY_MIB) " MiB that memtrace takes while it samples; the report of a "
				       "single run may take more";
	if (failure == MT_FAILURE_STALLED)
		return "the file system does not answer, or memtrace's helper was stopped";
	return mt_objects__live(images->objects) ? "gone or rewritten before it could be read" :
						   "no file here matches the recorded one";
}

void *mt_image__report(struct mt_image *image, int err)
{
	enum mt_failure failure = err == ENOENT ? MT_FAILURE_MISSING :
				  err == EIO	? MT_FAILURE_DAMAGED :
				  err == ENOMEM ? MT_FAILURE_LARGE :
						  MT_FAILURE_STALLED;
	struct mt_images *images = image->images;
	g_autofree char *name = NULL;

	renew(image);
	if (image->reported & 1U << failure || images->reader.spawn_error)
		return NULL;
	image->reported |= 1U << failure;
	mt_debug("cannot read %s: %s", image->object->name, cause_of(images, failure));
	name = g_path_get_basename(image->object->name);
	/* The least, so that a recording always gives the same report. */
	if (!images->failures[failure]++ || strcmp(name, images->first_failure[failure]) < 0) {
		g_free(images->first_failure[failure]);
		images->first_failure[failure] = g_steal_pointer(&name);
	}
	return NULL;
}

struct mt_reader *mt_images__reader(struct mt_images *images)
{
	return &images->reader;
}

void mt_images__end_period(struct mt_images *images, struct mt_profile *profile)
{
	g_autofree char *note = mt_opener__take_note(), *given_up = mt_memory__take_note();

	if (note)
		mt_profile__note(profile, "%s", note);
	if (given_up)
		mt_profile__note(profile, "%s", given_up);
	/* The last report has asked again. */
	if (!mt_memory__is_bound())
		images->failures[MT_FAILURE_LARGE] = 0;
	mt_reader__end_period(&images->reader);
	if (images->reader.child.peak_bytes)
		profile->reader_peak_bytes = images->reader.child.peak_bytes;
	if (images->reader.spawn_error)
		mt_profile__note(profile, "Names are missing: cannot start %s: %s.", MT_READER_NAME,
				 g_strerror(images->reader.spawn_error));
	for (int failure = 0; failure < MT_NR_FAILURES; failure++) {
		g_autofree char *first = g_steal_pointer(&images->first_failure[failure]);
		unsigned int count = images->failures[failure];

		if (count == 1)
			mt_profile__note(profile, "Names are missing for %s: %s.", first,
					 cause_of(images, failure));
		else if (count)
			mt_profile__note(profile, "Names are missing for %u files, such as %s: %s.",
					 count, first, cause_of(images, failure));
		images->failures[failure] = 0;
	}
	mt_images__forget_replies(images);
	images->spent_ns = 0;
	images->period++;
}

/* The error of an earlier request, or 0 if there was none or the reader can now have much more. */
static int earlier_failure(struct mt_image *image, bool is_dwarf)
{
	size_t failed_bytes = MAX(image->failed_bytes[0], image->failed_bytes[is_dwarf]);

	if (failed_bytes == MT_UNBOUND_HEAP_BYTES)
		return EIO;
	if (!failed_bytes || !mt_memory__is_bound())
		return 0;
	/* Once a period. */
	return image->reported & 1U << MT_FAILURE_LARGE ||
			       mt_reader__most_bytes(&image->images->reader) <
				       failed_bytes / 2 * 3 ?
		       ENOMEM :
		       0;
}

GVariant *mt_image__request(struct mt_image *image, struct mt_object *const files[MT_NR_FILES],
			    struct mt_request request)
{
	struct mt_reader *reader = &image->images->reader;
	bool is_dwarf = request.type >= MT_REQUEST_LINE,
	     is_own = files[0] == image->files[MT_FILE_MAIN];
	__u64 *used_ns = is_dwarf ? &image->dwarf_ns : &image->symbols_ns;
	__u64 limit_ns = is_dwarf ? DWARF_LIMIT_NS : SYMBOLS_LIMIT_NS, before_ns = reader->cpu_ns;
	GVariant *reply = NULL;
	int err;

	renew(image);
	if (*used_ns >= limit_ns || image->images->spent_ns >= TOTAL_LIMIT_NS)
		return mt_image__report(image, EIO);
	err = earlier_failure(image, is_dwarf);
	if (err)
		return mt_image__report(image, err);
	if (files[0]->file.is_unreadable || (is_own && mt_now_ns() < image->paused_until_ns))
		return mt_image__report(image, files[0]->file.error ?: ETIMEDOUT);
	request.cpu_limit_ns = limit_ns - *used_ns;
	err = mt_reader__ask(reader, &request, files, &reply);
	if (is_dwarf || err)
		image->images->spent_ns += reader->cpu_ns - before_ns;
	/* A candidate for a debug file costs only itself. */
	if (!is_own) {
		mt_reader__close(reader, files[0]);
		return err ? mt_image__report(image, err) : reply;
	}
	*used_ns += reader->cpu_ns - before_ns;
	if (!err && request.type != MT_REQUEST_BYTES)
		image->failed_bytes[is_dwarf] = 0;
	else if (err == EIO || err == ENOMEM)
		image->failed_bytes[is_dwarf] =
			err == EIO ? MT_UNBOUND_HEAP_BYTES : reader->child.heap_bytes;
	else if (err)
		image->paused_until_ns =
			mt_now_ns() +
			(files[0]->file.error ? MT_NS_PER_S : PAUSE_NS << MIN(image->stalls, 16));
	image->stalls += err == ETIMEDOUT && !files[0]->file.error;
	return err ? mt_image__report(image, err) : reply;
}

static bool read_headers(struct mt_image *image, struct mt_object *file, struct mt_headers *headers)
{
	g_autoptr(GVariant) reply =
		mt_image__request(image, (struct mt_object *[MT_NR_FILES]){ file },
				  (struct mt_request){ .type = MT_REQUEST_HEADERS });
	g_autoptr(GVariantIter) segments = NULL;
	struct segment segment;

	clear_headers(headers);
	if (!reply)
		return false;
	g_variant_get(reply, "(qb^ay^ayu^ay^aya(ttttb)u)", &headers->machine, &headers->has_dwarf,
		      &headers->build_id, &headers->debuglink, &headers->crc, &headers->dwz_path,
		      &headers->dwz_build_id, &segments, &headers->runtime);
	headers->segments = g_array_new(FALSE, FALSE, sizeof(segment));
	while (g_variant_iter_next(segments, "(ttttb)", &segment.offset, &segment.address,
				   &segment.file_size, &segment.memory_size, &segment.executable))
		g_array_append_val(headers->segments, segment);
	return headers->machine != EM_NONE;
}

struct check {
	struct mt_image *image;
	const char *build_id; /* wanted; if it is empty, the CRC of the image's debuglink is */
	struct mt_headers headers;
};

static bool is_debug_file(struct mt_object *candidate, void *context)
{
	struct check *check = context;
	g_autoptr(GVariant) crc = NULL;

	if (mt_object__same_file(candidate, check->image->object) ||
	    !read_headers(check->image, candidate, &check->headers))
		return false;
	if (*check->build_id)
		return mt_build_id__equal(check->build_id, check->headers.build_id);
	crc = mt_image__request(check->image, (struct mt_object *[MT_NR_FILES]){ candidate },
				(struct mt_request){ .type = MT_REQUEST_CRC });
	return crc && g_variant_get_uint32(crc) == check->image->headers.crc;
}

static void find_debug_files(struct mt_image *image)
{
	struct check check = { image, image->headers.build_id }, dwz_check = { image };
	struct mt_search search = { image->images->objects, is_debug_file, &check };
	struct mt_object *object = image->object, *debug = NULL;
	const struct mt_headers *dwarf = &image->headers;

	image->sought_debug_files = true;
	if (!dwarf->has_dwarf) {
		debug = mt_search__by_build_id(&search, object, check.build_id) ?:
				mt_search__by_debuglink(&search, object, image->headers.debuglink);
		dwarf = debug ? &check.headers : dwarf;
	}
	image->has_dwarf = dwarf->has_dwarf;
	if (*dwarf->dwz_build_id) {
		dwz_check.build_id = dwarf->dwz_build_id;
		search.context = &dwz_check;
		image->files[MT_FILE_SHARED_DEBUG] =
			mt_search__by_build_id(&search, object, dwz_check.build_id) ?:
				mt_search__beside(&search, debug ?: object, dwarf->dwz_path);
	}
	image->files[MT_FILE_DEBUG] = debug;
	clear_headers(&check.headers);
	clear_headers(&dwz_check.headers);
}

bool mt_image__has_dwarf(struct mt_image *image)
{
	if (!image->sought_debug_files)
		find_debug_files(image);
	return image->has_dwarf;
}

struct mt_images *mt_images__new(struct mt_objects *objects)
{
	static const struct mt_image_ops ops = { mt_image__read_ahead, close_image, free_image };
	struct mt_images *images = g_new0(struct mt_images, 1);

	images->objects = objects;
	images->wanting = g_ptr_array_new_with_free_func((GDestroyNotify)mt_object__unref);
	mt_objects__set_image_ops(objects, &ops);
	return images;
}

static bool was_recorded_on_this_kernel(const struct mt_objects *objects)
{
	g_autofree char *running = mt_build_id__of_kernel();

	return mt_build_id__equal(mt_objects__build_id(objects, MT_RECORDED_KERNEL), running);
}

static bool is_recorded_file(struct mt_object *candidate, void *context)
{
	struct mt_image *image = context;
	const char *build_id = mt_object__build_id(image->object);

	if (!build_id && !(image->object->kind == MT_OBJECT_VDSO ?
				   was_recorded_on_this_kernel(image->images->objects) :
				   mt_object__is_recorded_as(candidate, image->object)))
		return false;
	return read_headers(image, candidate, &image->headers) &&
	       (!build_id || mt_build_id__equal(build_id, image->headers.build_id));
}

static void find_recorded_file(struct mt_image *image)
{
	struct mt_objects *objects = image->images->objects;
	struct mt_search search = { objects, is_recorded_file, image };
	struct mt_object *file =
		image->object->kind == MT_OBJECT_VDSO ? mt_objects__own_vdso(objects) : NULL;

	if (file && !is_recorded_file(file, image))
		g_clear_pointer(&file, mt_object__unref);
	image->files[MT_FILE_MAIN] = file ?: mt_search__recorded(&search, image->object);
	if (!image->files[MT_FILE_MAIN])
		clear_headers(&image->headers);
}

struct mt_image *mt_image__new(struct mt_images *images, struct mt_object *object)
{
	struct mt_image *image = g_new0(struct mt_image, 1);

	image->images = images;
	image->object = object;
	image->link.data = image;
	g_queue_push_tail_link(&images->all, &image->link);
	object->image = image;
	return image;
}

struct mt_image *mt_image__of(struct mt_images *images, struct mt_object *object)
{
	struct mt_image *image = object->image;
	bool live = mt_objects__live(images->objects);

	if (object->kind != MT_OBJECT_FILE && object->kind != MT_OBJECT_VDSO)
		return NULL;
	if (!image) {
		image = mt_image__new(images, object);
		if (live)
			image->files[MT_FILE_MAIN] = object->kind == MT_OBJECT_FILE ?
							     object :
							     mt_objects__own_vdso(images->objects);
		else
			find_recorded_file(image);
	}
	if (live && !image->headers.segments)
		read_headers(image, image->files[MT_FILE_MAIN], &image->headers);
	if (image->headers.machine != EM_NONE)
		return image;
	/* Code in a file that is not ELF, such as a JIT's memfd, is nobody's fault. */
	return live ? NULL : mt_image__report(image, ENOENT);
}

const char *mt_image__runtime(const struct mt_image *image)
{
	for (guint32 i = 0; mt_runtimes[i]; i++)
		if (i == image->headers.runtime)
			return mt_runtimes[i]->name;
	return "native";
}

unsigned int mt_image__machine(const struct mt_image *image)
{
	return image->headers.machine;
}

#define for_each_segment(segment, image)                                                 \
	for (unsigned int i = 0;                                                         \
	     i < (image)->headers.segments->len &&                                       \
	     ((segment) = &g_array_index((image)->headers.segments, struct segment, i)); \
	     i++)

bool mt_image__code_address(const struct mt_image *image, __u64 offset, __u64 *address)
{
	const struct segment *segment;

	for_each_segment(segment, image)
	{
		*address = offset - segment->offset + segment->address;
		if (offset - segment->offset < segment->file_size)
			return true;
	}
	return false;
}

bool mt_image__bias(const struct mt_image *image, __u64 start, __u64 offset, __u64 *bias)
{
	const struct segment *segment;

	/* A mapping starts at a page, which may be before its segment does. */
	for_each_segment(segment, image)
	{
		*bias = start - (offset - segment->offset + segment->address);
		if (segment->executable && offset < segment->offset + segment->file_size)
			return true;
	}
	return false;
}

bool mt_image__holds(const struct mt_image *image, __u64 address)
{
	const struct segment *segment;

	for_each_segment(segment,
			 image) if (address - segment->address < segment->memory_size) return true;
	return false;
}

__u64 mt_image__end(const struct mt_image *image)
{
	const struct segment *segment;
	__u64 end = 0;

	for_each_segment(segment, image) end = MAX(end, segment->address + segment->memory_size);
	return end;
}
