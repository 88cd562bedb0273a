// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "names/search.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

G_GNUC_PRINTF(3, 4)
static struct mt_object *try(const struct mt_search *search, struct mt_object *beside,
			     const char *format, ...)
{
	g_autofree char *path = NULL;
	struct mt_object *candidate;
	va_list args;

	va_start(args, format);
	path = g_strdup_vprintf(format, args);
	va_end(args);
	candidate = mt_objects__file(search->objects, beside, path);
	if (candidate && !search->accept(candidate, search->context))
		g_clear_pointer(&candidate, mt_object__unref);
	return candidate;
}

/* It becomes part of a path. */
static bool is_build_id(const char *text)
{
	return text && strlen(text) > 2 && !text[strspn(text, "0123456789abcdef")];
}

/* perf and debuginfod clients keep copies of files under their build-ids. */
static struct mt_object *try_caches(const struct mt_search *search, const char *id,
				    const char *perf_name, const char *debuginfod_name)
{
	return try(search, NULL, "%s/.debug/.build-id/%.2s/%s/%s", g_get_home_dir(), id, id + 2, perf_name) ?:
		       try(search, NULL, "%s/debuginfod_client/%s/%s", g_get_user_cache_dir(), id,
			   debuginfod_name);
}

struct mt_object *mt_search__recorded(const struct mt_search *search,
				      const struct mt_object *object)
{
	const char *id = mt_object__build_id(object);
	bool is_vdso = object->kind == MT_OBJECT_VDSO;
	struct mt_object *found = is_vdso ? NULL : try(search, NULL, "%s", object->name);

	if (!found && is_build_id(id))
		found = try_caches(search, id, is_vdso ? "vdso" : "elf", "executable");
	return found;
}

struct mt_object *mt_search__by_build_id(const struct mt_search *search, struct mt_object *beside,
					 const char *build_id)
{
	g_autofree char *path = NULL;

	if (!is_build_id(build_id))
		return NULL;
	path = g_strdup_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
	return try(search, beside, "%s", path)	     ?:
		       try(search, NULL, "%s", path) ?:
		       try_caches(search, build_id, "debug", "debuginfo");
}

static char *directory_of(const struct mt_object *object)
{
	return g_path_get_dirname(object->name + object->file.root_length);
}

struct mt_object *mt_search__by_debuglink(const struct mt_search *search, struct mt_object *object,
					  const char *link)
{
	g_autofree char *directory = directory_of(object);
	struct mt_object *found;

	if (!*link || strchr(link, '/') || *directory != '/')
		return NULL;
	found = try(search, object, "%s/%s", directory, link);
	found = found ?: try(search, object, "%s/.debug/%s", directory, link);
	return found ?: try(search, object, DEBUG_DIRECTORY "%s/%s", directory, link);
}

struct mt_object *mt_search__beside(const struct mt_search *search, struct mt_object *object,
				    const char *path)
{
	g_autofree char *directory = directory_of(object);

	return *path == '/' ? try(search, object, "%s", path) :
			      try(search, object, "%s/%s", directory, path);
}
