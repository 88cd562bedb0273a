// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "profile/region.h"
#include "profile/pages.h"
#include "view/heat/map.h"
#include "view/rank.h"
#include "view/rows.h"

#define BANDS 16
#define STEPS 48
/* The bands are as narrow as lets them hold this much. */
#define COVERED 0.97
/* A process with less of all the samples gets no map. */
#define MINOR_SHARE 0.05
/* Bands further apart than this are unrelated, and nothing is said of what lies between. */
#define NEAR_BANDS 64

struct clock {
	__u64 first_ms, span_ms;
	unsigned int steps;
};

struct band {
	__u64 start;
	unsigned int first, end; /* its rows */
	double events;
};

struct map {
	struct mt_report *report;
	struct clock clock;
	GPtrArray *rows; /* of one process, by address */
	double events;
	__u64 band_bytes;
	GArray *bands; /* those that are shown, by address */
};

static struct clock clock_of(const GPtrArray *rows)
{
	__u64 first = MT_UNKNOWN, last = 0;

	mt_for_each(struct mt_row, row, rows) {
		first = MIN(first, mt_row__number(row, MT_DIM_MOMENT));
		last = MAX(last, mt_row__number(row, MT_DIM_MOMENT));
	}
	return (struct clock){ first, last - first + 1, MIN(last - first + 1, STEPS) };
}

static int hottest_first(const void *a, const void *b)
{
	const struct band *one = a, *other = b;

	return (one->events < other->events) - (one->events > other->events);
}

static int by_start(const void *a, const void *b)
{
	const struct band *one = a, *other = b;

	return (one->start > other->start) - (one->start < other->start);
}

/* Keeps the hottest bands of the map's size, and returns their events. */
static double cut_into_bands(struct map *map)
{
	struct band *band = NULL;
	double events = 0;

	g_array_set_size(map->bands, 0);
	for (unsigned int i = 0; i < map->rows->len; i++) {
		const struct mt_row *row = map->rows->pdata[i];
		struct band next = { mt_row__number(row, MT_DIM_PAGE) & -map->band_bytes, i };

		if (!band || band->start != next.start)
			band = &g_array_index(g_array_append_val(map->bands, next), struct band,
					      map->bands->len - 1);
		band->end = i + 1;
		band->events += row->cell.events;
	}
	g_array_sort(map->bands, hottest_first);
	g_array_set_size(map->bands, MIN(map->bands->len, BANDS));
	g_array_sort(map->bands, by_start);
	for (unsigned int i = 0; i < map->bands->len; i++)
		events += g_array_index(map->bands, struct band, i).events;
	return events;
}

static const char *time_heading(const struct map *map)
{
	return mt_report__printf(map->report, "time, 0 to %.3g s", map->clock.span_ms / 1000.0);
}

static void add_series(const struct map *map, struct mt_table *table, const struct band *band)
{
	const struct clock *clock = &map->clock;
	double step_ms = (double)clock->span_ms / clock->steps;
	struct mt_segment steps[STEPS];

	for (unsigned int i = 0; i < clock->steps; i++)
		steps[i] = (struct mt_segment){
			mt_report__printf(map->report, "%.3f s", i * step_ms / 1000), NAN
		};
	for (unsigned int i = band->first; i < band->end; i++) {
		const struct mt_row *row = map->rows->pdata[i];
		double step = (mt_row__number(row, MT_DIM_MOMENT) - clock->first_ms) / step_ms;
		double *amount = &steps[(int)MIN(step, clock->steps - 1)].amount;

		*amount = fmax(*amount, 0) + mt_share(row->cell.events, map->events);
	}
	mt_put_segments(table, "over_time", time_heading(map), MT_TYPE_SERIES, steps, clock->steps);
}

static const char *region_of(const struct map *map, const struct band *band)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();

	for (unsigned int i = band->first; i < band->end; i++)
		g_ptr_array_add(rows, map->rows->pdata[i]);
	return mt_label__text(MT_DIM_MAPPING, mt_rows__commonest(rows, MT_DIM_MAPPING));
}

/* A gap is shown if no sample fell in it; else it is part of "elsewhere". */
static void add_gap(const struct map *map, struct mt_table *table, const struct band *before,
		    const struct band *after)
{
	__u64 start = before->start + map->band_bytes, bytes = after->start - start;

	if (!bytes || bytes / NEAR_BANDS > map->band_bytes || before->end != after->first)
		return;
	mt_table__add_row(table);
	mt_put_address(table, "address", "address", start);
	mt_put_text_as(table, "over_time", time_heading(map), MT_TYPE_SERIES,
		       mt_report__printf(map->report, "%s not seen",
					 mt_report__bytes(map->report, bytes)));
}

static void add_bands(const struct map *map, struct mt_table *table, double covered)
{
	table->series_type = MT_TYPE_SHARE;
	table->series_unit = "of the process's samples";
	for (unsigned int i = 0; i < map->bands->len; i++) {
		const struct band *band = &g_array_index(map->bands, struct band, i);
		const char *region = region_of(map, band);

		if (i && table->title)
			add_gap(map, table, band - 1, band);
		mt_table__add_row(table);
		mt_put_address(table, "address", "address", band->start);
		mt_put_text(table, "region", "mapping",
			    table->title ? mt_region__short_name(region) : region);
		mt_put_share(table, "share", "share", mt_share(band->events, map->events));
		add_series(map, table, band);
	}
	if (covered >= map->events)
		return;
	mt_table__add_row(table);
	mt_put_text_as(table, "address", "address", MT_TYPE_ADDRESS, "(other)");
	mt_put_share(table, "share", "share", 1 - covered / map->events);
}

static void add_map(struct map *map, const struct mt_row *process, struct mt_table *index)
{
	const char *comm = mt_label__text(MT_DIM_COMM, mt_rows__commonest(map->rows, MT_DIM_COMM));
	double covered;

	mt_rows__sort_by(map->rows, MT_DIM_PAGE);
	map->events = process->cell.events;
	for (map->band_bytes = MT_HOT_PAGE_BYTES;
	     (covered = cut_into_bands(map)) < COVERED * map->events &&
	     map->band_bytes < 1ULL << 62;)
		map->band_bytes *= 2;

	mt_table__add_row(index);
	mt_put_label(index, NULL, process, MT_DIM_PID);
	mt_put_text(index, "comm", NULL, comm);
	mt_put_bytes(index, "band_bytes", NULL, map->band_bytes);
	add_bands(map, mt_put_table(index, "bands", NULL), covered);
	add_bands(map,
		  mt_report__table(map->report, NULL,
				   mt_report__printf(
					   map->report,
					   "Heat of %s (pid %lld), %s a row: stronger is "
					   "hotter, and blank is not seen",
					   comm ?: "a process", mt_row__number(process, MT_DIM_PID),
					   mt_report__bytes(map->report, map->band_bytes))),
		  covered);
}

static double events_of(const struct mt_row *row, const void *context)
{
	return row->cell.events;
}

void mt_heat_map__add(struct mt_report *report, const GPtrArray *samples, unsigned int processes)
{
	g_autoptr(MtTally) pids = mt_rows__group(samples, MT_DIM(PID));
	g_autoptr(GHashTable) members = mt_rows__members(samples, pids);
	g_autoptr(GArray) bands = g_array_new(FALSE, FALSE, sizeof(struct band));
	struct mt_table *index = mt_report__table(report, "maps", NULL);
	struct map map = { report, clock_of(samples), .bands = bands };
	double events = 0;

	mt_tally__sort(pids, events_of, NULL);
	mt_for_each_row(process, pids)
		events += process->cell.events;
	mt_for_each_row(process, pids) {
		if (mt_table__rows(index) == processes ||
		    (mt_table__rows(index) && process->cell.events < MINOR_SHARE * events))
			break;
		map.rows = g_hash_table_lookup(members, process);
		add_map(&map, process, index);
	}
}
