// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "base/text.h"
#include "profile/merge.h"
#include "top/page.h"
#include "view/cpu_time.h"
#include "view/measures.h"
#include "view/wait_columns.h"

#define MAX_ROWS	   4096
#define SAMPLES_FOR_A_SIZE 20
#define MEASURES	   (MT_DIMS_CPU_TIME | MT_DIM(LEVEL) | MT_DIM(EVENT))
#define PROCESS		   (MT_DIM(OWNER) | MT_DIM(PID) | MT_DIM(COMM))
#define FUNCTION	   (PROCESS | MT_DIM(DSO) | MT_DIM(SYM))
#define SIZED_BY	   (FUNCTION & ~MT_DIM(COMM))

/* A tally for each depth, so that folding many lines leaves the containers exact. */
static const struct {
	const char *tally, *heading, *plural;
	__u64 dims;
} depths[MT_NR_DEPTHS] = {
	{ "top-containers", "container", "Containers", MT_DIM(OWNER) },
	{ "top-processes", "process", "Processes", PROCESS },
	{ "top-functions", "function", "Functions", FUNCTION },
	{ "top-lines", "source line", "Source lines", FUNCTION | MT_DIM(SRCLINE) },
};

static const struct mt_tally_spec sets_tally = { MT_FUNCTION_SETS, .needs = MT_HAS_ACTIVITY };

static const struct mt_wait_tallies wait_tallies =
	MT_WAIT_TALLIES("top", FUNCTION | MT_DIM(CALLER) | MT_DIM(OFFSET), PROCESS, 0);

static struct mt_tally_spec spec_of(enum mt_depth depth)
{
	return (struct mt_tally_spec){
		.name = depths[depth].tally,
		.dims = depths[depth].dims | MEASURES,
		.kept = MT_DIM(ACTIVITY) | (depth ? depths[depth - 1].dims : 0),
		.max_rows = MAX_ROWS,
	};
}

static const struct mt_tally *tally_of(const struct mt_profile *period, enum mt_depth depth)
{
	struct mt_tally_spec spec = spec_of(depth);

	return mt_profile__get(period, &spec);
}

/* To read the DWARF of a whole machine every second would cost more than all the rest. */
static bool wants_row(const struct mt_row *row, const void *context)
{
	const struct mt_trail *trail = context;

	return !(row->dims & MT_DIM(SRCLINE)) ||
	       (trail->depth > MT_DEPTH_PROCESSES &&
		mt_row__number(row, MT_DIM_PID) ==
			mt_row__number(trail->steps[MT_DEPTH_PROCESSES]->rows->pdata[0],
				       MT_DIM_PID));
}

void mt_top_page__drop_lines(GPtrArray *periods)
{
	struct mt_tally_spec spec = spec_of(MT_DEPTH_LINES);

	mt_for_each(struct mt_profile, period, periods)
		g_ptr_array_remove(period->tallies, mt_profile__observed(period, &spec));
}

void mt_top_page__history_needs(struct mt_needs *needs)
{
	struct mt_tally_spec spec = spec_of(MT_DEPTH_LINES);

	spec.kept = MT_DIM(ACTIVITY) | PROCESS;
	g_array_append_val(needs->tallies, spec);
}

void mt_top_page__needs(struct mt_needs *needs, const struct mt_trail *trail)
{
	needs->wants_row = wants_row;
	needs->context = trail;
	for (enum mt_depth depth = 0; depth < MT_NR_DEPTHS; depth++) {
		struct mt_tally_spec spec = spec_of(depth);

		g_array_append_val(needs->tallies, spec);
	}
	g_array_append_val(needs->tallies, sets_tally);
	mt_wait_tallies__need(&wait_tallies, needs->tallies);
}

static char *name_of(const struct mt_row *row, enum mt_depth depth)
{
	union mt_label pid = mt_row__label(row, MT_DIM_PID);
	const char *sym = mt_row__text(row, MT_DIM_SYM), *dso = mt_row__text(row, MT_DIM_DSO);
	const char *comm = mt_row__text(row, MT_DIM_COMM) ?: "(unknown)";

	switch (depth) {
	case MT_DEPTH_CONTAINERS:
		return g_strdup(mt_row__text(row, MT_DIM_OWNER) ?: "(unknown)");
	case MT_DEPTH_PROCESSES:
		return mt_label__known(pid) ? g_strdup_printf("%llu %s", pid.number, comm) :
					      g_strdup(comm);
	case MT_DEPTH_FUNCTIONS:
		if (!mt_label__known(mt_row__label(row, MT_DIM_DSO)))
			return g_strdup(sym ?: "(unknown)");
		return g_strdup_printf("%s in %s", sym ?: "(no symbol)", dso);
	default:
		return g_strdup(mt_row__text(row, MT_DIM_SRCLINE) ?: "(no line information)");
	}
}

static bool agrees(const struct mt_row *row, const struct mt_tally *step)
{
	const struct mt_row *chosen = step->rows->pdata[0];

	mt_for_each_dim(dim, chosen->dims & row->dims)
		if (mt_row__number(row, dim) != mt_row__number(chosen, dim))
			return false;
	return true;
}

void mt_trail__select(struct mt_trail *trail, const struct mt_row *row)
{
	union mt_label labels[MT_NR_DIMS];

	g_clear_pointer(&trail->steps[trail->depth], mt_tally__free);
	if (!row)
		return;
	mt_row__labels(row, labels);
	trail->steps[trail->depth] = mt_tally__new(&(struct mt_tally_spec){ .dims = row->dims });
	mt_tally__cell(trail->steps[trail->depth], labels);
}

bool mt_trail__is_selected(const struct mt_trail *trail, const struct mt_row *row)
{
	return trail->steps[trail->depth] && agrees(row, trail->steps[trail->depth]);
}

char *mt_trail__text(const struct mt_trail *trail)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (enum mt_depth depth = 0; depth < trail->depth; depth++) {
		g_autofree char *name = name_of(trail->steps[depth]->rows->pdata[0], depth);

		g_string_append_printf(text, "%s%s", depth ? " > " : "", name);
	}
	return mt_text__printable(text->str);
}

void mt_trail__clear(struct mt_trail *trail)
{
	for (enum mt_depth depth = 0; depth < MT_NR_DEPTHS; depth++)
		mt_tally__free(trail->steps[depth]);
}

static bool is_on_trail(const struct mt_trail *trail, const struct mt_row *row)
{
	return !trail->depth || agrees(row, trail->steps[trail->depth - 1]);
}

static unsigned int first_recent(const GPtrArray *periods, const struct mt_trail *trail)
{
	return periods->len - MIN(periods->len, trail->is_past ? 1 : MT_TOP_RECENT);
}

/* Gives page->recent that tally, of the rows on the trail; NULL if the source has none. */
static const struct mt_tally *add_recent(struct mt_top_page *page, const GPtrArray *periods,
					 const struct mt_trail *trail, struct mt_tally_spec spec)
{
	struct mt_tally *sum = NULL;
	union mt_label labels[MT_NR_DIMS];

	for (unsigned int i = first_recent(periods, trail); i < periods->len; i++) {
		const struct mt_tally *tally = mt_profile__observed(periods->pdata[i], &spec);

		if (!tally)
			continue;
		if (!sum) {
			sum = mt_tally__new(&tally->spec);
			g_ptr_array_add(page->recent->tallies, sum);
		}
		mt_for_each_row(row, tally) {
			if (!is_on_trail(trail, row))
				continue;
			mt_row__labels(row, labels);
			mt_cell__add(mt_tally__cell(sum, labels), &row->cell);
		}
	}
	return mt_profile__get(page->recent, &spec);
}

/* The counts of the recent periods, without any tally. */
static struct mt_profile *recent_stats(const GPtrArray *periods, const struct mt_trail *trail)
{
	const struct mt_profile *latest = periods->pdata[periods->len - 1];
	struct mt_profile *recent = mt_profile__new_like(latest);

	recent->duration_s = recent->overhead = 0;
	recent->cpus_covered = latest->cpus_covered;
	recent->cpus_online = latest->cpus_online;
	for (unsigned int i = first_recent(periods, trail); i < periods->len; i++)
		mt_profile__merge(recent, periods->pdata[i]);
	return recent;
}

/* Maps each group to its cost a second, period by period. The time before the first is NAN. */
static GHashTable *histories_of(const struct mt_ranking *ranking, const GPtrArray *periods,
				const struct mt_trail *trail)
{
	GHashTable *histories = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	unsigned int at = MT_TOP_PERIODS - periods->len;

	mt_for_each_row(group, ranking->groups) {
		struct mt_segment *history = g_new0(struct mt_segment, MT_TOP_PERIODS);

		for (unsigned int i = 0; i < at; i++)
			history[i].amount = NAN;
		g_hash_table_insert(histories, group, history);
	}
	mt_for_each(struct mt_profile, period, periods) {
		const struct mt_tally *tally = tally_of(period, trail->depth);

		mt_for_each_row(row, tally) {
			struct mt_segment *history = g_hash_table_lookup(
				histories, mt_tally__find(ranking->groups, row));

			if (history)
				history[at].amount +=
					mt_ranking__row_cost(ranking, row) / period->duration_s;
		}
		at++;
	}
	return histories;
}

/* An interval holds few addresses, and a lower bound that even L1 would hold says nothing. */
static struct mt_size size_of(const struct mt_top_page *page, const struct mt_sizes *sizes,
			      const struct mt_group *group, const struct mt_cpu_time *time)
{
	struct mt_size size = {};

	if (sizes && time->memory_samples >= SAMPLES_FOR_A_SIZE)
		size = mt_sizes__find(sizes, group->key, time->memory_samples);
	if ((size.sizing & MT_SIZING_LOWER_BOUND) &&
	    size.bytes <= mt_caches__of(page->recent).bytes[MT_FITS_L1])
		return (struct mt_size){};
	return size;
}

static void put_time(const struct mt_top_page *page, const struct mt_sizes *sizes,
		     const struct mt_waits *waits, const struct mt_group *group)
{
	const struct mt_wait *wait = mt_waits__find(waits, group->key);
	struct mt_cpu_time time = {};
	double loads = group->sums.ops[MT_OP_LOAD].events, decoded, kernel;

	mt_for_each(struct mt_row, row, group->rows)
		mt_cpu_time__add(&time, row);
	decoded = mt_cpu_time__decoded(&time);
	kernel = time.activities[MT_ACTIVITY_KERNEL];
	mt_put_share(page->table, NULL, "share",
		     mt_breakdown__is_undecoded(&group->sums) ? NAN : group->share);
	mt_put_share(page->table, NULL, "CPU", time.all / MT_NS_PER_S / page->recent->duration_s);
	if (waits) {
		mt_put_share(page->table, NULL, "waits", wait->wait_share);
		mt_put_real(page->table, NULL, "ns", round(wait->latency_ns));
		mt_put_text(page->table, NULL, "pattern", mt_pattern_names[wait->pattern]);
	} else {
		mt_put_share(page->table, NULL, "memory", mt_cpu_time__share(&time, time.memory));
	}
	mt_put_size(page->table, "set size", size_of(page, sizes, group, &time));
	mt_put_segments(
		page->table, NULL, "its time", MT_TYPE_MIX,
		(struct mt_segment[]){ { "load", loads / time.all },
				       { "store", (time.memory - loads) / time.all },
				       { "compute", (decoded - time.memory) / time.all },
				       { "kernel", kernel / time.all },
				       { "unknown", (time.all - decoded - kernel) / time.all } },
		5);
}

static void put_faults(const struct mt_top_page *page, const struct mt_group *group)
{
	double all = group->key->cell.events, major = 0;

	mt_for_each(struct mt_row, row, group->rows)
		if (g_str_has_prefix(mt_row__text(row, MT_DIM_EVENT) ?: "", "major"))
			major += row->cell.events;
	mt_put_share(page->table, NULL, "share", group->share);
	mt_put_real(page->table, NULL, "faults/s", all / page->recent->duration_s);
	mt_put_real(page->table, NULL, "major/s", major / page->recent->duration_s);
	mt_put_segments(
		page->table, NULL, "kind", MT_TYPE_MIX,
		(struct mt_segment[]){ { "minor", 1 - major / all }, { "major", major / all } }, 2);
}

static double from_dram(const struct mt_op_sums *sums)
{
	return sums->level_events[MT_LEVEL_DRAM] + sums->level_events[MT_LEVEL_REMOTE_DRAM];
}

static void put_levels(const struct mt_top_page *page, const struct mt_group *group)
{
	const struct mt_ranking *ranking = page->ranking;
	const struct mt_op_sums *own = &group->sums.ops[ranking->lead_op];
	/* Some sources tell only that a cache was missed. */
	bool tells_dram = from_dram(&ranking->whole.ops[ranking->lead_op]) &&
			  own->level_events[MT_LEVEL_UNKNOWN] < own->events;

	mt_put_share(page->table, NULL, "share", group->share);
	mt_put_count(page->table, NULL, "samples", own->samples);
	mt_put_real(page->table, NULL, "latency", mt_cell__mean_latency(&group->lead));
	mt_put_share(page->table, NULL, "DRAM",
		     tells_dram ? mt_share(from_dram(own), own->events) : NAN);
	mt_put_levels(page->table, true, ranking, own);
}

static const char *title_of(const struct mt_top_page *page, enum mt_depth depth)
{
	const struct mt_ranking *ranking = page->ranking;
	const struct mt_op_sums *all = &ranking->whole.ops[ranking->lead_op];
	bool sampled = page->recent->info.unit == MT_UNIT_FAULTS && all->events != all->samples;

	return mt_report__printf(page->report, "%s by share of %s%s", depths[depth].plural,
				 mt_measures__cost(page->report, ranking),
				 ranking->by_time ? ", cache hits included" :
				 sampled	  ? ", estimated from samples" :
						    "");
}

static void fill_table(struct mt_top_page *page, const GPtrArray *periods,
		       const struct mt_trail *trail, const struct mt_sizes *sizes,
		       const struct mt_waits *waits)
{
	const struct mt_ranking *ranking = page->ranking;
	g_autoptr(GHashTable) histories = histories_of(ranking, periods, trail);

	mt_for_each_group(group, ranking, NULL) {
		g_autofree char *name = name_of(group.key, trail->depth);

		mt_table__add_row(page->table);
		mt_put_text(page->table, NULL, depths[trail->depth].heading, name);
		if (ranking->by_time)
			put_time(page, sizes, waits, &group);
		else if (page->recent->info.unit == MT_UNIT_FAULTS)
			put_faults(page, &group);
		else
			put_levels(page, &group);
		mt_put_segments(page->table, NULL, "history", MT_TYPE_HISTOGRAM,
				g_hash_table_lookup(histories, group.key), MT_TOP_PERIODS);
	}
}

/* A history has no waits by process, but has them by container. */
static struct mt_waits *recent_waits(struct mt_top_page *page, const GPtrArray *periods,
				     const struct mt_trail *trail)
{
	const struct mt_wait_tallies *const choices[] = { &wait_tallies, &mt_code_waits };

	for (size_t i = 0; i < G_N_ELEMENTS(choices); i++)
		if (!(depths[trail->depth].dims & ~choices[i]->ticks.dims) &&
		    add_recent(page, periods, trail, choices[i]->ticks) &&
		    add_recent(page, periods, trail, choices[i]->probes))
			return mt_waits__new(page->recent, choices[i], depths[trail->depth].dims);
	return NULL;
}

struct mt_top_page *mt_top_page__new(const GPtrArray *all_periods, const struct mt_trail *trail)
{
	g_autoptr(GPtrArray) periods = g_ptr_array_new();
	__u64 dims = depths[trail->depth].dims;
	g_autoptr(MtSizes) sizes = NULL;
	g_autoptr(MtWaits) waits = NULL;
	struct mt_top_page *page;

	mt_for_each(struct mt_profile, period, all_periods)
		if (tally_of(period, trail->depth))
			g_ptr_array_add(periods, period);
	if (!periods->len)
		return NULL;
	page = g_new0(struct mt_top_page, 1);
	page->recent = recent_stats(periods, trail);
	page->ranking = mt_ranking__new(
		page->recent, add_recent(page, periods, trail, spec_of(trail->depth))->rows, dims,
		0);
	if (trail->depth < MT_DEPTH_LINES && add_recent(page, periods, trail, sets_tally))
		sizes = mt_sizes__new(page->recent, &sets_tally, dims & SIZED_BY);
	if (trail->depth < MT_DEPTH_LINES)
		waits = recent_waits(page, periods, trail);
	page->report = mt_report__new(page->recent, "top");
	page->table = mt_report__table(page->report, "rows", title_of(page, trail->depth));
	fill_table(page, periods, trail, sizes, waits);
	return page;
}

void mt_top_page__free(struct mt_top_page *page)
{
	if (!page)
		return;
	mt_report__free(page->report);
	mt_ranking__free(page->ranking);
	mt_profile__free(page->recent);
	g_free(page);
}
