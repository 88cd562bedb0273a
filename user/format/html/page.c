// SPDX-License-Identifier: GPL-2.0
/* The report as one page that needs no other file. */
#include <string.h>
#include "base/text.h"
#include "format/format.h"
#include "format/html/html.h"
#include "profile/host.h"

#define EMBED(name, path)                                                                       \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT */

EMBED(mt_page_style, "user/format/html/page.css");
EMBED(mt_page_script, "user/format/html/page.js");

void mt_html__text(FILE *file, const char *bytes)
{
	g_autofree char *printable = mt_text__printable(bytes);
	g_autofree char *escaped = g_markup_escape_text(printable, -1);

	fputs(escaped, file);
}

void mt_html__element(FILE *file, const char *tag, const char *class, const char *bytes)
{
	fprintf(file, class ? "<%s class=\"%s\">" : "<%s>", tag, class);
	mt_html__text(file, bytes);
	fprintf(file, "</%s>", tag);
}

void mt_html__attribute(FILE *file, const char *name, const char *bytes)
{
	if (!bytes)
		return;
	fprintf(file, " %s=\"", name);
	mt_html__text(file, bytes);
	fputc('"', file);
}

static char *hash_of_script(void)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	guint8 digest[32];
	gsize size = sizeof(digest);

	g_checksum_update(checksum, (const guchar *)mt_page_script, -1);
	g_checksum_get_digest(checksum, digest, &size);
	return g_base64_encode(digest, size);
}

/* The policy lets the browser run our script and no other, and fetch nothing. */
static void put_head(FILE *file)
{
	g_autofree char *hash = hash_of_script();

	fprintf(file,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta name=\"generator\" content=\"memtrace " MT_VERSION "\">\n"
		"<title>memtrace report</title>\n<style>%s</style>\n</head>\n",
		hash, mt_page_style);
}

static void put_machine(FILE *file, const struct mt_profile *profile)
{
	g_autoptr(GString) line = g_string_new(mt_host__cpu(profile));

	for (int level = 1; level <= MT_CACHE_LEVELS; level++) {
		g_autofree char *size = mt_text__bytes(mt_host__cache_bytes(profile, level));

		if (mt_host__cache_bytes(profile, level))
			g_string_append_printf(line, "%sL%d %s", line->len ? " · " : "", level,
					       size);
	}
	if (line->len)
		mt_html__element(file, "p", "machine", line->str);
}

static void put_origin(FILE *file, const struct mt_profile *profile)
{
	struct mt_origin origin = mt_origins__whole(profile->origins);
	g_autoptr(GDateTime) start =
		g_date_time_new_from_unix_local((gint64)(origin.start_ns / MT_NS_PER_S));
	g_autofree char *time =
		origin.start_ns && start ? g_date_time_format(start, "%F %T %Z") : NULL;
	const char *const parts[][2] = { { "host", origin.host },
					 { "time", time },
					 { "command", origin.command } };

	fputs("<p class=\"origin\">", file);
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (parts[i][1])
			mt_html__element(file, "span", parts[i][0], parts[i][1]);
	fputs("</p>", file);
}

static bool opens_with_causes(const struct mt_report *page)
{
	return page->sections->len && (page->causes->len || page->verdict);
}

static void put_banner(FILE *file, const struct mt_report *report)
{
	fputs("<header id=\"top\"><h1>memtrace</h1><nav>", file);
	if (opens_with_causes(report))
		fputs("<a href=\"#causes\">causes</a>", file);
	mt_for_each(struct mt_report, section, report->sections)
		fprintf(file, "<a href=\"#%s\">%s</a>", section->view, section->view);
	fputs("</nav>", file);
	if (report->profile) {
		g_autofree char *status = mt_words__status(report->profile);

		put_origin(file, report->profile);
		mt_html__element(file, "p",
				 mt_words__has_losses(report->profile) ? "trust losses" : "trust",
				 status);
		put_machine(file, report->profile);
	}
	fputs("</header>\n", file);
}

/* Leaves out those that are in @said. */
static void put_sentences(FILE *file, const char *class, const GPtrArray *sentences,
			  GPtrArray *said)
{
	fprintf(file, "<ul class=\"%s\">", class);
	mt_for_each(char, sentence, sentences)
		if (!said || !g_ptr_array_find_with_equal_func(said, sentence, g_str_equal, NULL))
			mt_html__element(file, "li", NULL, sentence);
	fputs("</ul>\n", file);
}

static void open_section(FILE *file, const char *name)
{
	fprintf(file, "<section id=\"%s\"><h2>%s</h2>\n", name, name);
}

static void close_section(FILE *file)
{
	fputs("<a class=\"top\" href=\"#top\">Back to the top</a></section>\n", file);
}

/* Without @said, it is the only one. */
static void put_section(FILE *file, const struct mt_report *report, GPtrArray *said)
{
	open_section(file, report->view);
	if (!said)
		mt_html__causes(file, report);
	put_sentences(file, "findings", report->findings, NULL);
	mt_for_each(struct mt_table, table, report->tables) {
		if (!mt_table__rows(table))
			continue;
		if (table->title && *table->title)
			mt_html__element(file, "h3", NULL, table->title);
		if (table->curve_x)
			mt_html__curve(file, table);
		if (table->title)
			mt_html__table(file, table);
	}
	put_sentences(file, "notes", report->notes, said);
	if (said)
		g_ptr_array_extend(said, report->notes, NULL, NULL);
	close_section(file);
}

static int print_html(const struct mt_report *report, const struct mt_output *output)
{
	FILE *file = output->file;

	put_head(file);
	fputs("<body>\n", file);
	put_banner(file, report);
	fputs("<main>\n", file);
	if (opens_with_causes(report)) {
		open_section(file, "causes");
		mt_html__causes(file, report);
		fputs("</section>\n", file);
	}
	if (report->sections->len) {
		g_autoptr(GPtrArray) said = g_ptr_array_copy(report->notes, NULL, NULL);

		mt_for_each(struct mt_report, section, report->sections)
			put_section(file, section, said);
		put_sentences(file, "notes", report->notes, NULL);
	} else {
		put_section(file, report, NULL);
	}
	fprintf(file, "</main>\n<script>%s</script>\n</body>\n</html>\n", mt_page_script);
	return 0;
}

const struct mt_format mt_format_html = {
	.name = "html",
	.for_people = true,
	.holds_every_view = true,
	.print = print_html,
};
