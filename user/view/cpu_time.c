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
	if (mt_row__number(row, MT_DIM_OP) == MT_OP_STORE &&
	    mt_row__number(row, MT_DIM_LOCK) != MT_LOCK_LOCKED)
		time->plain_stores += ns;
}

void mt_cpu_time__add_rows(struct mt_cpu_time *time, const GPtrArray *rows,
			   const struct mt_caches *caches)
{
	mt_for_each(struct mt_row, row, rows) {
		enum mt_fit fit = mt_caches__fit(caches, mt_size__of_row(row));

		if (row->dims & MT_DIM(ACTIVITY))
			mt_cpu_time__add(time, row);
		else if (fit != MT_FIT_UNKNOWN)
			time->fits[fit] += row->cell.events;
	}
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

/* Whether @part is at least @share of all the time, and rests on enough samples to say so. */
static bool is_much(const struct mt_cpu_time *time, double part, double share)
{
	return part > 0 && part >= share * time->all &&
	       part / time->all * time->samples >= MIN_SAMPLES;
}

void mt_put_fits(struct mt_table *table, bool for_people, const struct mt_cpu_time *time,
		 const struct mt_caches *caches)
{
	static const char *const columns[MT_NR_FITS][2] = {
		{ "fits_l1_share", "fits L1" },
		{ "fits_l2_share", "fits L2" },
		{ "fits_l3_share", "fits L3" },
		{ "large_share", "larger" },
		{ "unsized_share" },
	};

	for (enum mt_fit fit = 0; fit < MT_NR_FITS; fit++)
		mt_put_share(table, columns[fit][0], for_people ? columns[fit][1] : NULL,
			     caches && mt_caches__have(caches, fit) ?
				     mt_cpu_time__share(time, mt_cpu_time__in(time, fit)) :
				     NAN);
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
			"The timer measures time, not accesses; waits and sizes are "
			"estimates. Undecoded: %s of user time. Of the time at memory, %s has no "
			"address and %s an inferred one.",
			percent(report, in[MT_ACTIVITY_UNDECODED], user),
			percent(report, in[MT_ACTIVITY_MEMORY_NO_ADDRESS], time->memory),
			percent(report, in[MT_ACTIVITY_MEMORY_INFERRED], time->memory));
	if (is_much(time, time->plain_stores, 0.1))
		mt_report__note(report,
				"A store waits for those before it, so where time is at stores an "
				"earlier store may be the cause, also in another function.");
	if (mt_caches__of(report->profile).assumed)
		mt_report__note(report, "This machine does not tell the sizes of its caches, so "
					"typical ones stand in.");
}
