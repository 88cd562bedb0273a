// SPDX-License-Identifier: GPL-2.0
/* Every view that the profile can give, each as a section of one report. */
#include "base/error.h"
#include "view/stacks.h"
#include "view/timeline.h"

extern const struct mt_view mt_view_latency;

static GPtrArray *views_for(const struct mt_request *request)
{
	GPtrArray *views = g_ptr_array_new();

	for (const struct mt_view *const *view = mt_views; *view; view++)
		g_ptr_array_add(views, (void *)*view);
	g_ptr_array_insert(views, 1, (void *)&mt_view_latency);
	g_ptr_array_insert(views, 1, (void *)&mt_view_timeline);
	if (request->stacks)
		g_ptr_array_add(views, (void *)&mt_view_stacks);
	return views;
}

static void needs(const struct mt_request *request, struct mt_needs *wanted)
{
	g_autoptr(GPtrArray) views = views_for(request);

	mt_for_each(const struct mt_view, view, views)
		view->needs(request, wanted);
}

static int build(struct mt_report *report, const struct mt_request *request)
{
	g_autoptr(GPtrArray) views = views_for(request);

	mt_for_each(const struct mt_view, view, views) {
		struct mt_report *section;

		if (view == &mt_view_timeline && !mt_timeline__exists(report->profile))
			continue;
		if (mt_view__section(view, report, request, &section))
			mt_report__note(report, "The %s section is left out: %s.", view->name,
					mt_error());
		else
			g_ptr_array_add(report->sections, section);
		/* The first has said so, and the others would repeat it. */
		if (!report->profile->counts[MT_COUNT_COUNTED])
			break;
	}
	return 0;
}

const struct mt_view mt_view_all = {
	.name = "all", .has_all_causes = true, .needs = needs, .build = build
};
