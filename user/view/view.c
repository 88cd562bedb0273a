// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "registry.h"
#include "view/causes/causes.h"

/* clang-format off */
#define VIEWS(X) \
	X(mt_view_summary) \
	X(mt_view_code) \
	X(mt_view_data) \
	X(mt_view_lines) \
	X(mt_view_numa) \
	X(mt_view_heat)
/* clang-format on */

MT_REGISTRY(struct mt_view, mt_views, VIEWS);

int mt_view__find_tallies(const struct mt_report *report, const struct mt_tally_spec *specs,
			  unsigned int count, const struct mt_tally **tallies)
{
	for (unsigned int i = 0; i < count; i++) {
		tallies[i] = mt_profile__get(report->profile, &specs[i]);
		if (!tallies[i])
			return mt_fail(MT_EXIT_FAILURE,
				       "this profile holds no table for the %s view; save it again",
				       report->view);
	}
	return 0;
}

static void add_reason(GString *text, struct mt_report *report, __u64 count, const char *reason)
{
	bool is_all = count == report->profile->counts[MT_COUNT_FILTERED];

	if (count)
		g_string_append_printf(text, "%s%s%s %s", text->len ? ", and " : "",
				       is_all ? "all " : "", mt_report__count(report, count),
				       reason);
}

static __u64 count_of(const struct mt_report *report, enum mt_count count)
{
	return report->profile->counts[count] == MT_UNKNOWN ? 0 : report->profile->counts[count];
}

static void explain_silence(struct mt_report *report)
{
	g_autoptr(GString) why = g_string_new(NULL);
	__u64 filtered = count_of(report, MT_COUNT_FILTERED);
	__u64 events = count_of(report, MT_COUNT_OTHER_EVENTS);
	__u64 accesses = count_of(report, MT_COUNT_OTHER_ACCESSES);
	__u64 rest = filtered - MIN(filtered, events + accesses);
	/* Format 1 did not keep the reasons apart. */
	bool is_outside = rest && !report->profile->migrated;

	add_reason(why, report, events, "were of other events than those that sample memory");
	add_reason(why, report, accesses, "were not of the kind that -t, -U or -K chose");
	add_reason(why, report, rest, is_outside ? "were outside the target" : "were filtered out");
	if (filtered)
		mt_report__finding(report, "No samples: %s.%s", why->str,
				   is_outside ? " Check that it was busy, or sample for longer." :
						"");
	else
		mt_report__finding(
			report,
			"No samples were taken. Sample for longer, or while there is work to see.");
}

/* Frees *@report if it fails. */
static int build(const struct mt_view *view, const struct mt_request *request,
		 struct mt_report **report)
{
	const struct mt_profile *profile = (*report)->profile;
	int err;

	if (view->needs_addresses && !mt_profile__has(profile, MT_HAS_ADDRESS))
		err = mt_fail(MT_EXIT_USAGE,
			      "the %s view needs addresses, and the %s source has none; try "
			      "--source timer",
			      view->name, mt_source_names[profile->info.id]);
	else
		err = view->build(*report, request);
	if (err) {
		g_clear_pointer(report, mt_report__free);
		return err;
	}
	if (!profile->counts[MT_COUNT_COUNTED]) {
		g_ptr_array_set_size((*report)->findings, 0);
		explain_silence(*report);
	}
	if (mt_profile__has(profile, MT_HAS_ESTIMATED_LEVELS))
		json_object_set_new((*report)->fields, "estimated", json_true());
	if (profile->counts[MT_COUNT_FOLDED])
		mt_report__note(*report,
				"%s samples are folded: they are counted, with (other) for what "
				"was not kept.",
				mt_report__count(*report, profile->counts[MT_COUNT_FOLDED]));
	return 0;
}

int mt_view__report(const struct mt_view *view, const struct mt_profile *profile,
		    const struct mt_request *request, struct mt_report **report)
{
	*report = mt_report__new(profile, view->name);
	mt_causes__find(view, request, *report);
	return build(view, request, report);
}

int mt_view__section(const struct mt_view *view, const struct mt_report *page,
		     const struct mt_request *request, struct mt_report **section)
{
	*section = mt_report__new(page->profile, view->name);
	(*section)->verdict = view == &mt_view_summary ? page->verdict : NULL;
	mt_for_each(struct mt_cause, cause, page->causes)
		if (mt_cause__suits(cause, view))
			g_ptr_array_add((*section)->causes, g_memdup2(cause, sizeof(*cause)));
	return build(view, request, section);
}
