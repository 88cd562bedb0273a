// SPDX-License-Identifier: GPL-2.0
/* --fail-on. */
#include <math.h>
#include <string.h>
#include "base/error.h"
#include "view/diff/diff.h"

enum verdict {
	PASS,
	UNDECIDED,
	FAIL
};

static const struct {
	const char *name, *words;
	enum mt_exit status;
} verdicts[] = {
	[PASS] = { "pass", "surely not more", MT_EXIT_OK },
	[UNDECIDED] = { "undecided", "too close to call; sample for longer, or add runs",
			MT_EXIT_UNDECIDED },
	[FAIL] = { "fail", "surely more", MT_EXIT_REGRESSION },
};

static int find_measure(char *name)
{
	int level = mt_term_index(mt_level_names, name);

	if (level >= 0)
		return level == MT_LEVEL_NONE ? -1 : level;
	g_strdelimit(name, "- ", '_');
	if (!g_ascii_strcasecmp(name, "latency"))
		return MT_MEASURE_LATENCY;
	if (!g_ascii_strcasecmp(name, "memory") || !g_ascii_strcasecmp(name, "memory_share"))
		return MT_MEASURE_MEMORY;
	return -1;
}

static bool parse_limit(char *text, struct mt_gate *gate)
{
	bool is_latency = gate->measure == MT_MEASURE_LATENCY;
	char *unit;

	if (*g_strstrip(text) == '+')
		g_strchug(++text);
	if (!g_ascii_isdigit(*text) && *text != '.')
		return false;
	gate->limit = g_ascii_strtod(text, &unit);
	if (unit != text + strspn(text, "0123456789."))
		return false;
	g_strchug(unit);
	gate->is_relative = is_latency && !strcmp(unit, "%");
	if (!is_latency || gate->is_relative)
		gate->limit /= 100;
	return isfinite(gate->limit) && (is_latency || gate->limit < 1) &&
	       (!*unit || !strcmp(unit, "%") ||
		!g_ascii_strcasecmp(unit, is_latency ? "cycles" : "points"));
}

static int parse_gate(const char *text, GArray *gates)
{
	g_auto(GStrv) parts = g_strsplit(text, ":", 2);
	struct mt_gate gate = {};
	int measure;

	if (g_strv_length(parts) == 2) {
		measure = find_measure(g_strstrip(parts[0]));
		if (measure < 0)
			return mt_fail(
				MT_EXIT_USAGE,
				"--fail-on: '%.*s' is not a level, latency or memory; try DRAM:+5",
				(int)strcspn(text, ":"), text);
		gate.measure = measure;
		if (parse_limit(parts[1], &gate)) {
			g_array_append_val(gates, gate);
			return 0;
		}
	}
	return mt_fail(MT_EXIT_USAGE,
		       "--fail-on: '%s' is not a limit on a rise; try DRAM:+5 or memory:+5 "
		       "(points, below 100), latency:+20 (cycles) or latency:+10%%",
		       text);
}

int mt_gates__parse(const char *text, GArray *gates)
{
	g_auto(GStrv) texts = g_strsplit(text, ",", -1);
	int err = *texts ? 0 : parse_gate(text, gates);

	for (char **one = texts; *one && !err; one++)
		err = parse_gate(*one, gates);
	return err;
}

/* The ends of the interval become fractions of the old value. */
static struct mt_change relative_change(struct mt_readings *readings)
{
	struct mt_change change;

	for (int side = 0; side < MT_NR_SIDES; side++) {
		for (unsigned int i = 0; i < readings->runs[side]; i++) {
			struct mt_reading *reading = &readings->of[side][i];

			reading->variance /= pow(reading->value, 2);
			reading->value = log(reading->value);
		}
	}
	change = mt_change__of(readings, MT_DIFF_RISK);
	return (struct mt_change){ 0, expm1(change.new - change.old), expm1(change.low),
				   expm1(change.high) };
}

/* Its interval is NAN if the runs cannot tell. */
static struct mt_change change_at(const struct mt_gate *gate, const struct mt_runs *runs)
{
	struct mt_readings readings;

	if (!mt_runs__measure(runs, MT_SCOPE_ALL, gate->measure) ||
	    (runs->op != MT_OP_LOAD && runs->op != MT_OP_UNKNOWN &&
	     gate->measure != MT_MEASURE_MEMORY))
		return (struct mt_change){ NAN, NAN, NAN, NAN };
	/* Some sources tell only which cache was missed, so DRAM stays at 0 whatever happens. */
	if (gate->measure < MT_MEASURE_LATENCY &&
	    mt_runs__hidden_share(runs, (enum mt_level)gate->measure) > gate->limit)
		return (struct mt_change){ NAN, NAN, NAN, NAN };
	mt_runs__read(runs, MT_SCOPE_ALL, "", gate->measure, &readings);
	return gate->is_relative ? relative_change(&readings) :
				   mt_change__of(&readings, MT_DIFF_RISK);
}

static const char *amount(struct mt_report *report, const struct mt_gate *gate, double value)
{
	return gate->is_relative ? mt_report__printf(report, "%+.1f%%", 100 * value) :
				   mt_measure__difference(report, gate->measure, value);
}

static void explain(struct mt_report *report, const struct mt_gate *gate,
		    const struct mt_runs *runs, struct mt_change change, enum verdict verdict)
{
	bool is_latency = gate->measure == MT_MEASURE_LATENCY;
	const char *name = mt_measure__name(gate->measure);
	const char *unit = gate->is_relative ? "%" : is_latency ? " cycles" : " points";

	if (isnan(change.low))
		mt_report__finding(report,
				   "--fail-on %s: undecided. These runs of the source %s %s.", name,
				   mt_source_names[runs->first->info.id],
				   is_latency ? "have too few latencies of loads" :
				   gate->measure == MT_MEASURE_MEMORY ?
						"have no memory share, which only the timer gives" :
						"do not measure that level for loads");
	else
		mt_report__finding(
			report,
			"--fail-on %s: %s. It changed by %s to %s against a limit of +%g%s: %s.",
			name, verdicts[verdict].name, amount(report, gate, change.low),
			amount(report, gate, change.high),
			gate->limit * (is_latency && !gate->is_relative ? 1 : 100), unit,
			verdicts[verdict].words);
}

int mt_gates__judge(const GArray *gates, const struct mt_runs *runs, struct mt_report *report)
{
	struct mt_table *table = mt_report__table(report, "gates", NULL);
	enum verdict worst = PASS;

	for (unsigned int i = 0; i < gates->len; i++) {
		const struct mt_gate *gate = &g_array_index(gates, struct mt_gate, i);
		struct mt_change change = change_at(gate, runs);
		enum verdict verdict = change.low > gate->limit	  ? FAIL :
				       change.high <= gate->limit ? PASS :
								    UNDECIDED;

		mt_table__add_row(table);
		mt_put_text(table, "measure", NULL, mt_measure__name(gate->measure));
		mt_put_flag(table, "relative", NULL, gate->is_relative);
		mt_put_real(table, "limit", NULL, gate->limit);
		mt_put_real(table, "low", NULL, change.low);
		mt_put_real(table, "high", NULL, change.high);
		mt_put_text(table, "verdict", NULL, verdicts[verdict].name);
		explain(report, gate, runs, change, verdict);
		worst = MAX(worst, verdict);
	}
	return verdicts[worst].status;
}
