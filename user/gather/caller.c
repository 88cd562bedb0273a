// SPDX-License-Identifier: GPL-2.0
/* Labels the program's own code behind a sample in the kernel or the C library. */
#include "gather/label_cache.h"
#include "names/symbols.h"

static void label_caller(void *state, const struct mt_key *key, const struct mt_sums *sums,
			 union mt_label *labels)
{
	struct mt_labeling *labeling = ((struct mt_label_cache *)state)->labeling;
	__u64 place;

	if (key->site.caller == MT_NO_CALLER || (key->marks & MT_MARK_GUEST))
		return;
	if (key->site.caller) {
		place = mt_symbols__place(labeling->symbols, MT_WHEN(key, sums), key->site.caller);
		labels[MT_DIM_CALLER].number = mt_symbols__function_place(labeling->symbols, place);
		labels[MT_DIM_CALLER_LINE].number = place;
	} else if (!(key->marks & MT_MARK_KERNEL)) {
		labels[MT_DIM_CALLER] = labels[MT_DIM_SYM];
		labels[MT_DIM_CALLER_LINE] = labels[MT_DIM_SRCLINE];
	}
	if (labeling->dims & MT_DIM(CALLER_LINE)) {
		mt_symbols__reserve(labeling->symbols, labels[MT_DIM_CALLER_LINE].number,
				    MT_REQUEST_FRAMES);
		mt_symbols__reserve(labeling->symbols, labels[MT_DIM_CALLER_LINE].number,
				    MT_REQUEST_LINE);
	}
}

static bool is_in_library(const char *file)
{
	static const char *const folders[] = { "/usr/include/", "/usr/lib/",	 "/include/c++/",
					       "/rustc/",	"/rustlib/src/", "/go/src/" };

	for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
		if (strstr(file, folders[i]))
			return true;
	return false;
}

/* Of the functions that were inlined there, the innermost that is not from a library's header. */
static char *own_line(struct mt_symbols *symbols, __u64 place)
{
	const struct mt_frame *frames;
	unsigned int count = mt_symbols__frames(symbols, place, &frames);

	for (unsigned int i = 0; i < count; i++) {
		const char *file = frames[i].file;

		if (file && frames[i].line && !is_in_library(file))
			return g_strdup_printf("%s:%u",
					       strrchr(file, '/') ? strrchr(file, '/') + 1 : file,
					       frames[i].line);
	}
	return g_strdup(mt_symbols__srcline(symbols, place));
}

static void resolve_caller(void *state, __u64 dims, union mt_label *labels)
{
	struct mt_label_cache *cache = state;
	struct mt_symbols *symbols = cache->labeling->symbols;
	g_autofree char *line = NULL;

	if (dims & MT_DIM(CALLER))
		mt_label_cache__set(cache, labels, MT_DIM_CALLER,
				    mt_symbols__sym(symbols, labels[MT_DIM_CALLER].number));
	if (dims & MT_DIM(CALLER_LINE)) {
		line = own_line(symbols, labels[MT_DIM_CALLER_LINE].number);
		mt_label_cache__set(cache, labels, MT_DIM_CALLER_LINE, line);
	}
}

const struct mt_labeler mt_labeler_caller = {
	.gives = MT_DIM(CALLER) | MT_DIM(CALLER_LINE),
	.uses = MT_DIM(SYM),
	.deferred = MT_DIM(CALLER) | MT_DIM(CALLER_LINE),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_IP | MT_FIELD_SITE,
	.start = mt_label_cache__start,
	.label = label_caller,
	.resolve = resolve_caller,
	.stop = mt_label_cache__stop,
};
