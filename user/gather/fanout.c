// SPDX-License-Identifier: GPL-2.0
/*
 * --save has two dozen tallies. Most tell only a few thousand rows apart even together, so a cell
 * is added to one buffer with the dimensions of them all, whose rows reach the drafts in batches.
 */
#include <string.h>
#include "account.h"
#include "base/memory.h"
#include "gather/fanout.h"

#define HELD_SLOTS	  128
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

struct waiting_cell {
	struct mt_key key;
	struct mt_sums sums;
	union mt_label labels[MT_NR_DIMS];
};

struct mt_fanout {
	struct buffer buffers[NR_GROUPS];
	GPtrArray *unbuffered, *gauges;

	/* Cells wait for a batch. Their texts were only lent, so it holds references meanwhile. */
	struct waiting_cell batch[MT_BATCH];
	unsigned int nr_waiting;
	size_t labels_size; /* up to the last that is needed */
	__u64 text_dims;
	GPtrArray *texts;
	const char *held[HELD_SLOTS]; /* some of texts, by their hash */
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
	fanout->texts = g_ptr_array_new_with_free_func((GDestroyNotify)g_ref_string_release);
	for (int group = 0; group < NR_GROUPS; group++)
		fanout->buffers[group].drafts = g_ptr_array_new();
	mt_for_each(struct mt_draft, draft, drafts) {
		const struct mt_tally_spec *spec = mt_draft__spec(draft);
		__u64 dims = spec->dims | spec->required |
			     (spec->addresses.max ? MT_DIM_BIT(spec->addresses.dim) : 0);
		enum group group = dims & MT_DIMS_CODE ? GROUP_CODE : GROUP_REST;

		if (!!(dims & MT_DIM(OBSERVATION)) != observations)
			continue;
		fanout->labels_size =
			MAX(fanout->labels_size, g_bit_storage(dims) * sizeof(union mt_label));
		fanout->text_dims |= mt_draft__tally(draft)->text_dims;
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
	g_ptr_array_unref(fanout->texts);
	g_free(fanout);
}

static void drain(struct buffer *buffer)
{
	mt_for_each(struct mt_draft, draft, buffer->drafts)
		mt_tally__add_required(mt_draft__tally(draft), buffer->tally);
	mt_tally__empty(buffer->tally);
}

/* @draft is that of @tally, or NULL for a buffer. */
static void add_batch(const struct mt_fanout *fanout, struct mt_tally *tally,
		      struct mt_draft *draft)
{
	bool has_sketch = tally->spec.addresses.max;
	const struct waiting_cell *taken[MT_BATCH];
	const union mt_label *labels[MT_BATCH];
	struct mt_cell *cells[MT_BATCH];
	unsigned int count = 0;

	for (unsigned int i = 0; i < fanout->nr_waiting; i++) {
		taken[count] = &fanout->batch[i];
		labels[count] = fanout->batch[i].labels;
		count += mt_tally__takes(tally, labels[count]);
	}
	for (unsigned int done = 0, got; done < count; done += got) {
		const struct waiting_cell **cell = taken + done;

		got = mt_tally__cells(tally, labels + done, count - done, cells);
		g_assert(got <= count - done);
		for (unsigned int i = 0; i < got; i++)
			mt_cell__prefetch_bucket(cells[i], cell[i]->key.latency_bucket);
		for (unsigned int i = 0; i < got; i++) {
			/* A sketch's row needs no histogram, which would outweigh its few samples.
			 */
			mt_cell__add_sums(cells[i], &cell[i]->sums,
					  has_sketch ? 0 : cell[i]->key.latency_bucket);
			if (has_sketch)
				mt_draft__add_addresses(draft, cells[i], &cell[i]->key,
							&cell[i]->sums, cell[i]->labels);
		}
	}
}

static void end_batch(struct mt_fanout *fanout)
{
	unsigned int most = mt_memory__is_bound() ? MAX_BOUND_ROWS : MAX_BUFFERED_ROWS;

	mt_for_each(struct mt_draft, draft, fanout->unbuffered)
		add_batch(fanout, mt_draft__tally(draft), draft);
	for (struct buffer *buffer = fanout->buffers; buffer < fanout->buffers + NR_GROUPS;
	     buffer++) {
		if (!buffer->tally)
			continue;
		add_batch(fanout, buffer->tally, NULL);
		if (buffer->tally->rows->len >= most)
			drain(buffer);
	}
	fanout->nr_waiting = 0;
	g_ptr_array_set_size(fanout->texts, 0);
	memset(fanout->held, 0, sizeof(fanout->held));
}

void mt_fanout__drain(struct mt_fanout *fanout)
{
	if (fanout->nr_waiting)
		end_batch(fanout);
	for (struct buffer *buffer = fanout->buffers; buffer < fanout->buffers + NR_GROUPS;
	     buffer++)
		if (buffer->tally && buffer->tally->rows->len)
			drain(buffer);
}

static void hold_texts(struct mt_fanout *fanout, const union mt_label *labels)
{
	mt_for_each_dim(dim, fanout->text_dims) {
		const char **held = &fanout->held[mt_mix(0, labels[dim].number) % HELD_SLOTS];

		if (!mt_label__known(labels[dim]) || *held == labels[dim].text)
			continue;
		*held = labels[dim].text;
		g_ptr_array_add(fanout->texts, mt_label__ref(labels[dim]).text);
	}
}

void mt_fanout__add(struct mt_fanout *fanout, const struct mt_key *key, const struct mt_sums *sums,
		    const union mt_label *labels)
{
	struct waiting_cell *cell;

	mt_for_each(struct mt_draft, draft, fanout->gauges)
		if (mt_tally__takes(mt_draft__tally(draft), labels))
			mt_draft__read_gauge(draft, key, labels);
	hold_texts(fanout, labels);
	cell = &fanout->batch[fanout->nr_waiting++];
	cell->key = *key;
	cell->sums = *sums;
	memcpy(cell->labels, labels, fanout->labels_size);
	if (fanout->nr_waiting == MT_BATCH)
		end_batch(fanout);
}
