// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "view/cpu_time.h"
#include "view/rank.h"

#define MIN_SAMPLES 20

void mt_cpu_time__add(struct mt_cpu_time *time, const struct mt_row *row)
{
	__u64 activity = mt_row__number(row, MT_DIM_ACTIVITY);
	double ns = row->cell.events;

	time->all += ns;
	time->samples += row->cell.samples;
	time->activities[activity < MT_NR_ACTIVITIES ? activity : MT_ACTIVITY_UNDECODED] += ns;
	if (activity > MT_ACTIVITY_MEMORY_NO_ADDRESS)
		return;
	time->memory += ns;
	time->memory_samples += row->cell.samples;
	if (mt_row__number(row, MT_DIM_LOCK) == MT_LOCK_LOCKED)
		time->atomics += ns;
	else if (mt_row__number(row, MT_DIM_OP) == MT_OP_STORE)
		time->plain_stores += ns;
}

void mt_cpu_time__add_layer(struct mt_cpu_time *time, const struct mt_row *layer,
			    const struct mt_caches *caches)
{
	enum mt_fit fit = mt_caches__fit(caches, mt_size__of_row(layer));

	if (fit != MT_FIT_UNKNOWN)
		time->fits[fit] += layer->cell.events;
}

double mt_cpu_time__in(const struct mt_cpu_time *time, enum mt_fit fit)
{
	double rest = time->memory;

	if (fit != MT_FIT_UNKNOWN)
		return time->fits[fit];
	for (fit = 0; fit < MT_FIT_UNKNOWN; fit++)
		rest -= time->fits[fit];
	/* Each layer's time was rounded. */
	return rest > time->memory * 1e-6 ? rest : 0;
}

double mt_cpu_time__decoded(const struct mt_cpu_time *time)
{
	return time->memory + time->activities[MT_ACTIVITY_COMPUTE] +
	       time->activities[MT_ACTIVITY_DIVISION];
}

double mt_cpu_time__share(const struct mt_cpu_time *time, double part)
{
	return mt_cpu_time__decoded(time) ? MIN(part / time->all, 1) : NAN;
}

bool mt_cpu_time__is_much(const struct mt_cpu_time *time, double part, double share)
{
	return part > 0 && part >= share * time->all &&
	       part / time->all * time->samples >= MIN_SAMPLES;
}

bool mt_cpu_time__stores_dominate(const struct mt_cpu_time *time)
{
	return mt_cpu_time__is_much(time, time->plain_stores, 0.2) &&
	       time->plain_stores > time->memory / 2;
}

void mt_cpu_time__fit_columns(struct mt_table *table, bool for_people)
{
	static const char *const columns[MT_NR_FITS][2] = {
		{ "fits_l1_share", "fits L1" },
		{ "fits_l2_share", "fits L2" },
		{ "fits_l3_share", "fits L3" },
		{ "large_share", "larger" },
		{ "unsized_share" },
	};

	for (enum mt_fit fit = 0; fit < MT_NR_FITS; fit++)
		mt_table__column(table, columns[fit][0], for_people ? columns[fit][1] : NULL,
				 MT_TYPE_SHARE);
}

void mt_cpu_time__fits(const struct mt_cpu_time *time, struct mt_table *table,
		       const struct mt_caches *caches)
{
	for (enum mt_fit fit = 0; fit < MT_NR_FITS; fit++)
		mt_table__real(table, caches && mt_caches__have(caches, fit) ?
					      mt_cpu_time__share(time, mt_cpu_time__in(time, fit)) :
					      NAN);
}

const char *mt_cpu_time__accesses(const struct mt_profile *profile)
{
	const char *op = json_string_value(json_object_get(profile->facts, "only_op"));

	if (!op)
		return "loads and stores";
	return g_str_equal(op, mt_op_names[MT_OP_LOAD]) ? "loads" : "stores";
}

static const char *percent(struct mt_report *report, double part, double whole)
{
	if (part > 0 && part < whole / 200)
		return "under 1%";
	return mt_report__printf(report, "%.0f%%", part > 0 ? 100 * part / whole : 0);
}

void mt_cpu_time__note_limits(const struct mt_cpu_time *time, struct mt_report *report)
{
	const double *in = time->activities;
	double user = mt_cpu_time__decoded(time) + in[MT_ACTIVITY_UNDECODED];

	json_object_set_new(report->fields, "undecoded_share",
			    user ? json_real(in[MT_ACTIVITY_UNDECODED] / user) : json_null());
	json_object_set_new(report->fields, "no_address_share",
			    time->memory ?
				    json_real(in[MT_ACTIVITY_MEMORY_NO_ADDRESS] / time->memory) :
				    json_null());
	json_object_set_new(report->fields, "inferred_address_share",
			    time->memory ?
				    json_real(in[MT_ACTIVITY_MEMORY_INFERRED] / time->memory) :
				    json_null());
	if (!user)
		return;
	mt_report__note(report,
			"The timer measures time, not accesses, and sees no cache level; sizes are "
			"estimates. Undecoded: %s of user time. Of the time at memory, %s has no "
			"address and %s an inferred one.",
			percent(report, in[MT_ACTIVITY_UNDECODED], user),
			percent(report, in[MT_ACTIVITY_MEMORY_NO_ADDRESS], time->memory),
			percent(report, in[MT_ACTIVITY_MEMORY_INFERRED], time->memory));
	if (mt_caches__of(report->profile).assumed)
		mt_report__note(report, "This machine does not tell the sizes of its caches, so "
					"typical ones stand in.");
}

void mt_size__columns(struct mt_table *table, const char *heading)
{
	mt_table__column(table, NULL, heading, MT_TYPE_BYTES);
	mt_table__column(table, "working_set_bytes", NULL, MT_TYPE_BYTES);
	mt_table__column(table, "working_set_unit", NULL, MT_TYPE_TEXT);
	mt_table__column(table, "working_set_is_lower_bound", NULL, MT_TYPE_FLAG);
	mt_table__column(table, "working_set_is_inferred", NULL, MT_TYPE_FLAG);
}

void mt_size__values(struct mt_table *table, struct mt_size size)
{
	if (!size.bytes) {
		for (int i = 0; i < 5; i++)
			mt_table__unknown(table);
		return;
	}
	mt_table__text(table, mt_size__brief(table->report, size));
	mt_table__number(table, size.bytes);
	mt_table__text(table, size.sizing & MT_SIZING_BY_PAGE ? "page" : "line");
	mt_table__number(table, !!(size.sizing & MT_SIZING_LOWER_BOUND));
	mt_table__number(table, !!(size.sizing & MT_SIZING_INFERRED));
}
