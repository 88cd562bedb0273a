// SPDX-License-Identifier: GPL-2.0
/* --fail-on. */
#include <math.h>
#include <string.h>
#include "base/error.h"
#include "view/diff/causes.h"
#include "view/diff/diff.h"

/* The least change in latency that speaks against a share. */
#define TELLING_LATENCY 0.25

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
	if (!g_ascii_strcasecmp(name, "time") || !g_ascii_strcasecmp(name, "cpu_time"))
		return MT_MEASURE_TIME;
	if (!g_ascii_strcasecmp(name, "cause") || !g_ascii_strcasecmp(name, "causes"))
		return MT_MEASURE_CAUSE;
	if (!g_ascii_strcasecmp(name, "memory") || !g_ascii_strcasecmp(name, "memory_share"))
		return MT_MEASURE_MEMORY;
	return -1;
}

static bool parse_limit(char *text, struct mt_gate *gate)
{
	bool is_share = mt_measure__is_share(gate->measure);
	char *unit;

	if (*g_strstrip(text) == '+')
		g_strchug(++text);
	if (!g_ascii_isdigit(*text) && *text != '.')
		return false;
	gate->limit = g_ascii_strtod(text, &unit);
	if (unit != text + strspn(text, "0123456789."))
		return false;
	g_strchug(unit);
	gate->is_relative = !is_share && !strcmp(unit, "%");
	if (is_share || gate->is_relative)
		gate->limit /= 100;
	if (!isfinite(gate->limit) || gate->is_relative || gate->measure == MT_MEASURE_TIME)
		return isfinite(gate->limit) && gate->is_relative;
	if (is_share)
		return gate->limit < 1 &&
		       (!*unit || !strcmp(unit, "%") || !g_ascii_strcasecmp(unit, "points"));
	if (!g_ascii_strcasecmp(unit, "ns"))
		gate->measure = MT_MEASURE_LATENCY_NS;
	return !*unit || gate->measure == MT_MEASURE_LATENCY_NS ||
	       !g_ascii_strcasecmp(unit, "cycles");
}

static int parse_gate(const char *text, GArray *gates)
{
	g_auto(GStrv) parts = g_strsplit(text, ":", 2);
	struct mt_gate gate = {};
	int measure;

	if (g_strv_length(parts) == 2) {
		measure = find_measure(g_strstrip(parts[0]));
		if (measure < 0)
			return mt_fail(MT_EXIT_USAGE,
				       "--fail-on: '%.*s' is not time, cause, latency, memory or a "
				       "level; try time:+10%%",
				       (int)strcspn(text, ":"), text);
		gate.measure = measure;
		if (parse_limit(parts[1], &gate)) {
			g_array_append_val(gates, gate);
			return 0;
		}
	}
	return mt_fail(
		MT_EXIT_USAGE,
		"--fail-on: '%s' is not a limit on a rise; try time:+10%%, cause:+10 or DRAM:+5 "
		"(points, below 100), latency:+20 (cycles), latency:+20ns or latency:+10%%",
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
	struct mt_change plain = mt_change__of(readings, MT_DIFF_RISK), change;
	double most_old = plain.old + (plain.high - plain.low) / 2;

	for (int side = 0; side < MT_NR_SIDES; side++) {
		for (unsigned int i = 0; i < readings->runs[side]; i++) {
			struct mt_reading *reading = &readings->of[side][i];

			reading->variance /= pow(reading->value, 2);
			reading->below /= reading->value;
			reading->above /= reading->value;
			reading->value = log(reading->value);
		}
	}
	change = mt_change__of(readings, MT_DIFF_RISK);
	change = (struct mt_change){ 0, expm1(change.new - change.old), expm1(change.low),
				     expm1(change.high) };
	/*
	 * The logarithm of a value within its error of 0 says nothing, though the difference does.
	 */
	if (plain.low > 0)
		change.low = fmax(change.low, plain.low / most_old);
	if (plain.high < 0)
		change.high = fmin(change.high, plain.high / most_old);
	return change;
}

static const struct mt_change unknown = { NAN, NAN, NAN, NAN };

static struct mt_change change_in(const struct mt_runs *runs, enum mt_measure measure)
{
	struct mt_readings readings;

	mt_runs__read(runs, MT_SCOPE_ALL, "", measure, &readings);
	return mt_runs__measure(runs, MT_SCOPE_ALL, measure) ?
		       mt_change__of(&readings, MT_DIFF_RISK) :
		       unknown;
}

/* That of the cause that surely rose most, else may have. Without any, nothing rose. */
static struct mt_change change_of_causes(const struct mt_runs *runs)
{
	g_autoptr(GArray) changes = mt_runs__causes(runs);
	struct mt_change worst = { 0, 0, changes && changes->len ? -1 : 0,
				   changes && changes->len ? -1 : 0 };

	for (unsigned int i = 0; changes && i < changes->len; i++) {
		const struct mt_change *change =
			&g_array_index(changes, struct mt_cause_change, i).change;

		worst.low = MAX(worst.low, change->low);
		worst.high = MAX(worst.high, change->high);
	}
	return changes ? worst : unknown;
}

/* Its interval is NAN if the runs cannot tell. */
static struct mt_change change_at(const struct mt_gate *gate, const struct mt_runs *runs)
{
	struct mt_readings readings;

	if (gate->measure == MT_MEASURE_CAUSE)
		return change_of_causes(runs);
	if (!mt_runs__measure(runs, MT_SCOPE_ALL, gate->measure) ||
	    (runs->op != MT_OP_LOAD && runs->op != MT_OP_UNKNOWN &&
	     runs->first->info.unit != MT_UNIT_NS))
		return unknown;
	/* Some sources tell only which cache was missed, so DRAM stays at 0 whatever happens. */
	if (mt_measure__is_level(gate->measure) &&
	    mt_runs__hidden_share(runs, (enum mt_level)gate->measure) > gate->limit)
		return unknown;
	mt_runs__read(runs, MT_SCOPE_ALL, "", gate->measure, &readings);
	return gate->is_relative ? relative_change(&readings) :
				   mt_change__of(&readings, MT_DIFF_RISK);
}

static const char *from_to(struct mt_report *report, enum mt_measure measure,
			   struct mt_change change)
{
	return mt_report__printf(report, "%s to %s",
				 mt_measure__difference(report, measure, change.low),
				 mt_measure__difference(report, measure, change.high));
}

/*
 * A share rises when other work shrinks, and stays when all gets slower. Returns how the wait
 * behind it speaks against @verdict, or NULL.
 */
static const char *contradiction(struct mt_report *report, const struct mt_runs *runs,
				 const struct mt_gate *gate, enum verdict verdict)
{
	bool by_time = runs->first->info.unit == MT_UNIT_NS;
	enum mt_measure waiting = by_time ? MT_MEASURE_WAIT : MT_MEASURE_WAIT_CYCLES;
	struct mt_change wait = change_in(runs, waiting),
			 latency = change_in(runs, MT_MEASURE_LATENCY_NS),
			 time = change_in(runs, MT_MEASURE_TIME);
	const char *per = mt_per__words(mt_runs__per(runs));
	double whole = by_time ? time.old : wait.old;
	struct mt_readings readings;

	if (mt_measure__is_level(gate->measure)) {
		mt_runs__read_level(runs, (enum mt_level)gate->measure, &readings, &whole);
		wait = mt_change__of(&readings, MT_DIFF_RISK);
	}
	if (verdict == PASS ? wait.low > gate->limit * whole : wait.high < 0)
		return mt_report__printf(
			report,
			"the wait behind it surely %s, by %+.0f%% to %+.0f%% of the old cost of %s",
			verdict == PASS ? "rose" : "fell", 100 * wait.low / whole,
			100 * wait.high / whole, per);
	/* A program that runs for a fixed time waits as long, and gets less done. */
	if (mt_runs__per(runs) != MT_PER_OPERATION &&
	    (verdict == PASS ?
		     latency.low > TELLING_LATENCY * latency.old && wait.new > gate->limit *whole :
		     latency.high < -TELLING_LATENCY *latency.old))
		return mt_report__printf(report, "the latency of an access surely %s, by %s",
					 verdict == PASS ? "rose" : "fell",
					 from_to(report, MT_MEASURE_LATENCY_NS, latency));
	/* Waits for another core's lines are not among the measured ones. */
	if (mt_runs__per(runs) != MT_PER_SECOND &&
	    (verdict == PASS ?
		     time.low > MAX(gate->limit, TELLING_LATENCY) * whole && !(wait.high <= 0) &&
			     change_in(runs, MT_MEASURE_MEMORY).new > 0.5 :
		     time.high < -TELLING_LATENCY *whole))
		return mt_report__printf(report, "the CPU time of %s surely %s, by %s", per,
					 verdict == PASS ? "rose" : "fell",
					 from_to(report, MT_MEASURE_TIME, time));
	return NULL;
}

static const char *why_unknown(const struct mt_gate *gate)
{
	switch (gate->measure) {
	case MT_MEASURE_TIME:
		return "have no CPU time, which takes the timer, or a COMMAND that ran to its end";
	case MT_MEASURE_MEMORY:
		return "have no memory share, which only the timer gives";
	case MT_MEASURE_CAUSE:
		return "cannot all tell their causes";
	case MT_MEASURE_LATENCY:
		return "have too few latencies of loads in cycles";
	case MT_MEASURE_LATENCY_NS:
		return "have too few latencies in ns";
	default:
		return "do not measure that level for loads";
	}
}

static const char *name_of(const struct mt_gate *gate)
{
	return gate->measure == MT_MEASURE_TIME ? "time" : mt_measure__name(gate->measure);
}

static void explain(struct mt_report *report, const struct mt_gate *gate,
		    const struct mt_runs *runs, struct mt_change change, enum verdict verdict,
		    const char *objection)
{
	bool is_share = mt_measure__is_share(gate->measure);

	if (isnan(change.low)) {
		mt_report__finding(
			report, "--fail-on %s: undecided. These runs of the source %s %s.",
			name_of(gate), mt_source_names[runs->first->info.id], why_unknown(gate));
		return;
	}
	mt_report__finding(
		report, "--fail-on %s: %s. It changed by %s against a limit of %s%s%s%s.",
		name_of(gate), verdicts[verdict].name,
		gate->is_relative ? mt_report__printf(report, "%+.1f%% to %+.1f%%",
						      100 * change.low, 100 * change.high) :
				    from_to(report, gate->measure, change),
		gate->is_relative ? mt_report__printf(report, "+%g%%", 100 * gate->limit) :
				    mt_measure__difference(report, gate->measure, gate->limit),
		is_share ? " points" : "", objection ? ", but " : ": ",
		objection ? mt_report__printf(report,
					      "%s. A share cannot judge this; gate on time, with "
					      "--ops if the work differs",
					      objection) :
			    verdicts[verdict].words);
}

int mt_gates__judge(const GArray *gates, const struct mt_runs *runs, struct mt_report *report)
{
	struct mt_table *table = mt_report__table(report, "gates", NULL);
	enum verdict worst = PASS;

	for (unsigned int i = 0; i < gates->len; i++) {
		struct mt_gate gate = g_array_index(gates, struct mt_gate, i);
		const char *objection = NULL;
		struct mt_change change;
		enum verdict verdict;

		if (gate.measure == MT_MEASURE_LATENCY && gate.is_relative &&
		    runs->first->info.unit == MT_UNIT_NS)
			gate.measure = MT_MEASURE_LATENCY_NS;
		change = change_at(&gate, runs);
		verdict = change.low > gate.limit   ? FAIL :
			  change.high <= gate.limit ? PASS :
						      UNDECIDED;
		if (verdict != UNDECIDED && mt_measure__is_share(gate.measure))
			objection = contradiction(report, runs, &gate, verdict);
		verdict = objection ? UNDECIDED : verdict;
		mt_table__add_row(table);
		mt_put_text(table, "measure", NULL, name_of(&gate));
		mt_put_flag(table, "relative", NULL, gate.is_relative);
		mt_put_real(table, "limit", NULL, gate.limit);
		mt_put_real(table, "low", NULL, change.low);
		mt_put_real(table, "high", NULL, change.high);
		mt_put_text(table, "verdict", NULL, verdicts[verdict].name);
		explain(report, &gate, runs, change, verdict, objection);
		worst = MAX(worst, verdict);
	}
	return verdicts[worst].status;
}
