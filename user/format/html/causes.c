// SPDX-License-Identifier: GPL-2.0
/* The causes that a page opens with. */
#include "format/html/html.h"

static bool has_section(const struct mt_report *page, const char *view)
{
	mt_for_each(struct mt_report, section, page->sections)
		if (!g_strcmp0(section->view, view))
			return true;
	return false;
}

/* With these names, the script finds the row in that section. */
static void put_link(FILE *file, const struct mt_cause *cause, const char *view)
{
	fprintf(file, "<a class=\"evidence\" href=\"#%s\"", view);
	mt_html__attribute(file, "data-owner", cause->owner);
	mt_html__attribute(file, "data-sym", cause->sym);
	mt_html__attribute(file, "data-caller", cause->caller);
	mt_html__attribute(file, "data-data", cause->data);
	fprintf(file, ">Evidence in %s</a>", view);
}

static void put_part(FILE *file, const char *label, const char *sentence)
{
	fprintf(file, "<dt>%s</dt>", label);
	mt_html__element(file, "dd", NULL, sentence);
}

void mt_html__causes(FILE *file, const struct mt_report *page)
{
	fputs("<ol class=\"causes\">", file);
	mt_for_each(struct mt_cause, cause, page->causes) {
		g_autofree char *head = mt_words__cause(cause);

		fputs("<li>", file);
		mt_html__element(file, "h3", NULL, head);
		fputs("<dl>", file);
		put_part(file, "Why", cause->evidence);
		put_part(file, "Fix", cause->fix);
		fputs("</dl>", file);
		if (page->sections->len)
			put_link(file, cause,
				 has_section(page, cause->view) ? cause->view : "summary");
		fputs("</li>", file);
	}
	fputs("</ol>\n", file);
	if (page->verdict)
		mt_html__element(file, "p", "verdict", page->verdict);
}
