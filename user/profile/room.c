// SPDX-License-Identifier: GPL-2.0
#include "base/memory.h"
#include "profile/room.h"

/* What the allocator adds to a block; and the two tables of a tally to a row. */
#define BLOCK_BYTES 16
#define INDEX_BYTES 60
/* The most that a cell adds to a tally, on average over all of them. */
#define CELL_BYTES	  320
#define LEAST_SPARE_BYTES (256 << 10)
#define LOOKED_AT_ROWS	  128
/* Folding one that is smaller gains little. */
#define SMALL_BYTES (32 << 10)

/* A tally of only these has few rows a cgroup, and the totals rest on them. */
#define COARSE_DIMS (MT_DIMS_CGROUP | MT_DIMS_ACCESS | MT_DIM(EVENT) | MT_DIM(ACTIVITY))

struct size {
	size_t bytes;
	unsigned int addresses;
};

static size_t bytes_of_row(const struct mt_row *row)
{
	const struct mt_cell *cell = &row->cell;
	size_t bytes = sizeof(*row) + __builtin_popcountll(row->dims) * sizeof(union mt_label) +
		       BLOCK_BYTES + INDEX_BYTES;

	if (cell->latency)
		bytes += BLOCK_BYTES + cell->latency->count * sizeof(struct mt_bucket);
	if (cell->readings)
		bytes += BLOCK_BYTES + sizeof(*cell->readings);
	/* An array has up to twice the room that it uses. */
	if (cell->addresses)
		bytes += 6 * BLOCK_BYTES +
			 mt_sketch__count(cell->addresses) * sizeof(struct mt_addr_sample) * 3 / 2;
	return bytes;
}

/* Rows differ little, but for their sketches. */
static struct size size_of(const struct mt_tally *tally)
{
	unsigned int step = tally->spec.addresses.max ? 1 : tally->rows->len / LOOKED_AT_ROWS + 1;
	struct size size = {};

	for (unsigned int i = 0; i < tally->rows->len; i += step) {
		const struct mt_row *row = tally->rows->pdata[i];

		size.bytes += step * bytes_of_row(row);
		size.addresses += mt_sketch__count(row->cell.addresses);
	}
	return size;
}

static struct size halve(struct mt_tally *tally, struct size before)
{
	unsigned int rows = tally->rows->len;
	bool is_addresses = before.addresses * sizeof(struct mt_addr_sample) > before.bytes / 3;
	struct size after;

	if (is_addresses)
		mt_tally__shrink(tally, rows, before.addresses / 2);
	else
		mt_tally__shrink(tally, rows * 2 / 3, G_MAXUINT);
	after = size_of(tally);
	mt_memory__give_up(MT_SHARE_ROWS, rows - MIN(rows, tally->rows->len));
	mt_memory__give_up(MT_SHARE_ADDRESSES, before.addresses - after.addresses);
	return after;
}

/* The next to be halved, or -1. */
static int choose(const GPtrArray *tallies, const struct size *sizes, unsigned int nr_extra)
{
	size_t most = 0;
	int chosen = -1;

	for (unsigned int i = 0; i < tallies->len; i++) {
		const struct mt_tally *tally = tallies->pdata[i];
		size_t weight = !(tally->spec.dims & ~COARSE_DIMS) ? 1 : i < nr_extra ? 64 : 16;

		if (sizes[i].bytes > SMALL_BYTES && sizes[i].bytes * weight > most) {
			most = sizes[i].bytes * weight;
			chosen = i;
		}
	}
	return chosen;
}

/* A report takes about as much again as its tallies. */
static size_t room_for(size_t bytes, ssize_t left)
{
	ssize_t room = ((ssize_t)bytes + left) / (mt_memory__has_reports() ? 2 : 1);

	return MAX(room, MT_TALLIES_BYTES);
}

bool mt_room__is_due(struct mt_room *room, unsigned int tallies)
{
	room->spare_bytes -= MIN(room->spare_bytes, (size_t)tallies * CELL_BYTES);
	return !room->spare_bytes && mt_memory__is_bound();
}

void mt_room__fit(struct mt_room *room, GPtrArray *tallies, unsigned int nr_extra)
{
	g_autofree struct size *sizes = g_new(struct size, tallies->len);
	size_t bytes = 0, most;
	int chosen;

	if (!mt_memory__is_bound())
		return;
	for (unsigned int i = 0; i < tallies->len; i++) {
		sizes[i] = size_of(tallies->pdata[i]);
		bytes += sizes[i].bytes;
	}
	most = room_for(bytes, mt_memory__left());
	if (bytes > most / 8 * 7)
		most = room_for(bytes, mt_memory__left_with_holes());
	for (size_t goal = bytes > most / 8 * 7 ? most / 8 * 5 : bytes;
	     bytes > goal && (chosen = choose(tallies, sizes, nr_extra)) >= 0;) {
		struct size after = halve(tallies->pdata[chosen], sizes[chosen]);

		bytes += after.bytes - sizes[chosen].bytes;
		sizes[chosen] = after.bytes < sizes[chosen].bytes ? after : (struct size){};
	}
	room->spare_bytes = MAX(most - MIN(most, bytes), LEAST_SPARE_BYTES);
}
