// SPDX-License-Identifier: GPL-2.0
/* Brings a profile of format version 1 up to date. */
#include <string.h>
#include "profile/function_sets.h"
#include "profile/gauge.h"
#include "profile/host.h"
#include "profile/pages.h"
#include "profile/saved.h"

const char *mt_version1__dim_name(const char *name)
{
	static const char *const renamed[][2] = {
		{ "line-spot", "line-id" },
		{ "page-spot", "page-id" },
		{ "resident", "working-set" }, /* only until it is a gauge */
	};

	for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++)
		if (!strcmp(name, renamed[i][0]))
			return renamed[i][1];
	return name;
}

/* What it kept among the facts of the machine, but is about the run. */
static void move_facts(struct mt_profile *profile)
{
	const char *op = json_string_value(json_object_get(profile->facts, "only_op"));
	__u64 line_size = json_integer_value(json_object_get(profile->facts, "gathered_line_size"));

	for (unsigned int i = 0; profile->info.id == MT_SOURCE_SPE && i < profile->events->len; i++)
		mt_profile__event_at(profile, i)->meaning.traits |= MT_TRAIT_NO_HITMS;
	if (op)
		profile->info.ops = 1U << (strcmp(op, "load") ? MT_OP_STORE : MT_OP_LOAD);
	if (json_is_false(json_object_get(profile->facts, "cgroups")))
		profile->info.has &= ~MT_HAS_CGROUP;
	profile->line_size = mt_is_line_size(line_size) ? line_size : 0;
	json_object_del(profile->facts, "only_op");
	json_object_del(profile->facts, "cgroups");
	json_object_del(profile->facts, "gathered_line_size");
	json_object_del(profile->facts, "sightings_thinned");
}

static struct mt_tally *add_empty(struct mt_profile *profile, const struct mt_tally_spec *spec)
{
	struct mt_tally_spec observed = mt_profile__observed_spec(profile, spec);
	struct mt_tally *tally = mt_tally__new(&observed);

	g_ptr_array_add(profile->tallies, tally);
	return tally;
}

static struct mt_tally *as_gauge(struct mt_tally *by_size)
{
	struct mt_tally *gauge = mt_tally__new(&mt_gauge_resident.spec);
	union mt_label labels[MT_NR_DIMS];

	mt_for_each_row(row, by_size) {
		struct mt_gauge_sums readings = { .peak = mt_row__number(row, MT_DIM_WORKING_SET) };

		mt_row__labels(row, labels);
		if (mt_label__known(labels[MT_DIM_WORKING_SET]))
			mt_cell__add(mt_tally__cell(gauge, labels),
				     &(struct mt_cell){ .readings = &readings });
	}
	mt_tally__free(by_size);
	return gauge;
}

static void rename_tally(struct mt_tally *tally, const char *name)
{
	g_free((char *)tally->spec.name);
	tally->spec.name = g_strdup(name);
}

/* It has no addresses to make sketches of. Its estimates stay, beside sketches that are empty. */
int mt_version1__migrate(struct mt_profile *profile, struct mt_input *input)
{
	bool thinned = json_is_true(json_object_get(profile->facts, "sightings_thinned"));
	bool has_sets = false, has_pages = false;
	union mt_label unknown[MT_NR_DIMS];

	profile->migrated = true;
	move_facts(profile);
	for (unsigned int i = 0; i < profile->tallies->len; i++) {
		struct mt_tally *tally = profile->tallies->pdata[i];

		if (!g_strcmp0(tally->spec.name, "heat-resident")) {
			profile->tallies->pdata[i] = as_gauge(tally);
		} else if (!g_strcmp0(tally->spec.name, "heat-sightings")) {
			rename_tally(tally, mt_page_samples.name);
			has_pages = tally->holds_estimates = true;
		} else if (tally->spec.dims & MT_DIM(WORKING_SET)) {
			has_sets = tally->holds_estimates = true;
		} else if (!g_strcmp0(tally->spec.name, "by")) {
			rename_tally(tally, NULL);
		}
	}
	if (has_sets)
		add_empty(profile, &mt_function_addresses);
	if (has_pages) {
		struct mt_tally *pages = add_empty(profile, &mt_page_addresses);

		/* More samples than were chosen, which is all that it knows of their number. */
		memset(unknown, 0xff, sizeof(unknown));
		unknown[MT_DIM_OP].number = MT_OP_UNKNOWN;
		if (thinned)
			mt_tally__cell(pages, unknown)->samples = profile->counts[MT_COUNT_COUNTED];
	}
	g_array_append_val(profile->origins, (struct mt_origin){});
	return mt_input__checksum(input, &g_array_index(profile->origins, struct mt_origin, 0).run);
}
