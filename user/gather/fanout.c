// SPDX-License-Identifier: GPL-2.0
/*
 * --save has two dozen tallies. Most tell only a few thousand rows apart even together, so a cell
 * is added to one buffer with the dimensions of them all, whose rows reach the drafts in batches.
 */
#include "base/memory.h"
#include "gather/fanout.h"

#define MAX_BUFFERED_ROWS 4096
/* While memory is bound; samples come slowly then. */
#define MAX_BOUND_ROWS 512

/* With one of these, nearly every sample may have a row of its own. */
#define FINE_DIMS                                                                         \
	(MT_DIM(PAGE) | MT_DIM(PAGE_ID) | MT_DIM(LINE) | MT_DIM(LINE_ID) | MT_DIM(BYTE) | \
	 MT_DIM(STACK))

/* Code has a buffer apart from CPUs and threads, because together their rows would multiply. */
enum group {
	GROUP_CODE,
	GROUP_REST,
	NR_GROUPS,
};

struct buffer {
	struct mt_tally *tally; /* NULL unless several drafts share it */
	GPtrArray *drafts;
};

struct mt_fanout {
	struct buffer buffers[NR_GROUPS];
	GPtrArray *unbuffered, *gauges;
};

static void begin_buffer(struct mt_fanout *fanout, struct buffer *buffer, __u64 deferred)
{
	struct mt_tally_spec spec = {};

	if (buffer->drafts->len < 2) {
		g_ptr_array_extend(fanout->unbuffered, buffer->drafts, NULL, NULL);
		return;
	}
	mt_for_each(struct mt_draft, draft, buffer->drafts)
		spec.dims |= mt_draft__spec(draft)->dims | mt_draft__spec(draft)->required;
	buffer->tally = mt_tally__new(&spec);
	buffer->tally->text_dims &= ~deferred;
}

struct mt_fanout *mt_fanout__new(const GPtrArray *drafts, __u64 deferred, bool observations)
{
	struct mt_fanout *fanout = g_new0(struct mt_fanout, 1);

	fanout->unbuffered = g_ptr_array_new();
	fanout->gauges = g_ptr_array_new();
	for (int group = 0; group < NR_GROUPS; group++)
		fanout->buffers[group].drafts = g_ptr_array_new();
	mt_for_each(struct mt_draft, draft, drafts) {
		const struct mt_tally_spec *spec = mt_draft__spec(draft);
		__u64 dims = spec->dims | spec->required;
		enum group group = dims & MT_DIMS_CODE ? GROUP_CODE : GROUP_REST;

		if (!!(dims & MT_DIM(OBSERVATION)) != observations)
			continue;
		if (spec->gauge)
			g_ptr_array_add(fanout->gauges, draft);
		else if (spec->addresses.max || dims & FINE_DIMS)
			g_ptr_array_add(fanout->unbuffered, draft);
		else
			g_ptr_array_add(fanout->buffers[group].drafts, draft);
	}
	for (int group = 0; group < NR_GROUPS; group++)
		begin_buffer(fanout, &fanout->buffers[group], deferred);
	return fanout;
}

void mt_fanout__free(struct mt_fanout *fanout)
{
	for (int group = 0; group < NR_GROUPS; group++) {
		mt_tally__free(fanout->buffers[group].tally);
		g_ptr_array_unref(fanout->buffers[group].drafts);
	}
	g_ptr_array_unref(fanout->unbuffered);
	g_ptr_array_unref(fanout->gauges);
	g_free(fanout);
}

static bool takes(const struct mt_tally *tally, const union mt_label *labels)
{
	mt_for_each_dim(dim, tally->spec.required)
		if (labels[dim].number == MT_UNKNOWN)
			return false;
	return true;
}

static void drain(struct buffer *buffer)
{
	struct mt_tally *tallies[buffer->drafts->len];
	struct mt_cell *cells[buffer->drafts->len];
	union mt_label labels[MT_NR_DIMS];

	mt_for_each_row(row, buffer->tally) {
		unsigned int count = 0;

		mt_row__labels(row, labels);
		mt_for_each(struct mt_draft, draft, buffer->drafts) {
			tallies[count] = mt_draft__tally(draft);
			count += takes(tallies[count], labels);
		}
		mt_tallies__cells(tallies, count, labels, cells);
		for (unsigned int i = 0; i < count; i++)
			mt_cell__add(cells[i], &row->cell);
	}
	mt_tally__empty(buffer->tally);
}

void mt_fanout__drain(struct mt_fanout *fanout)
{
	for (struct buffer *buffer = fanout->buffers; buffer < fanout->buffers + NR_GROUPS;
	     buffer++)
		if (buffer->tally && buffer->tally->rows->len)
			drain(buffer);
}

static bool is_full(const struct buffer *buffer)
{
	unsigned int rows = buffer->tally->rows->len;

	return rows >= MAX_BOUND_ROWS && (rows >= MAX_BUFFERED_ROWS || mt_memory__is_bound());
}

void mt_fanout__add(struct mt_fanout *fanout, const struct mt_key *key, const struct mt_sums *sums,
		    const union mt_label *labels)
{
	unsigned int count = 0, most = fanout->unbuffered->len + NR_GROUPS;
	struct mt_tally *tallies[most];
	struct mt_draft *drafts[most];
	struct mt_cell *cells[most];

	mt_for_each(struct mt_draft, draft, fanout->gauges)
		if (takes(mt_draft__tally(draft), labels))
			mt_draft__read_gauge(draft, key, labels);
	mt_for_each(struct mt_draft, draft, fanout->unbuffered) {
		drafts[count] = draft;
		tallies[count] = mt_draft__tally(draft);
		count += takes(tallies[count], labels);
	}
	for (struct buffer *buffer = fanout->buffers; buffer < fanout->buffers + NR_GROUPS;
	     buffer++) {
		if (!buffer->tally)
			continue;
		if (is_full(buffer))
			drain(buffer);
		drafts[count] = NULL;
		tallies[count++] = buffer->tally;
	}
	mt_tallies__cells(tallies, count, labels, cells);
	for (unsigned int i = 0; i < count; i++) {
		bool has_sketch = tallies[i]->spec.addresses.max;

		/* A sketch's row needs no histogram, which would take more room than its few
		 * samples. */
		mt_cell__add_sums(cells[i], sums, has_sketch ? 0 : key->latency_bucket);
		if (has_sketch)
			mt_draft__add_addresses(drafts[i], cells[i], key, sums, labels);
	}
}
