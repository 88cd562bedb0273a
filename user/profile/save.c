// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <zstd.h>
#include "base/error.h"
#include "profile/saved.h"

#define ROWS_BLOCK_SIZE (256 << 10)

struct writer {
	GByteArray *file, *block;
	ZSTD_CCtx *zstd;
	bool too_large;
};

static void put_u32(GByteArray *bytes, __u32 value)
{
	g_byte_array_append(bytes, (const __u8 *)&value, sizeof(value));
}

static void put_u64(GByteArray *bytes, __u64 value)
{
	g_byte_array_append(bytes, (const __u8 *)&value, sizeof(value));
}

static void put_real(GByteArray *bytes, double value)
{
	g_byte_array_append(bytes, (const __u8 *)&value, sizeof(value));
}

static void put_text(GByteArray *bytes, const char *text)
{
	put_u32(bytes, strlen(text));
	g_byte_array_append(bytes, (const __u8 *)text, strlen(text));
}

static void end_block(struct writer *writer, enum mt_block kind)
{
	size_t size = ZSTD_compressBound(writer->block->len);
	g_autofree __u8 *frame = g_malloc(size);

	size = ZSTD_compress2(writer->zstd, frame, size, writer->block->data, writer->block->len);
	if (ZSTD_isError(size) || MAX(size, writer->block->len) > MT_SAVED_BLOCK_MAX) {
		writer->too_large = true;
		size = 0;
	}
	put_u32(writer->file, kind);
	put_u32(writer->file, size);
	g_byte_array_append(writer->file, frame, size);
	g_byte_array_set_size(writer->block, 0);
}

static void put_event(GByteArray *bytes, const struct mt_profile_event *event)
{
	put_text(bytes, event->meaning.name);
	put_text(bytes, event->meaning.core_type);
	put_text(bytes, mt_source_names[event->meaning.source]);
	put_text(bytes, mt_op_names[event->meaning.op]);
	put_text(bytes, mt_level_names[event->meaning.level]);
	put_u32(bytes, event->meaning.ldlat);
	put_u32(bytes, event->meaning.traits);
	put_real(bytes, event->running_share);
}

/* The names of the bits that are set. */
static void put_set(GByteArray *bytes, const char *const *names, unsigned int set)
{
	put_u32(bytes, __builtin_popcount(set));
	mt_for_each_dim(bit, set)
		put_text(bytes, names[bit]);
}

static void put_origin(GByteArray *bytes, const struct mt_origin *origin)
{
	put_u64(bytes, origin->run);
	put_u64(bytes, origin->first_period);
	put_u64(bytes, origin->last_period);
	put_u64(bytes, origin->start_ns);
	put_u64(bytes, origin->end_ns);
	put_text(bytes, origin->host ?: "");
	put_text(bytes, origin->command ?: "");
}

static void put_profile(GByteArray *bytes, const struct mt_profile *profile)
{
	char *facts = json_dumps(profile->facts, JSON_COMPACT | JSON_SORT_KEYS);

	put_text(bytes, mt_source_names[profile->info.id]);
	put_real(bytes, profile->duration_s);
	put_real(bytes, profile->overhead);
	put_u64(bytes, profile->cpus_covered);
	put_u64(bytes, profile->cpus_online);
	put_u32(bytes, profile->partial);
	put_u32(bytes, MT_NR_COUNTS);
	for (int count = 0; count < MT_NR_COUNTS; count++) {
		put_text(bytes, mt_count_names[count]);
		put_u64(bytes, profile->counts[count]);
	}
	put_u32(bytes, profile->events->len);
	for (unsigned int i = 0; i < profile->events->len; i++)
		put_event(bytes, mt_profile__event_at(profile, i));
	put_u32(bytes, profile->notes->len);
	mt_for_each(char, note, profile->notes)
		put_text(bytes, note);
	put_text(bytes, facts ?: "{}");
	free(facts);
	put_text(bytes, mt_unit_names[profile->info.unit]);
	put_set(bytes, mt_ability_names, profile->info.has);
	put_set(bytes, mt_op_names, profile->info.ops);
	put_u32(bytes, profile->line_size);
	put_u32(bytes, profile->origins->len);
	for (unsigned int i = 0; i < profile->origins->len; i++)
		put_origin(bytes, &g_array_index(profile->origins, struct mt_origin, i));
	put_real(bytes, profile->start_and_report_cpu_s);
	put_real(bytes, profile->command_cpu_s);
}

static bool is_written_as_text(enum mt_dim dim)
{
	return mt_dims[dim].kind == MT_KIND_TEXT || mt_dims[dim].kind == MT_KIND_TERM;
}

static __u32 contents_of(const struct mt_tally *tally)
{
	__u32 contents = tally->holds_estimates ? MT_SAVED_ESTIMATES : 0;

	mt_for_each_row(row, tally)
		contents |= (row->cell.addresses ? MT_SAVED_ADDRESSES : 0) |
			    (row->cell.readings ? MT_SAVED_READINGS : 0);
	return contents;
}

static void put_spec(GByteArray *bytes, const struct mt_tally *tally, __u32 contents)
{
	const struct mt_tally_spec *spec = &tally->spec;

	put_text(bytes, spec->name ?: "");
	put_u32(bytes, spec->max_rows);
	put_u32(bytes, tally->rows->len);
	put_u32(bytes, __builtin_popcountll(spec->dims | spec->required));
	mt_for_each_dim(dim, spec->dims | spec->required) {
		put_text(bytes, mt_dims[dim].name);
		put_u32(bytes, is_written_as_text(dim));
		put_u32(bytes, (spec->dims & MT_DIM_BIT(dim) ? MT_SAVED_LABEL : 0) |
				       (spec->kept & MT_DIM_BIT(dim) ? MT_SAVED_KEPT : 0) |
				       (spec->required & MT_DIM_BIT(dim) ? MT_SAVED_REQUIRED : 0));
	}
	put_u32(bytes, contents);
	put_u32(bytes, spec->addresses.max);
	put_u32(bytes, spec->addresses.max_a_row);
}

static void put_label(GByteArray *bytes, enum mt_dim dim, union mt_label label)
{
	if (!is_written_as_text(dim))
		put_u64(bytes, label.number);
	else if (mt_label__known(label))
		put_text(bytes, mt_label__text(dim, label));
	else
		put_u32(bytes, label.number == MT_OTHER ? MT_SAVED_OTHER : MT_SAVED_UNKNOWN);
}

static void put_cell(GByteArray *bytes, const struct mt_cell *cell)
{
	const struct mt_histogram *latency = cell->latency;

	put_u64(bytes, cell->samples);
	put_u64(bytes, cell->events);
	put_real(bytes, cell->period_squares);
	put_u64(bytes, cell->latency_samples);
	put_u64(bytes, cell->latency_sum);
	put_u32(bytes, latency ? latency->first : 0);
	put_u32(bytes, latency ? latency->count : 0);
	for (unsigned int i = 0; latency && i < latency->count; i++) {
		put_u64(bytes, latency->buckets[i].events);
		put_real(bytes, latency->buckets[i].cycles);
	}
}

static void put_sketch(GByteArray *bytes, const struct mt_sketch *sketch)
{
	put_u64(bytes, sketch ? sketch->threshold : MT_PRIORITIES);
	put_u32(bytes, mt_sketch__count(sketch));
	for (unsigned int i = 0; sketch && i < mt_sketch__count(sketch); i++) {
		const struct mt_addr_sample *sample = mt_sketch__at(sketch, i);

		put_u64(bytes, sample->address);
		put_u64(bytes, sample->label);
		put_u64(bytes, (__u64)sample->time_ms << 1 | sample->inferred);
		put_real(bytes, sample->cost);
		put_u32(bytes, sample->priority);
	}
}

static void put_readings(GByteArray *bytes, const struct mt_gauge_sums *readings)
{
	put_real(bytes, readings ? readings->sum : 0);
	put_real(bytes, readings ? readings->seconds : 0);
	put_real(bytes, readings ? readings->peak : 0);
}

static void write_tally(struct writer *writer, const struct mt_tally *tally)
{
	__u32 contents = contents_of(tally);

	put_spec(writer->block, tally, contents);
	end_block(writer, MT_BLOCK_TALLY);
	mt_for_each_row(row, tally) {
		mt_for_each_dim(dim, row->dims)
			put_label(writer->block, dim, mt_row__label(row, dim));
		put_cell(writer->block, &row->cell);
		if (contents & MT_SAVED_ADDRESSES)
			put_sketch(writer->block, row->cell.addresses);
		if (contents & MT_SAVED_READINGS)
			put_readings(writer->block, row->cell.readings);
		if (writer->block->len >= ROWS_BLOCK_SIZE)
			end_block(writer, MT_BLOCK_ROWS);
	}
	if (writer->block->len)
		end_block(writer, MT_BLOCK_ROWS);
}

int mt_profile__pack(const struct mt_profile *profile, GByteArray *file)
{
	g_autoptr(GByteArray) block = g_byte_array_new();
	struct writer writer = { file, block };

	writer.zstd = ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(writer.zstd, ZSTD_c_checksumFlag, 1);
	g_byte_array_set_size(file, 0);
	g_byte_array_append(file, (const __u8 *)MT_SAVED_MAGIC, strlen(MT_SAVED_MAGIC));
	put_u32(file, MT_SAVED_VERSION);
	put_profile(block, profile);
	end_block(&writer, MT_BLOCK_PROFILE);
	mt_for_each(struct mt_tally, tally, profile->tallies)
		write_tally(&writer, tally);
	end_block(&writer, MT_BLOCK_END);
	ZSTD_freeCCtx(writer.zstd);

	if (writer.too_large)
		return mt_fail(MT_EXIT_FAILURE,
			       "cannot save the profile: a part of it is over %d MiB",
			       MT_SAVED_BLOCK_MAX >> 20);
	return 0;
}

int mt_profile__save(const struct mt_profile *profile, const char *path)
{
	g_autoptr(GByteArray) file = g_byte_array_new();

	return mt_profile__pack(profile, file) ?:
						 mt_profile__write_file(path, file->data, file->len);
}
