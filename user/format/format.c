// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "format/format.h"
#include "format/words.h"
#include "registry.h"

/* clang-format off */
#define FORMATS(X) \
	X(mt_format_table) \
	X(mt_format_json) \
	X(mt_format_csv) \
	X(mt_format_html) \
	X(mt_format_folded) \
	X(mt_format_pprof)
/* clang-format on */

MT_REGISTRY(struct mt_format, mt_formats, FORMATS);

void mt_format__warn_of_limits(const struct mt_report *report, const struct mt_output *output)
{
	if (!output->printed)
		mt_for_each(char, note, report->notes)
			mt_warn("%s", note);
	if (report->profile && mt_words__has_losses(report->profile)) {
		g_autofree char *status = mt_words__status(report->profile);

		mt_warn("%s", status);
	}
}
