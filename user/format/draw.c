// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "base/text.h"
#include "format/draw.h"

const char *const mt_reach_colours[MT_NR_REACHES] = {
	[MT_REACH_CORE] = "\033[32m",
	[MT_REACH_SHARED] = "\033[36m",
	[MT_REACH_MEMORY] = "\033[33m",
	[MT_REACH_FAR] = "\033[31m",
};

static unsigned int width_at(const char *character)
{
	gunichar c = g_utf8_get_char(character);

	if (c < 0x80)
		return 1;
	return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

unsigned int mt_draw__width(const char *text)
{
	unsigned int width = 0;

	for (; *text; text = g_utf8_next_char(text))
		width += width_at(text);
	return width;
}

char *mt_draw__text(const char *text, unsigned int width)
{
	const char *head_end = text, *tail = text + strlen(text);
	unsigned int used = 1, head_width;

	if (mt_draw__width(text) <= width)
		return g_strdup(text);
	/* A path says most at its end, any other name at its start. */
	head_width = strchr(text, '/') ? width / 3 : width * 2 / 3;
	for (; used + width_at(head_end) <= head_width + 1; head_end = g_utf8_next_char(head_end))
		used += width_at(head_end);
	for (; used + width_at(g_utf8_prev_char(tail)) <= width; tail = g_utf8_prev_char(tail))
		used += width_at(g_utf8_prev_char(tail));
	return g_strdup_printf("%.*s…%s", (int)(head_end - text), text, tail);
}

char *mt_draw__bar(double share, unsigned int width)
{
	static const char *const ends[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	long eighths = MAX(lround(CLAMP(share, 0, 1) * width * 8), share > 0);
	GString *bar = g_string_new(NULL);

	for (; eighths >= 8; eighths -= 8)
		g_string_append(bar, "█");
	return g_string_free(g_string_append(bar, ends[eighths]), FALSE);
}

static char *mix_above(const GArray *segments, const bool *dropped, bool colour)
{
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < segments->len; i++) {
		const struct mt_segment *segment = &g_array_index(segments, struct mt_segment, i);
		const char *tint = colour ? mt_reach_colours[mt_reach__of(segment->name)] : NULL;
		g_autofree char *name = mt_text__printable(segment->name ?: "-");
		g_autofree char *percent = mt_words__percent(segment->amount, 0);

		if (!dropped[i] && segment->amount > 0)
			g_string_append_printf(text, "%s%s%s%s %s", text->len ? "  " : "",
					       tint ?: "", name, tint ? MT_PLAIN : "", percent);
	}
	return g_string_free(text, FALSE);
}

char *mt_draw__mix(const GArray *segments, unsigned int width, bool colour)
{
	const struct mt_segment *segment = (const struct mt_segment *)segments->data;
	g_autofree bool *dropped = g_new0(bool, segments->len);

	for (unsigned int left = segments->len; left > 1; left--) {
		g_autofree char *text = mix_above(segments, dropped, false);
		int smallest = -1;

		if (mt_draw__width(text) <= width)
			break;
		for (unsigned int i = 0; i < segments->len; i++)
			if (!dropped[i] &&
			    (smallest < 0 || segment[i].amount < segment[smallest].amount))
				smallest = i;
		dropped[smallest] = true;
	}
	return mix_above(segments, dropped, colour);
}

static double mean_of_seen(const GArray *segments, unsigned int from, unsigned int to)
{
	double sum = 0;
	unsigned int seen = 0;

	for (unsigned int i = from; i < to; i++) {
		double amount = g_array_index(segments, struct mt_segment, i).amount;

		if (isfinite(amount)) {
			sum += amount;
			seen++;
		}
	}
	return seen ? sum / seen : NAN;
}

char *mt_draw__series(const GArray *segments, double peak, unsigned int width)
{
	static const char *const shades[] = { "░", "▒", "▓", "█" };
	__u64 steps = MIN(width, segments->len);
	GString *text = g_string_new(NULL);

	for (__u64 i = 0; i < steps; i++) {
		double amount = mean_of_seen(segments, i * segments->len / steps,
					     (i + 1) * segments->len / steps);

		if (amount > 0)
			g_string_append(text,
					shades[CLAMP((int)ceil(amount / peak * 4) - 1, 0, 3)]);
		else
			g_string_append(text, isnan(amount) ? " " : "·");
	}
	return g_string_free(text, FALSE);
}

char *mt_draw__histogram(const GArray *segments, unsigned int width)
{
	static const char *const heights[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	__u64 steps = MIN(width, segments->len);
	g_autofree double *means = g_new(double, steps);
	GString *text = g_string_new(NULL);
	double peak = 0;

	for (__u64 i = 0; i < steps; i++) {
		means[i] = mean_of_seen(segments, i * segments->len / steps,
					(i + 1) * segments->len / steps);
		peak = fmax(peak, means[i]);
	}
	for (__u64 i = 0; i < steps; i++)
		g_string_append(text, heights[means[i] > 0 ? (int)ceil(means[i] / peak * 8) : 0]);
	return g_string_free(text, FALSE);
}

static char merge_bytes(char a, char b)
{
	if (a == '.' || b == '.')
		return a == '.' ? b : a;
	return g_ascii_tolower(a) == g_ascii_tolower(b) ? MIN(a, b) : '*';
}

char *mt_draw__bytes(const GArray *segments, unsigned int width)
{
	char *letters = mt_words__bytes(segments);

	for (unsigned int count = segments->len; count > MAX(width, 1);) {
		for (unsigned int i = 0; i < count; i += 2)
			letters[i / 2] = merge_bytes(letters[i], letters[i + 1] ?: '.');
		count = (count + 1) / 2;
		letters[count] = '\0';
	}
	return letters;
}
