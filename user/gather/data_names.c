// SPDX-License-Identifier: GPL-2.0
/* Labelers for the address of a sample: its page, line, mapping, variable and field. */
#include "gather/label_cache.h"
#include "names/classes.h"
#include "names/data.h"
#include "profile/host.h"

static void *start_page(struct mt_labeling *labeling)
{
	return GSIZE_TO_POINTER(mt_host__page_size(labeling->profile));
}

static void name_page(void *size, const struct mt_key *key, const struct mt_sums *sums,
		      union mt_label *labels)
{
	if (key->addr)
		labels[MT_DIM_PAGE].number = key->addr - key->addr % GPOINTER_TO_SIZE(size);
}

const struct mt_labeler mt_labeler_page = {
	.gives = MT_DIM(PAGE),
	.fields = MT_FIELD_PAGE,
	.start = start_page,
	.label = name_page,
};

static void *start_line(struct mt_labeling *labeling)
{
	return GSIZE_TO_POINTER(labeling->line_size);
}

static void name_line(void *size, const struct mt_key *key, const struct mt_sums *sums,
		      union mt_label *labels)
{
	if (key->addr)
		labels[MT_DIM_LINE].number = key->addr - key->addr % GPOINTER_TO_SIZE(size);
}

const struct mt_labeler mt_labeler_line = {
	.gives = MT_DIM(LINE),
	.fields = MT_FIELD_ADDR,
	.start = start_line,
	.label = name_line,
};

static bool has_address(const struct mt_key *key)
{
	return key->addr && !(key->marks & MT_MARK_GUEST);
}

static void name_region(void *state, const struct mt_key *key, const struct mt_sums *sums,
			union mt_label *labels)
{
	struct mt_label_cache *cache = state;
	struct mt_region region;

	if (!has_address(key) ||
	    !mt_data__region(cache->labeling->symbols, MT_WHEN(key, sums), key->addr, &region))
		return;
	mt_label_cache__set(cache, labels, MT_DIM_REGION, region.name);
	labels[MT_DIM_REGION_KIND].number = region.kind;
}

const struct mt_labeler mt_labeler_region = {
	.gives = MT_DIM(REGION) | MT_DIM(REGION_KIND),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_PAGE,
	.start = mt_label_cache__start,
	.label = name_region,
	.stop = mt_label_cache__stop,
};

static void name_inferred_region(void *state, const struct mt_key *key, const struct mt_sums *sums,
				 union mt_label *labels)
{
	struct mt_label_cache *cache = state;
	struct mt_region region;

	if (key->marks & MT_MARK_INFERRED && has_address(key) &&
	    mt_data__region(cache->labeling->symbols, MT_WHEN(key, sums), key->addr, &region))
		mt_label_cache__set(cache, labels, MT_DIM_INFERRED_REGION, region.name);
}

const struct mt_labeler mt_labeler_inferred_region = {
	.gives = MT_DIM(INFERRED_REGION),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_PAGE,
	.takes_inferred = true,
	.start = mt_label_cache__start,
	.label = name_inferred_region,
	.stop = mt_label_cache__stop,
};

static void name_variable(void *state, const struct mt_key *key, const struct mt_sums *sums,
			  union mt_label *labels)
{
	const struct mt_label_cache *cache = state;

	if (has_address(key))
		labels[MT_DIM_VAR].number =
			mt_data__variable(cache->labeling->symbols, MT_WHEN(key, sums), key->addr);
}

static void resolve_variable(void *state, __u64 dims, union mt_label *labels)
{
	struct mt_label_cache *cache = state;

	mt_label_cache__set(
		cache, labels, MT_DIM_VAR,
		mt_data__variable_name(cache->labeling->symbols, labels[MT_DIM_VAR].number));
}

const struct mt_labeler mt_labeler_variable = {
	.gives = MT_DIM(VAR),
	.deferred = MT_DIM(VAR),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_ADDR,
	.start = mt_label_cache__start,
	.label = name_variable,
	.resolve = resolve_variable,
	.stop = mt_label_cache__stop,
};

/* Whether the sample's IP is that of the instruction that made the access. */
static bool is_at_access(const struct mt_profile *profile, const struct mt_key *key, enum mt_op op)
{
	if (op == MT_OP_NONE || op == MT_OP_EXEC || key->marks & (MT_MARK_KERNEL | MT_MARK_GUEST))
		return false;
	/* A fault in fetching an instruction has an address within that instruction. */
	return mt_profile__has(profile, MT_HAS_ACTIVITY) ||
	       (key->addr && key->addr - key->ip >= 16);
}

struct fields {
	struct mt_label_cache *cache;
	struct mt_classes *classes;
};

static void *start_field(struct mt_labeling *labeling)
{
	struct fields fields = { mt_label_cache__start(labeling),
				 mt_classes__new(labeling->symbols) };

	return g_memdup2(&fields, sizeof(fields));
}

static __u64 field_of(const struct mt_labeling *labeling, const struct mt_key *key,
		      const struct mt_when *when, bool at_access)
{
	__u64 field = MT_UNKNOWN;

	if (has_address(key) && !(key->marks & MT_MARK_INFERRED))
		field = mt_data__global_field(labeling->symbols, when, key->addr);
	if (field == MT_UNKNOWN && at_access)
		field = mt_data__accessed_field(labeling->symbols, when, key->ip);
	return field;
}

static void name_field(void *state, const struct mt_key *key, const struct mt_sums *sums,
		       union mt_label *labels)
{
	struct fields *fields = state;
	const struct mt_labeling *labeling = fields->cache->labeling;
	const struct mt_when *when = MT_WHEN(key, sums);
	bool at_access = is_at_access(labeling->profile, key, labels[MT_DIM_OP].number);
	__u64 field = field_of(labeling, key, when, at_access);

	labels[MT_DIM_TYPE].number = labels[MT_DIM_FIELD].number = field;
	if (field == MT_UNKNOWN && at_access && labeling->live)
		labels[MT_DIM_TYPE].number =
			mt_classes__vote(fields->classes, when, key->ip, key->addr);
}

static void resolve_field(void *state, __u64 dims, union mt_label *labels)
{
	struct fields *fields = state;
	struct mt_label_cache *cache = fields->cache;
	__u64 number = labels[__builtin_ctzll(dims)].number;
	g_autofree char *type = mt_classes__name(fields->classes, number), *field = NULL;
	g_autoptr(GVariant) reply =
		type ? NULL : mt_data__describe(cache->labeling->symbols, number);

	if (reply)
		g_variant_get(reply, "(^ay^ay)", &type, &field);
	if (dims & MT_DIM(TYPE))
		mt_label_cache__set(cache, labels, MT_DIM_TYPE, type);
	if (dims & MT_DIM(FIELD))
		mt_label_cache__set(cache, labels, MT_DIM_FIELD, field);
}

static void finish_field(void *state, struct mt_profile *profile)
{
	mt_classes__end_period(((struct fields *)state)->classes);
}

static void stop_field(void *state)
{
	struct fields *fields = state;

	mt_label_cache__stop(fields->cache);
	mt_classes__free(fields->classes);
	g_free(fields);
}

const struct mt_labeler mt_labeler_field = {
	.gives = MT_DIM(TYPE) | MT_DIM(FIELD),
	.deferred = MT_DIM(TYPE) | MT_DIM(FIELD),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_ADDR,
	.extra_fields = MT_FIELD_IP,
	.takes_inferred = true,
	.start = start_field,
	.label = name_field,
	.resolve = resolve_field,
	.finish = finish_field,
	.stop = stop_field,
};

static void name_struct(void *state, const struct mt_key *key, const struct mt_sums *sums,
			union mt_label *labels)
{
	const struct mt_labeling *labeling = ((struct mt_label_cache *)state)->labeling;

	labels[MT_DIM_STRUCT].number =
		field_of(labeling, key, MT_WHEN(key, sums),
			 is_at_access(labeling->profile, key, labels[MT_DIM_OP].number));
	if (mt_label__known(labels[MT_DIM_STRUCT]))
		mt_data__reserve_struct(labeling->symbols, labels[MT_DIM_STRUCT].number);
}

static void resolve_struct(void *state, __u64 dims, union mt_label *labels)
{
	struct mt_label_cache *cache = state;
	g_autoptr(GVariant) reply =
		mt_data__describe_struct(cache->labeling->symbols, labels[MT_DIM_STRUCT].number);

	mt_label_cache__set(cache, labels, MT_DIM_STRUCT,
			    reply ? g_variant_get_bytestring(reply) : NULL);
}

const struct mt_labeler mt_labeler_struct = {
	.gives = MT_DIM(STRUCT),
	.deferred = MT_DIM(STRUCT),
	.fields = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_ADDR,
	.extra_fields = MT_FIELD_IP,
	.takes_inferred = true,
	.start = mt_label_cache__start,
	.label = name_struct,
	.resolve = resolve_struct,
	.stop = mt_label_cache__stop,
};
