// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include "base/text.h"
#include "format/draw.h"
#include "serve/totals.h"

/* A path may have 4,096 bytes, and every series repeats it. */
#define LONGEST_LABEL 400
#define NAME_DIMS     (MT_DIM(CGROUP) | MT_DIM(CONTAINER) | MT_DIM(POD) | MT_DIM(NAMESPACE))

static const struct mt_tally_spec period_tally = {
	.name = "serve",
	.dims = NAME_DIMS | MT_DIM(EVENT) | MT_DIM(OP) | MT_DIM(LEVEL) | MT_DIM(ACTIVITY),
	.kept = MT_DIM(ACTIVITY),
	.max_rows = 32768,
};

void mt_totals__needs(struct mt_needs *needs)
{
	g_array_append_val(needs->tallies, period_tally);
}

static void free_account(void *data)
{
	struct mt_cgroup_totals *account = data;

	for (enum mt_op op = 0; op < MT_OP_NONE; op++)
		mt_cell__clear(&account->latency[op]);
	g_free(account->labels);
	g_free(account->path);
	g_free(account);
}

static struct mt_cgroup_totals *open_account(struct mt_totals *totals, const char *labels,
					     const char *path)
{
	struct mt_cgroup_totals *account = g_new0(struct mt_cgroup_totals, 1);

	account->labels = g_strdup(labels);
	account->path = g_strdup(path);
	g_hash_table_insert(totals->accounts, account->labels, account);
	return account;
}

static struct mt_cgroup_totals *show(struct mt_totals *totals, struct mt_cgroup_totals *account)
{
	account->shown = true;
	g_ptr_array_add(totals->shown, account);
	return account;
}

struct mt_totals *mt_totals__new(unsigned int max_shown, __u64 expiry_ns)
{
	struct mt_totals *totals = g_new0(struct mt_totals, 1);

	totals->max_shown = max_shown;
	totals->expiry_ns = expiry_ns;
	totals->accounts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_account);
	totals->shown = g_ptr_array_new();
	totals->overhead_s = NAN;
	memset(totals->counts, 0xff, sizeof(totals->counts));
	/* A real path starts with a slash. */
	show(totals, open_account(totals, "cgroup=\"other\",container=\"other\"", NULL));
	return totals;
}

void mt_totals__free(struct mt_totals *totals)
{
	for (enum mt_op op = 0; op < MT_OP_NONE; op++)
		for (enum mt_level level = 0; level < MT_LEVEL_NONE; level++)
			mt_cell__clear(&totals->levels[op][level]);
	g_ptr_array_unref(totals->shown);
	g_hash_table_unref(totals->accounts);
	mt_profile__free(totals->latest);
	g_free(totals);
}

/* Names that come out alike, as two bytes that are not UTF-8 do, share an account. */
static char *labels_of(const struct mt_row *cgroup)
{
	GString *labels = g_string_new(NULL);

	mt_for_each_dim(dim, NAME_DIMS) {
		g_autofree char *whole = mt_text__printable(mt_row__text(cgroup, dim) ?: "");
		g_autofree char *value = mt_draw__text(whole, LONGEST_LABEL);

		if (!*value)
			continue;
		g_string_append_printf(labels, "%s%s=\"", labels->len ? "," : "",
				       mt_dims[dim].name);
		for (const char *byte = value; *byte; byte++) {
			if (*byte == '"' || *byte == '\\')
				g_string_append_c(labels, '\\');
			g_string_append_c(labels, *byte);
		}
		g_string_append_c(labels, '"');
	}
	return g_string_free(labels, FALSE);
}

static bool is_idle(const struct mt_totals *totals, const struct mt_cgroup_totals *account,
		    __u64 now_ns)
{
	return account->path && now_ns - account->sampled_ns >= totals->expiry_ns;
}

/* An idle cgroup gives way, but keeps its totals, so that its counters go on if it returns. */
static bool make_room(struct mt_totals *totals, __u64 now_ns)
{
	struct mt_cgroup_totals *idlest = NULL;

	if (totals->shown->len <= totals->max_shown)
		return true;
	mt_for_each(struct mt_cgroup_totals, account, totals->shown)
		if (is_idle(totals, account, now_ns) &&
		    (!idlest || account->sampled_ns < idlest->sampled_ns))
			idlest = account;
	if (!idlest)
		return false;
	idlest->shown = false;
	return g_ptr_array_remove(totals->shown, idlest);
}

static void add_time(struct mt_cgroup_totals *account, const struct mt_row *row)
{
	__u64 activity = mt_row__number(row, MT_DIM_ACTIVITY), op = mt_row__number(row, MT_DIM_OP);

	account->cpu_ns += row->cell.events;
	if (op <= MT_OP_STORE)
		account->memory_ns[op] += row->cell.events;
	else if (activity >= MT_ACTIVITY_KERNEL)
		account->undecoded_ns += row->cell.events;
}

static void add_row(struct mt_totals *totals, struct mt_cgroup_totals *account,
		    const struct mt_row *row)
{
	__u64 op = mt_row__number(row, MT_DIM_OP), level = mt_row__number(row, MT_DIM_LEVEL);

	if (totals->latest->info.unit == MT_UNIT_NS) {
		add_time(account, row);
	} else if (totals->latest->info.unit == MT_UNIT_FAULTS) {
		bool major = g_str_has_prefix(mt_row__text(row, MT_DIM_EVENT) ?: "", "major");

		account->faults[major ? MT_FAULT_MAJOR : MT_FAULT_MINOR] += row->cell.events;
	} else if (op < MT_OP_NONE && level < MT_LEVEL_NONE) {
		account->accesses[op][level] += row->cell.events;
		mt_cell__add(&account->latency[op], &row->cell);
		mt_cell__add(&totals->levels[op][level], &row->cell);
	}
}

static void add_rows(struct mt_totals *totals, struct mt_cgroup_totals *account,
		     const GPtrArray *rows, __u64 now_ns)
{
	account->sampled_ns = now_ns;
	mt_for_each(struct mt_row, row, rows)
		add_row(totals, account, row);
}

static struct mt_cgroup_totals *admit(struct mt_totals *totals, const struct mt_row *cgroup,
				      __u64 now_ns, bool *is_full)
{
	g_autofree char *labels = *is_full ? NULL : labels_of(cgroup);
	struct mt_cgroup_totals *account =
		labels ? g_hash_table_lookup(totals->accounts, labels) : NULL;

	if (account && account->shown)
		return account;
	*is_full = *is_full || !make_room(totals, now_ns);
	if (*is_full)
		return totals->shown->pdata[0];
	return show(totals,
		    account ?: open_account(totals, labels, mt_row__text(cgroup, MT_DIM_CGROUP)));
}

static double by_events(const struct mt_row *row, const void *unused)
{
	return row->cell.events;
}

/* NULL if it has no series of its own now. */
static struct mt_cgroup_totals *find_shown(const struct mt_totals *totals,
					   const struct mt_row *cgroup)
{
	g_autofree char *labels = labels_of(cgroup);
	struct mt_cgroup_totals *account = g_hash_table_lookup(totals->accounts, labels);

	if (!mt_label__known(mt_row__label(cgroup, MT_DIM_CGROUP)))
		return totals->shown->pdata[0];
	return account && account->shown ? account : NULL;
}

/* Those that have series come first, so that none of them is taken for idle. */
static void add_cgroups(struct mt_totals *totals, const struct mt_tally *tally, __u64 now_ns)
{
	g_autoptr(MtTally) cgroups = mt_tally__group(tally, NAME_DIMS);
	g_autoptr(GHashTable) members = mt_tally__members(tally, cgroups);
	g_autoptr(GPtrArray) newcomers = g_ptr_array_new();
	bool is_full = false;

	mt_tally__sort(cgroups, by_events, NULL);
	mt_for_each_row(cgroup, cgroups) {
		struct mt_cgroup_totals *account = find_shown(totals, cgroup);

		if (account)
			add_rows(totals, account, g_hash_table_lookup(members, cgroup), now_ns);
		else
			g_ptr_array_add(newcomers, cgroup);
	}
	mt_for_each(struct mt_row, cgroup, newcomers)
		add_rows(totals, admit(totals, cgroup, now_ns, &is_full),
			 g_hash_table_lookup(members, cgroup), now_ns);
}

void mt_totals__add(struct mt_totals *totals, struct mt_profile *profile, __u64 now_ns)
{
	double overhead_s = profile->overhead * profile->duration_s * profile->cpus_covered;

	mt_profile__free(totals->latest);
	totals->latest = profile;
	add_cgroups(totals, mt_profile__get(profile, &period_tally), now_ns);
	g_ptr_array_set_size(profile->estimates, 0);
	g_ptr_array_set_size(profile->tallies, 0);

	for (enum mt_count count = 0; count < MT_NR_COUNTS; count++)
		if (totals->counts[count] == MT_UNKNOWN)
			totals->counts[count] = profile->counts[count];
		else if (profile->counts[count] != MT_UNKNOWN)
			totals->counts[count] += profile->counts[count];
	if (isfinite(overhead_s))
		totals->overhead_s = fmax(totals->overhead_s, 0) + overhead_s;
}

void mt_totals__expire(struct mt_totals *totals, __u64 now_ns,
		       bool (*exists)(void *context, const char *path), void *context)
{
	struct mt_cgroup_totals *account;
	GHashTableIter each;

	g_hash_table_iter_init(&each, totals->accounts);
	while (g_hash_table_iter_next(&each, NULL, (void **)&account)) {
		if (!is_idle(totals, account, now_ns) ||
		    now_ns - account->checked_ns < totals->expiry_ns)
			continue;
		account->checked_ns = now_ns;
		if (exists(context, account->path))
			continue;
		if (account->shown)
			g_ptr_array_remove(totals->shown, account);
		g_hash_table_iter_remove(&each);
	}
}
