// SPDX-License-Identifier: GPL-2.0
#include "view/view.h"

const struct mt_view *const mt_views[] = {
	&mt_view_summary,
	&mt_view_code,
	&mt_view_data,
	NULL,
};

static void explain_silence(struct mt_report *report)
{
	__u64 filtered = report->profile->counts[MT_COUNT_FILTERED];

	if (filtered)
		mt_report__finding(report,
				   "No samples: all %s were outside the target. Check that it was "
				   "busy, or sample for longer.",
				   mt_report__count(report, filtered));
	else
		mt_report__finding(
			report,
			"No samples were taken. Sample for longer, or while there is work to see.");
}

int mt_view__report(const struct mt_view *view, const struct mt_profile *profile,
		    const struct mt_request *request, struct mt_report **report)
{
	int err;

	*report = mt_report__new(profile, view->name);
	err = view->build(*report, request);
	if (err) {
		g_clear_pointer(report, mt_report__free);
		return err;
	}
	if (!profile->counts[MT_COUNT_COUNTED]) {
		g_ptr_array_set_size((*report)->findings, 0);
		explain_silence(*report);
	}
	if (profile->source == MT_SOURCE_COUNTERS)
		json_object_set_new((*report)->fields, "estimated", json_true());
	if (profile->counts[MT_COUNT_FOLDED])
		mt_report__note(
			*report,
			"The table in the kernel was full for %s samples. They are counted, with "
			"(other) for what was not kept; a larger --slots keeps more.",
			mt_report__count(*report, profile->counts[MT_COUNT_FOLDED]));
	return 0;
}
