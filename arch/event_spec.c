// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "arch/event_spec.h"
#include "arch/pmu.h"

static char *parse_modifiers(struct mt_event_spec *spec, const char *modifiers)
{
	bool user = false, kernel = false;

	for (const char *at = modifiers; *at; at++) {
		if (*at == 'p' && spec->precise_ip < 3)
			spec->precise_ip++;
		else if (*at == 'u')
			user = true;
		else if (*at == 'k')
			kernel = true;
		else if (*at != 'P' && *at != ':')
			return g_strdup_printf(
				"'%s' is not a valid modifier; use u, k, p, pp, ppp or P",
				modifiers);
	}
	spec->exclude_kernel = user && !kernel;
	spec->exclude_user = kernel && !user;
	return NULL;
}

/* As in r81d0. */
static bool is_raw_code(const char *term)
{
	return term[0] == 'r' && term[1] && !term[1 + strspn(term + 1, "0123456789abcdef")];
}

static char *parse_rate(struct mt_event_spec *spec, const char *name, const char *value)
{
	bool is_freq = strcmp(name, "freq") == 0;
	__u64 rate;

	if (!value || !mt_pmu__parse_number(value, &rate) || !rate || rate > G_MAXUINT32)
		return g_strdup_printf("%s needs a number from 1 to %u", name, G_MAXUINT32);
	spec->freq = is_freq ? rate : 0;
	spec->period = is_freq ? 0 : rate;
	return NULL;
}

/* Keeps the terms that are the same for every PMU, and appends the others to @rest. */
static char *parse_term(struct mt_event_spec *spec, const char *term, GString *rest)
{
	g_auto(GStrv) halves = g_strsplit(term, "=", 2);
	g_autofree char *name = g_ascii_strdown(g_strstrip(halves[0]), -1);
	const char *value = halves[1] ? g_strstrip(halves[1]) : NULL;

	if (strcmp(name, "period") == 0 || strcmp(name, "freq") == 0)
		return parse_rate(spec, name, value);
	if (strcmp(name, "name") == 0 && value) {
		g_free(spec->name);
		spec->name = g_strdup(value);
	} else if (!value && is_raw_code(name)) {
		g_string_append_printf(rest, "%sconfig=0x%s", rest->len ? "," : "", name + 1);
	} else {
		g_string_append_printf(rest, "%s%s%s%s", rest->len ? "," : "", name,
				       value ? "=" : "", value ?: "");
	}
	return NULL;
}

char *mt_event_spec__parse(struct mt_event_spec *spec, const char *text)
{
	g_auto(GStrv) parts = g_strsplit(text, "/", -1);
	g_auto(GStrv) terms = NULL;
	char *reason = NULL;
	GString *rest;

	*spec = (struct mt_event_spec){ 0 };
	if (g_strv_length(parts) != 3 || !*g_strstrip(parts[0]))
		return g_strdup(
			"write one event as PMU/TERMS/, such as cpu/event=0xd0,umask=0x81/");
	spec->pmu = g_ascii_strdown(parts[0], -1);
	terms = g_strsplit(parts[1], ",", -1);
	rest = g_string_new("");
	for (char **term = terms; *term && !reason; term++)
		if (*g_strstrip(*term))
			reason = parse_term(spec, *term, rest);
	spec->terms = g_string_free(rest, FALSE);
	if (!spec->name)
		spec->name = g_strdup_printf("%s/%s/", spec->pmu, spec->terms);
	return reason ?: parse_modifiers(spec, g_strstrip(parts[2]));
}

void mt_event_spec__clear(struct mt_event_spec *spec)
{
	g_free(spec->pmu);
	g_free(spec->terms);
	g_free(spec->name);
}
