// SPDX-License-Identifier: GPL-2.0
#include "profile/host.h"

static __u64 number_in(const json_t *object, const char *name)
{
	return MAX(json_integer_value(json_object_get(object, name)), 0);
}

const char *mt_host__arch(const struct mt_profile *profile)
{
	return json_string_value(json_object_get(profile->facts, "arch"));
}

const char *mt_host__cpu(const struct mt_profile *profile)
{
	return json_string_value(json_object_get(profile->facts, "cpu"));
}

__u64 mt_host__page_size(const struct mt_profile *profile)
{
	return number_in(profile->facts, "page_size") ?: 4096;
}

bool mt_is_line_size(__u64 bytes)
{
	return bytes >= 16 && bytes <= 256 && !(bytes & (bytes - 1));
}

unsigned int mt_host__line_size(const struct mt_profile *profile)
{
	__u64 bytes = number_in(profile->facts, "line_size");

	return mt_is_line_size(bytes) ? bytes : 64;
}

__u64 mt_host__cache_bytes(const struct mt_profile *profile, int level)
{
	const json_t *cache;
	size_t i;

	json_array_foreach(json_object_get(profile->facts, "caches"), i, cache)
		if (number_in(cache, "level") == (__u64)level)
			return number_in(cache, "bytes");
	return 0;
}

const char *mt_host__huge_pages(const struct mt_profile *profile, const char *file)
{
	return json_string_value(
		json_object_get(json_object_get(profile->facts, "transparent_hugepage"), file));
}

__u64 mt_host__last_cache_bytes(const struct mt_profile *profile)
{
	__u64 bytes = 0;

	for (int level = 1; level <= MT_CACHE_LEVELS; level++)
		bytes = mt_host__cache_bytes(profile, level) ?: bytes;
	return bytes;
}

unsigned int mt_host__nr_nodes(const struct mt_profile *profile)
{
	return json_array_size(json_object_get(profile->facts, "nodes"));
}

struct mt_node mt_host__node(const struct mt_profile *profile, unsigned int index)
{
	const json_t *node = json_array_get(json_object_get(profile->facts, "nodes"), index);

	return (struct mt_node){ number_in(node, "node"),
				 json_string_value(json_object_get(node, "cpus")),
				 json_object_get(node, "bytes") ? number_in(node, "bytes") :
								  MT_UNKNOWN };
}

static json_t *smaller_caches(const struct mt_profile *one, const struct mt_profile *other)
{
	json_t *caches = json_array();

	for (int level = 1; level <= MT_CACHE_LEVELS; level++) {
		__u64 a = mt_host__cache_bytes(one, level), b = mt_host__cache_bytes(other, level);

		if (a || b)
			json_array_append_new(caches, json_pack("{sisI}", "level", level, "bytes",
								(json_int_t)MIN(a ?: b, b ?: a)));
	}
	return caches;
}

void mt_host__merge(struct mt_profile *profile, const struct mt_profile *more)
{
	json_auto_t *caches = smaller_caches(profile, more);
	json_t *shared = json_object(), *fact;
	const char *name;

	if (mt_host__cpu(profile) && mt_host__cpu(more) &&
	    !g_str_equal(mt_host__cpu(profile), mt_host__cpu(more)))
		mt_profile__note(profile,
				 "The merged runs are from different CPU models, whose "
				 "latencies differ. Sizes are held against the smaller caches.");
	json_object_foreach(profile->facts, name, fact)
		if (json_equal(fact, json_object_get(more->facts, name)))
			json_object_set(shared, name, fact);
	if (json_array_size(caches))
		json_object_set(shared, "caches", caches);
	json_decref(profile->facts);
	profile->facts = shared;
}
