// SPDX-License-Identifier: GPL-2.0
/* Fixes for programs that cannot lay out, prefetch or free their own memory. */
#include <string.h>
#include "base/util.h"
#include "view/causes/sites.h"

static const struct {
	const char *runtime, *cause, *fix;
} fixes[] = {
	{ "jvm", "false-sharing",
	  "Give each thread's data an object of its own, or mark each contended field "
	  "@jdk.internal.vm.annotation.Contended and start the JVM with -XX:-RestrictContended." },
	{ "jvm", "true-sharing",
	  "Write less often, as with a LongAdder or with a value for each thread." },
	{ "jvm", "dependent-loads",
	  "Follow fewer references. Keep the hot values in primitive arrays or an open-addressing "
	  "map in place of linked or boxed objects, or work on several chains in one loop." },
	{ "jvm", "random-access",
	  "Make the set smaller, with primitives in place of boxed values and a heap under 32 GiB "
	  "for compressed references; or sort the accesses." },
	{ "jvm", "sparse-lines",
	  "Keep the fields that this loop uses in primitive arrays, or swap the loops if it walks "
	  "down a column." },
	{ "jvm", "fault-storm",
	  "Let the JVM keep its heap, with -Xms equal to -Xmx and -XX:+AlwaysPreTouch, and reuse "
	  "direct buffers." },
	{ "v8", "dependent-loads",
	  "Follow fewer references. Keep the hot values in typed arrays, linked by index, or work "
	  "on several chains in one loop." },
	{ "v8", "random-access",
	  "Make the set smaller, with typed arrays in place of objects and integer keys in place "
	  "of strings; or sort the accesses." },
	{ "v8", "sparse-lines",
	  "Keep the properties that this loop uses in typed arrays, or swap the loops if it walks "
	  "down a column." },
	{ "v8", "fault-storm",
	  "Reuse Buffers, or let V8 keep more of its heap with a larger --max-semi-space-size." },
	{ "python", "dependent-loads",
	  "Follow fewer references. Give the class __slots__, or keep the hot values in an "
	  "array.array or a NumPy array." },
	{ "python", "random-access",
	  "Make the set smaller, with __slots__ or with an array.array or NumPy array in place of "
	  "objects; or visit the objects in the order in which they were made." },
	{ "python", "sparse-lines",
	  "Keep the attributes that this loop uses in an array.array or a NumPy array." },
};

/* What a collector waits for is the live heap, whatever the pattern. */
static const struct {
	const char *caller, *fix;
} collectors[] = {
	{ "[jvm collector]", "The collector walks the live objects: keep fewer, allocate less, or "
			     "have it run less often with a larger -Xmx or -Xmn." },
	{ "[python collector]", "The collector walks the live objects: call gc.freeze() after "
				"start-up, or raise gc.set_threshold()." },
};

static const char *runtime_of(const struct mt_diagnosis *diagnosis, const struct mt_cause *cause)
{
	mt_for_each(struct mt_hot_site, site, diagnosis->sites)
		if (!g_strcmp0(mt_row__text(site->key, MT_DIM_OWNER), cause->owner) &&
		    !g_strcmp0(mt_row__text(site->key, MT_DIM_PROGRAM), cause->program) &&
		    mt_rows__text(site->rows, MT_DIM_RUNTIME))
			return mt_rows__text(site->rows, MT_DIM_RUNTIME);
	/* Not every view has the sites. */
	return g_strcmp0(cause->program, "java") ? NULL : "jvm";
}

/* A native library in such a process is fixed as native code is. */
static bool is_the_runtimes(const char *file)
{
	return !file || *file == '[' || strstr(file, "libjvm") || strstr(file, "node") ||
	       g_str_has_prefix(file, "python") || g_str_has_prefix(file, "libpython");
}

const char *mt_cause__runtime_fix(const struct mt_cause *cause,
				  const struct mt_diagnosis *diagnosis, const GPtrArray *rows)
{
	const char *runtime = runtime_of(diagnosis, cause);

	if (!runtime || !is_the_runtimes(mt_rows__text(rows, MT_DIM_DSO)))
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(fixes); i++) {
		if (!g_str_equal(fixes[i].runtime, runtime) ||
		    !g_str_equal(fixes[i].cause, cause->cause))
			continue;
		for (size_t j = 0; j < G_N_ELEMENTS(collectors); j++)
			if (!g_strcmp0(collectors[j].caller, cause->caller) &&
			    !g_str_equal(cause->cause, "fault-storm"))
				return collectors[j].fix;
		return fixes[i].fix;
	}
	return NULL;
}
