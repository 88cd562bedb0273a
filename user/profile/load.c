// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <zstd.h>
#include "account.h"
#include "base/cursor.h"
#include "base/error.h"
#include "profile/host.h"
#include "profile/saved.h"

#define MAX_TALLIES	    256
#define MAX_DIMS	    256 /* in one tally, with those of later releases */
#define RECENT_TEXTS	    1024
#define MAX_NOTES	    1024
#define MAX_MEMORY	    (384 << 20)
#define MAX_ADDRESSES_A_ROW 65536
#define ROW_BYTES	    128 /* a row without its labels, and its place in the indexes */

struct column {
	int dim; /* -1 for one that this release does not know: its labels are dropped */
	bool is_text;
};

/* Texts recur from row to row, and to intern one takes a lock and a copy. */
struct recent_text {
	const char *text;
	__u32 length;
	int dim;
	union mt_label label;
};

struct loader {
	struct mt_input *input;
	const struct mt_profile *like;
	bool skips_rows;
	__u32 version;
	__u64 offset;
	ZSTD_DCtx *zstd;
	GByteArray *frame, *block;
	size_t memory;
	struct mt_profile *profile;
	struct recent_text recent[RECENT_TEXTS];
	GPtrArray *texts; /* references to those that were ever among them */

	/* The tally whose rows are being read. It joins the profile when they are all there. */
	struct mt_tally *tally;
	unsigned int rows_left, max_rows, nr_columns, contents;
	struct column columns[MAX_DIMS];
};

static int damaged(const struct loader *loader, const char *what)
{
	return mt_fail(MT_EXIT_FAILURE, "%s is damaged: %s; copy or save it again",
		       loader->input->name, what);
}

static int spend(struct loader *loader, size_t bytes)
{
	loader->memory += bytes;
	if (loader->memory <= MAX_MEMORY)
		return 0;
	return mt_fail(
		MT_EXIT_FAILURE,
		"%s unpacks to more than %d MiB, which is the limit; memtrace saves none so large",
		loader->input->name, MAX_MEMORY >> 20);
}

/* NAN, or from 0 to @max. */
static double take_real(struct mt_cursor *data, double max)
{
	__u64 bits = mt_cursor__u64(data);
	double value;

	memcpy(&value, &bits, sizeof(value));
	data->overrun |= value < 0 || value > max;
	return value;
}

static double take_amount(struct mt_cursor *data)
{
	double value = take_real(data, 0x1p192);

	data->overrun |= isnan(value);
	return value;
}

static int find_term(const struct loader *loader, const char *const *names, const char *name)
{
	int index = mt_term_index(names, name);

	if (index >= 0)
		return index;
	return mt_fail(MT_EXIT_FAILURE,
		       "%s uses the term '%.40s' of a newer memtrace; upgrade this one",
		       loader->input->name, name);
}

static int take_term(const struct loader *loader, struct mt_cursor *data, const char *const *names)
{
	g_autofree char *name = mt_cursor__string(data);

	return data->overrun ? 0 : find_term(loader, names, name);
}

static void take_name(struct mt_cursor *data, char *name, size_t size)
{
	g_autofree char *text = mt_cursor__string(data);

	g_strlcpy(name, text, size);
}

static int take_event(struct loader *loader, struct mt_cursor *data)
{
	struct mt_profile_event event = {};
	int source, op, level;

	take_name(data, event.meaning.name, sizeof(event.meaning.name));
	take_name(data, event.meaning.core_type, sizeof(event.meaning.core_type));
	source = take_term(loader, data, mt_source_names);
	op = take_term(loader, data, mt_op_names);
	level = take_term(loader, data, mt_level_names);
	if (source < 0 || op < 0 || level < 0)
		return -MT_EXIT_FAILURE;
	event.meaning.source = source;
	event.meaning.op = op;
	event.meaning.level = level;
	event.meaning.ldlat = mt_cursor__u32(data);
	event.meaning.traits = mt_cursor__u32(data);
	event.running_share = take_real(data, G_MAXDOUBLE);
	g_array_append_val(loader->profile->events, event);
	return 0;
}

/* The length of a list, which is 0 if it is beyond @max. */
static unsigned int take_length(struct mt_cursor *data, unsigned int max)
{
	__u32 length = mt_cursor__u32(data);

	data->overrun |= length > max;
	return data->overrun ? 0 : length;
}

static void take_counts(struct mt_profile *profile, struct mt_cursor *data)
{
	const __u64 *counts = profile->counts;

	for (unsigned int left = take_length(data, MAX_DIMS); left; left--) {
		g_autofree char *name = mt_cursor__string(data);
		__u64 value = mt_cursor__u64(data);

		for (int count = 0; count < MT_NR_COUNTS; count++)
			if (!strcmp(name, mt_count_names[count]))
				profile->counts[count] = value;
	}
	data->overrun |= counts[MT_COUNT_SEEN] != counts[MT_COUNT_COUNTED] +
							  counts[MT_COUNT_FILTERED] +
							  counts[MT_COUNT_LOST];
}

/* The bits whose names are listed. */
static unsigned int take_set(struct loader *loader, struct mt_cursor *data,
			     const char *const *names)
{
	unsigned int set = 0;

	for (unsigned int left = take_length(data, MAX_DIMS); left; left--) {
		g_autofree char *name = mt_cursor__string(data);
		int bit = mt_term_index(names, name);

		if (bit < 0)
			loader->profile->abridged = true;
		else
			set |= 1U << bit;
	}
	return set;
}

static void take_origin(struct mt_profile *profile, struct mt_cursor *data)
{
	g_autofree char *host = NULL, *command = NULL;
	struct mt_origin origin;

	origin.run = mt_cursor__u64(data);
	origin.first_period = mt_cursor__u64(data);
	origin.last_period = mt_cursor__u64(data);
	origin.start_ns = mt_cursor__u64(data);
	origin.end_ns = mt_cursor__u64(data);
	host = mt_cursor__string(data);
	command = mt_cursor__string(data);
	origin.host = mt_origin__text(host);
	origin.command = mt_origin__text(command);
	data->overrun |= origin.start_ns > origin.end_ns || !origin.start_ns != !origin.end_ns;
	g_array_append_val(profile->origins, origin);
}

static int take_version2(struct loader *loader, struct mt_cursor *data)
{
	struct mt_profile *profile = loader->profile;
	int unit = take_term(loader, data, mt_unit_names);

	profile->info.unit = MAX(unit, 0);
	profile->info.has = take_set(loader, data, mt_ability_names);
	profile->info.ops = take_set(loader, data, mt_op_names);
	profile->line_size = mt_cursor__u32(data);
	data->overrun |= profile->line_size && !mt_is_line_size(profile->line_size);
	for (unsigned int left = take_length(data, MT_MAX_ORIGINS); left; left--)
		take_origin(profile, data);
	profile->start_and_report_cpu_s = take_real(data, G_MAXDOUBLE);
	profile->command_cpu_s = take_real(data, G_MAXDOUBLE);
	return MIN(unit, 0);
}

static int take_profile(struct loader *loader, struct mt_cursor *data)
{
	struct mt_profile *profile = loader->profile = mt_profile__new();
	int err = 0, source = take_term(loader, data, mt_source_names);
	g_autofree char *text = NULL;
	json_t *facts;

	if (source < 0)
		return source;
	profile->info = mt_source__info(source);
	profile->duration_s = take_real(data, 0x1p64);
	profile->overhead = take_real(data, G_MAXDOUBLE);
	profile->cpus_covered = mt_cursor__u64(data);
	profile->cpus_online = mt_cursor__u64(data);
	profile->partial = mt_cursor__u32(data);
	take_counts(profile, data);
	for (unsigned int left = take_length(data, MT_MAX_EVENTS); left && !err; left--)
		err = take_event(loader, data);
	for (unsigned int left = take_length(data, MAX_NOTES); left; left--)
		g_ptr_array_add(profile->notes, mt_cursor__string(data));
	text = mt_cursor__string(data);
	facts = json_loads(text, 0, NULL);
	data->overrun |= json_object_update_new(profile->facts, facts) != 0;
	return err ?: loader->version > 1 ? take_version2(loader, data) : 0;
}

static void take_column(struct loader *loader, struct mt_cursor *data, struct mt_tally_spec *spec)
{
	g_autofree char *name = mt_cursor__string(data);
	struct column column = { mt_dim__find(loader->version > 1 ? name :
								    mt_version1__dim_name(name)),
				 mt_cursor__u32(data) };
	__u32 roles = mt_cursor__u32(data);

	if (roles & MT_SAVED_LABEL)
		loader->columns[loader->nr_columns++] = column;
	if (column.dim < 0) {
		loader->profile->abridged = true;
		/* Its tally lacks some samples, so it must not serve for other groupings. */
		spec->required |= roles & MT_SAVED_REQUIRED ? MT_DIM(OP) : 0;
		return;
	}
	data->overrun |= spec->dims & MT_DIM_BIT(column.dim) ||
			 column.is_text != (mt_dims[column.dim].kind == MT_KIND_TEXT ||
					    mt_dims[column.dim].kind == MT_KIND_TERM);
	spec->dims |= roles & MT_SAVED_LABEL ? MT_DIM_BIT(column.dim) : 0;
	spec->kept |= roles & MT_SAVED_KEPT ? MT_DIM_BIT(column.dim) : 0;
	spec->required |= roles & MT_SAVED_REQUIRED ? MT_DIM_BIT(column.dim) : 0;
}

static void keep_tally_if_whole(struct loader *loader)
{
	if (loader->rows_left)
		return;
	loader->tally->spec.max_rows = loader->max_rows;
	g_ptr_array_add(loader->profile->tallies, g_steal_pointer(&loader->tally));
}

static bool is_wanted(const struct loader *loader, const struct mt_tally_spec *spec)
{
	if (!loader->like)
		return true;
	mt_for_each(struct mt_tally, tally, loader->like->tallies)
		if (!g_strcmp0(tally->spec.name, spec->name))
			return true;
	return false;
}

static int take_spec(struct loader *loader, struct mt_cursor *data)
{
	g_autofree char *name = mt_cursor__string(data);
	struct mt_tally_spec spec = { .name = *name ? name : NULL };

	if (loader->profile->tallies->len == MAX_TALLIES)
		return damaged(loader, "it has over " G_STRINGIFY(MAX_TALLIES) " tallies");
	loader->max_rows = mt_cursor__u32(data);
	loader->rows_left = mt_cursor__u32(data);
	loader->nr_columns = 0;
	for (unsigned int left = take_length(data, MAX_DIMS); left; left--)
		take_column(loader, data, &spec);
	if (loader->version > 1) {
		loader->contents = mt_cursor__u32(data);
		spec.addresses.max = take_length(data, MAX_MEMORY);
		spec.addresses.max_a_row = take_length(data, MAX_ADDRESSES_A_ROW);
	}
	loader->skips_rows = !is_wanted(loader, &spec);
	if (loader->skips_rows)
		return 0;
	loader->tally = mt_tally__new(&spec);
	loader->tally->holds_estimates = loader->contents & MT_SAVED_ESTIMATES;
	keep_tally_if_whole(loader);
	return 0;
}

/* By its two ends, which is where names differ. */
static struct recent_text *recent_for(struct loader *loader, int dim, const __u8 *bytes,
				      __u32 length)
{
	__u64 start = 0, end = 0;

	if (length >= sizeof(start)) {
		start = mt_load(bytes, sizeof(start), false);
		end = mt_load(bytes + length - sizeof(end), sizeof(end), false);
	}
	for (__u32 i = 0; length < sizeof(start) && i < length; i++)
		end = end << 8 | bytes[i];
	return &loader->recent[mt_mix(mt_mix((__u64)dim << 32 | length, start), end) %
			       RECENT_TEXTS];
}

static int look_up_text(struct loader *loader, int dim, const __u8 *bytes, __u32 length,
			struct recent_text *recent)
{
	g_autofree char *text = g_strndup((const char *)bytes, length);
	union mt_label label;
	int term;

	if (mt_dims[dim].terms) {
		term = find_term(loader, mt_dims[dim].terms, text);
		if (term < 0)
			return term;
		label.number = term;
	} else {
		label = mt_label__new(text);
		g_ptr_array_add(loader->texts, label.text);
	}
	*recent = (struct recent_text){ mt_label__text(dim, label), strlen(text), dim, label };
	return 0;
}

/* A text label is lent until the end of the load. */
static int take_label(struct loader *loader, struct mt_cursor *data, struct column column,
		      union mt_label *label)
{
	struct recent_text *recent;
	const __u8 *bytes;
	__u32 length;
	int err = 0;

	if (!column.is_text) {
		label->number = mt_cursor__u64(data);
		return 0;
	}
	length = mt_cursor__u32(data);
	if (length >= MT_SAVED_OTHER) {
		label->number = length == MT_SAVED_OTHER ? MT_OTHER : MT_UNKNOWN;
		/* Folding never gives these up, and views rely on that. */
		data->overrun |= column.dim == MT_DIM_OP || column.dim == MT_DIM_LEVEL;
		return 0;
	}
	bytes = mt_cursor__take(data, length, 1);
	if (column.dim < 0 || data->overrun)
		return 0;
	recent = recent_for(loader, column.dim, bytes, length);
	if (!recent->text || recent->dim != column.dim || recent->length != length ||
	    memcmp(recent->text, bytes, length) != 0)
		err = look_up_text(loader, column.dim, bytes, length, recent);
	*label = recent->label;
	return err;
}

static void take_cell(struct mt_cursor *data, struct mt_cell *cell)
{
	unsigned int first, count;

	cell->samples = mt_cursor__u64(data);
	cell->events = mt_cursor__u64(data);
	cell->period_squares = take_amount(data);
	cell->latency_samples = mt_cursor__u64(data);
	cell->latency_sum = mt_cursor__u64(data);
	first = take_length(data, MT_LATENCY_BUCKETS - 1);
	count = take_length(data, MT_LATENCY_BUCKETS - first);
	if (!count)
		return;
	cell->latency = g_malloc(sizeof(*cell->latency) + count * sizeof(struct mt_bucket));
	*cell->latency = (struct mt_histogram){ first, count };
	for (unsigned int i = 0; i < count; i++) {
		cell->latency->buckets[i].events = mt_cursor__u64(data);
		cell->latency->buckets[i].cycles = take_amount(data);
	}
}

static struct mt_sketch *take_sketch(struct mt_cursor *data)
{
	struct mt_sketch *sketch = mt_sketch__new(mt_cursor__u64(data));

	data->overrun |= sketch->threshold > MT_PRIORITIES;
	for (unsigned int left = take_length(data, MAX_ADDRESSES_A_ROW); left && !data->overrun;
	     left--) {
		struct mt_addr_sample sample = { mt_cursor__u64(data) };
		__u64 time;

		sample.label = mt_cursor__u64(data);
		time = mt_cursor__u64(data);
		sample.time_ms = time >> 1;
		sample.inferred = time & 1;
		sample.cost = fmin(take_amount(data), 0x1p127);
		sample.priority = mt_cursor__u32(data);
		data->overrun |= !(sample.cost > 0) || sample.priority >= sketch->threshold;
		g_array_append_val(sketch->samples, sample);
	}
	return sketch;
}

static struct mt_gauge_sums *take_readings(struct mt_cursor *data)
{
	struct mt_gauge_sums *readings = g_new(struct mt_gauge_sums, 1);

	readings->sum = take_amount(data);
	readings->seconds = take_amount(data);
	readings->peak = take_amount(data);
	return readings;
}

static int take_row(struct loader *loader, struct mt_cursor *data)
{
	union mt_label labels[MT_NR_DIMS], dropped;
	struct mt_cell cell = {}, *sum;
	int err = 0;

	for (unsigned int i = 0; i < loader->nr_columns && !err; i++) {
		struct column column = loader->columns[i];

		err = take_label(loader, data, column,
				 column.dim < 0 ? &dropped : &labels[column.dim]);
	}
	take_cell(data, &cell);
	if (loader->contents & MT_SAVED_ADDRESSES)
		cell.addresses = take_sketch(data);
	if (loader->contents & MT_SAVED_READINGS)
		cell.readings = take_readings(data);
	if (!err && !data->overrun) {
		sum = mt_tally__cell(loader->tally, labels);
		if (sum->latency && cell.latency)
			loader->memory += MT_LATENCY_BUCKETS * sizeof(struct mt_bucket);
		mt_cell__move(sum, &cell);
	}
	mt_cell__clear(&cell);
	return err   ?:
		       spend(loader, (loader->contents ? 2 : 1) * ROW_BYTES +
					     loader->nr_columns * 2 * sizeof(union mt_label));
}

static int take_rows(struct loader *loader, struct mt_cursor *data)
{
	int err = 0;

	for (; loader->rows_left && mt_cursor__left(data) && !err && !data->overrun;
	     loader->rows_left--)
		err = take_row(loader, data);
	data->overrun |= mt_cursor__left(data) != 0;
	keep_tally_if_whole(loader);
	return err;
}

/* Returns the kind of the block, 0 if the file ends before the block does, or a failure. */
static int read_block(struct loader *loader)
{
	unsigned long long unpacked;
	__u32 head[2], size;
	ssize_t got = mt_input__read(loader->input, loader->offset, head, sizeof(head));

	if (got < (ssize_t)sizeof(head))
		return MIN(got, 0);
	size = head[1];
	if (!head[0] || head[0] > G_MAXUINT8 || size > MT_SAVED_BLOCK_MAX)
		return damaged(loader, "a block has an impossible kind or size");
	if (head[0] == MT_BLOCK_ROWS && loader->skips_rows) {
		loader->offset += sizeof(head) + size;
		return MT_BLOCK_ROWS;
	}
	g_byte_array_set_size(loader->frame, size);
	got = mt_input__read(loader->input, loader->offset + sizeof(head), loader->frame->data,
			     size);
	if (got < size)
		return MIN(got, 0);
	loader->offset += sizeof(head) + size;

	unpacked = ZSTD_getFrameContentSize(loader->frame->data, size);
	if (unpacked > MT_SAVED_BLOCK_MAX)
		return damaged(loader, "a block has an impossible size");
	g_byte_array_set_size(loader->block, unpacked);
	if (ZSTD_decompressDCtx(loader->zstd, loader->block->data, unpacked, loader->frame->data,
				size) != unpacked)
		return damaged(loader, "a block does not match its checksum");
	return spend(loader, unpacked) ?: (int)head[0];
}

static int take_block(struct loader *loader, int kind)
{
	struct mt_cursor data =
		mt_cursor(loader->block->data ?: (__u8 *)"", loader->block->len, false);
	int err = 0;

	if (kind == MT_BLOCK_ROWS && loader->skips_rows)
		return 0;
	if ((kind == MT_BLOCK_PROFILE) != !loader->profile ||
	    (kind == MT_BLOCK_ROWS) != !!loader->tally)
		return damaged(loader, "its blocks are out of order");
	if (kind == MT_BLOCK_PROFILE)
		err = take_profile(loader, &data);
	else if (kind == MT_BLOCK_TALLY)
		err = take_spec(loader, &data);
	else if (kind == MT_BLOCK_ROWS)
		err = take_rows(loader, &data);
	else if (kind != MT_BLOCK_END)
		loader->profile->abridged = true;
	return err ?: data.overrun ? damaged(loader, "a block has impossible contents") : 0;
}

static int accept_cut(struct loader *loader)
{
	if (!loader->profile || !loader->profile->tallies->len)
		return mt_fail(
			MT_EXIT_FAILURE,
			"%s is cut off before the end of its first table; copy or save it again",
			loader->input->name);
	loader->profile->partial = true;
	mt_profile__note(loader->profile, "The saved profile is partial: %s.", MT_SAVED_CUT_OFF);
	return 0;
}

static int read_blocks(struct loader *loader)
{
	__u32 version = 0;
	ssize_t got =
		mt_input__read(loader->input, strlen(MT_SAVED_MAGIC), &version, sizeof(version));
	int kind, err;

	if (got < (ssize_t)sizeof(version))
		return got < 0 ? got : accept_cut(loader);
	if (version > MT_SAVED_VERSION)
		return mt_fail(MT_EXIT_FAILURE,
			       "%s is a profile of version %u, newer than this memtrace, which "
			       "reads version %d; upgrade it",
			       loader->input->name, version, MT_SAVED_VERSION);
	if (!version)
		return damaged(loader, "there is no version 0");
	loader->version = version;
	loader->offset = strlen(MT_SAVED_MAGIC) + sizeof(version);
	do {
		kind = read_block(loader);
		if (kind <= 0)
			return kind ?: accept_cut(loader);
		err = take_block(loader, kind);
	} while (!err && kind != MT_BLOCK_END);
	return err;
}

int mt_profile__load(struct mt_input *input, const struct mt_profile *like,
		     struct mt_profile **profile)
{
	g_autoptr(GPtrArray) texts =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ref_string_release);
	g_autoptr(GByteArray) frame = g_byte_array_new(), block = g_byte_array_new();
	struct loader loader = { input,		 like,		 .zstd = ZSTD_createDCtx(),
				 .frame = frame, .block = block, .texts = texts };
	int err = read_blocks(&loader);

	if (!err && loader.version == 1)
		err = mt_version1__migrate(loader.profile, input);
	if (!err)
		*profile = g_steal_pointer(&loader.profile);
	mt_profile__free(loader.profile);
	mt_tally__free(loader.tally);
	ZSTD_freeDCtx(loader.zstd);
	return err;
}
