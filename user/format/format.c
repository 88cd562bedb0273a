// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "format/format.h"
#include "format/words.h"

const struct mt_format *const mt_formats[] = {
	&mt_format_table,  &mt_format_json,  &mt_format_csv, &mt_format_html,
	&mt_format_folded, &mt_format_pprof, NULL,
};

void mt_format__warn_of_limits(const struct mt_report *report, const struct mt_output *output)
{
	if (!output->printed)
		mt_for_each(char, note, report->notes)
			mt_warn("%s", note);
	if (report->profile && mt_words__has_losses(report->profile)) {
		g_autofree char *trust = mt_words__trust(report->profile);

		mt_warn("%s", trust);
	}
}
