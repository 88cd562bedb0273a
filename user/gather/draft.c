// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include "account.h"
#include "gather/draft.h"
#include "names/opener.h"
#include "profile/gauge.h"

#define READING_SLOTS 4096

struct last_reading {
	__u64 subject, time_ns;
	double value;
};

struct mt_draft {
	struct mt_tally_spec spec;
	__u64 deferred;
	struct mt_tally *tally;
	GRand *random;
	__u64 clock_offset_ns; /* from the time of a sample to the time of day; 0 in a recording */
	unsigned int new_addresses;
	struct last_reading *last; /* READING_SLOTS of them, if there is a gauge to read */
};

static struct mt_tally *new_tally(const struct mt_draft *draft)
{
	struct mt_tally *tally = mt_tally__new(&draft->spec);

	tally->text_dims &= ~draft->deferred;
	return tally;
}

struct mt_draft *mt_draft__new(const struct mt_tally_spec *spec, __u64 deferred, bool live)
{
	struct mt_draft *draft = g_new0(struct mt_draft, 1);

	draft->spec = *spec;
	draft->deferred = deferred;
	draft->tally = new_tally(draft);
	/* The same recording gives the same report. */
	if (spec->addresses.max)
		draft->random = g_rand_new_with_seed(live ? g_random_int() : 1);
	if (live)
		draft->clock_offset_ns = g_get_real_time() * 1000 - mt_now_ns();
	if (spec->gauge && live)
		draft->last = g_new0(struct last_reading, READING_SLOTS);
	return draft;
}

void mt_draft__free(struct mt_draft *draft)
{
	g_clear_pointer(&draft->random, g_rand_free);
	mt_tally__free(draft->tally);
	g_free(draft->last);
	g_free(draft);
}

const struct mt_tally_spec *mt_draft__spec(const struct mt_draft *draft)
{
	return &draft->spec;
}

struct mt_tally *mt_draft__tally(struct mt_draft *draft)
{
	return draft->tally;
}

void mt_draft__add_addresses(struct mt_draft *draft, struct mt_cell *cell, const struct mt_key *key,
			     const struct mt_sums *sums, const union mt_label *labels)
{
	__u64 wait = draft->spec.addresses.by_wait ? sums->latency_by_period : 0;
	__u64 first_ms = (draft->clock_offset_ns + sums->first_ns) / MT_NS_PER_MS;
	struct mt_addr_sample sample;

	/* An initializer would have the CPU wait for its own stores, to put the bits together. */
	sample.address = key->addr;
	sample.label = labels[draft->spec.addresses.dim].number;
	sample.time_ms = first_ms;
	sample.inferred = !!(key->marks & MT_MARK_INFERRED);
	sample.cost = (double)MAX(wait ?: sums->events, 1) / (double)MAX(sums->samples, 1);
	draft->new_addresses += mt_sketch__offer(
		&cell->addresses, &sample, sums->samples,
		(draft->clock_offset_ns + MAX(sums->last_ns, sums->first_ns)) / MT_NS_PER_MS -
			first_ms,
		draft->spec.addresses.max_a_row, draft->random);
	if (draft->new_addresses < draft->spec.addresses.max / 4)
		return;
	mt_tally__limit_addresses(draft->tally);
	draft->new_addresses = 0;
}

static double read_value(const struct mt_gauge *gauge, const char *cgroup, __u32 pid)
{
	for (unsigned int i = 0; mt_locking_gauges[i]; i++)
		if (mt_locking_gauges[i] == gauge)
			return mt_opener__gauge(pid, i);
	return gauge->read("", cgroup, pid);
}

static void read_gauge(struct mt_draft *draft, const struct mt_key *key,
		       const union mt_label *labels)
{
	const struct mt_gauge *gauge = draft->spec.gauge;
	__u64 subject = mt_mix(draft->spec.required == MT_DIM(PID) ? key->image : 0,
			       labels[__builtin_ctzll(draft->spec.required)].number);
	struct last_reading *last = &draft->last[subject % READING_SLOTS], before = *last;
	bool follows = before.subject == subject;
	struct mt_gauge_sums readings = {};
	__u64 now_ns = mt_now_ns();

	if ((follows && now_ns - before.time_ns < gauge->interval_ns) ||
	    (gauge->is_due && !gauge->is_due(labels)))
		return;
	*last = (struct last_reading){ subject, now_ns,
				       read_value(gauge,
						  mt_label__known(labels[MT_DIM_CGROUP]) ?
							  labels[MT_DIM_CGROUP].text :
							  NULL,
						  key->pid) };
	readings.peak = last->value;
	readings.seconds =
		(double)(follows ? now_ns - before.time_ns : gauge->interval_ns) / MT_NS_PER_S;
	if (gauge->kind == MT_GAUGE_RISE)
		readings.sum = follows ? last->value - before.value : NAN;
	else
		readings.sum = last->value * readings.seconds;
	if (readings.sum >= 0)
		mt_cell__add(mt_tally__cell(draft->tally, labels),
			     &(struct mt_cell){ .readings = &readings });
}

void mt_draft__read_gauge(struct mt_draft *draft, const struct mt_key *key,
			  const union mt_label *labels)
{
	if (draft->last && mt_label__known(labels[__builtin_ctzll(draft->spec.required)]))
		read_gauge(draft, key, labels);
}

struct mt_tally *mt_draft__take(struct mt_draft *draft)
{
	struct mt_tally *tally = draft->tally;

	draft->tally = new_tally(draft);
	if (draft->clock_offset_ns)
		draft->clock_offset_ns = g_get_real_time() * 1000 - mt_now_ns();
	draft->new_addresses = 0;
	return tally;
}
