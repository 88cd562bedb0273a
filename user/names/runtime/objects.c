// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "account.h"
#include "arch/insn/isa.h"
#include "names/runtime/objects.h"

#define OBJECT_READS 8192
#define MAX_SITES    16384
/* The votes of a site are halved here, so that it can change its mind. */
#define MAX_VOTES 64
/* A site that has this many is looked at for only one sample in so many. */
#define ENOUGH_VOTES 8
/* How far back the header of an array is sought. */
#define MAX_ARRAY_SCAN 2048

#ifdef __aarch64__
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_X86_64
#endif

/* A running majority: the lead is the leader's votes less those of all others. */
struct poll {
	char *leader;
	unsigned int lead;
};

/* An instruction; in an interpreter or a shared stub, as it runs for one place in the program. */
struct site {
	__u64 id;
	struct poll type, member;
	unsigned int votes, failures, samples;
	bool is_decoded, has_index;
	__s64 displacement;
};

struct mt_object_finder {
	const struct mt_managed *runtime;
	void *state;
	struct mt_remote *remote;
	struct mt_snapshot_plan plan;
	GHashTable *sites;
};

static void free_site(void *data)
{
	struct site *site = data;

	g_free(site->type.leader);
	g_free(site->member.leader);
	g_free(site);
}

struct mt_object_finder *mt_object_finder__new(const struct mt_managed *runtime, void *state,
					       struct mt_remote *remote,
					       const struct mt_snapshot_plan *plan)
{
	struct mt_object_finder finder = { runtime, state, remote, *plan,
					   g_hash_table_new_full(g_int64_hash, g_int64_equal,
								 free_site, NULL) };

	return g_memdup2(&finder, sizeof(finder));
}

void mt_object_finder__forget(struct mt_object_finder *finder)
{
	g_hash_table_remove_all(finder->sites);
}

void mt_object_finder__free(struct mt_object_finder *finder)
{
	g_hash_table_unref(finder->sites);
	g_free(finder);
}

static struct site *site_of(struct mt_object_finder *finder, const struct mt_query *query,
			    __u64 origin, const struct mt_snapshot *snapshot)
{
	__u64 id = mt_mix(0, origin);
	struct site *site;

	if (query->flags & MT_QUERY_GENERATED)
		id = mt_mix(id, mt_remote__word(finder->remote, query->ip));
	else if (snapshot && snapshot->nr_words >= 2 && finder->plan.walk != MT_WALK_COPY)
		id = mt_mix(mt_mix(id, snapshot->words[0]), snapshot->words[1]);
	site = g_hash_table_lookup(finder->sites, &id);
	if (site)
		return site;
	if (g_hash_table_size(finder->sites) >= MAX_SITES)
		g_hash_table_remove_all(finder->sites);
	site = g_memdup2(&(struct site){ id }, sizeof(*site));
	g_hash_table_add(finder->sites, site);
	return site;
}

static void decode(struct mt_object_finder *finder, __u64 ip, struct site *site)
{
	struct mt_insn insn;
	__u8 bytes[16];

	if (site->is_decoded || !mt_remote__read(finder->remote, ip, bytes, sizeof(bytes)) ||
	    !mt_isa__of_machine(OWN_MACHINE)->decode(bytes, sizeof(bytes), &insn) ||
	    insn.operand.op == MT_OP_NONE)
		return;
	site->is_decoded = true;
	site->has_index = insn.operand.index != MT_REG_NONE;
	site->displacement = insn.operand.displacement;
}

static void clear(struct mt_object_name *name)
{
	g_free(name->type);
	g_free(name->member);
	*name = (struct mt_object_name){};
}

static bool by_snapshot(struct mt_object_finder *finder, const struct mt_query *query,
			const struct mt_snapshot *snapshot, struct mt_object_name *name)
{
	struct mt_candidate candidate;

	if (!snapshot || !snapshot->object || !query->address)
		return false;
	candidate.start = snapshot->object;
	memcpy(candidate.header, snapshot->header, sizeof(candidate.header));
	finder->runtime->object(finder->state, &candidate, query->address, name);
	return name->type;
}

static bool read_candidate(struct mt_object_finder *finder, __u64 start,
			   struct mt_candidate *candidate)
{
	candidate->start = start;
	return start % sizeof(__u64) == 0 &&
	       mt_remote__read(finder->remote, start, candidate->header, sizeof(candidate->header));
}

static bool is_in_object(struct mt_object_finder *finder, __u64 start, __u64 address,
			 struct mt_object_name *name)
{
	struct mt_candidate candidate;

	if (read_candidate(finder, start, &candidate))
		finder->runtime->object(finder->state, &candidate, address, name);
	return name->type;
}

static bool by_instruction(struct mt_object_finder *finder, const struct mt_query *query,
			   struct site *site, struct mt_object_name *name)
{
	__u64 address = query->address;

	decode(finder, query->ip, site);
	if (!site->is_decoded)
		return false;
	if (is_in_object(finder, address - site->displacement - finder->plan.tag, address, name))
		return true;
	if (!site->has_index || !finder->runtime->moves_objects)
		return false;
	for (__u64 back = address % 8; back < MAX_ARRAY_SCAN && !name->type; back += 8)
		is_in_object(finder, address - back, address, name);
	if (!name->is_array)
		clear(name);
	return name->type;
}

static bool by_owner(struct mt_object_finder *finder, const struct mt_query *query,
		     const struct mt_snapshot *snapshot, struct mt_object_name *name)
{
	struct mt_candidate candidate;

	for (int i = 0; finder->runtime->owner && snapshot && i < MT_SNAPSHOT_REGS && !name->type;
	     i++)
		if (snapshot->regs[i] >> 16 &&
		    read_candidate(finder, snapshot->regs[i], &candidate))
			finder->runtime->owner(finder->state, &candidate, query->address, name);
	return name->type;
}

static void cast(struct poll *poll, const char *choice)
{
	if (!poll->lead) {
		g_free(poll->leader);
		poll->leader = g_strdup(choice);
	}
	poll->lead += g_strcmp0(poll->leader, choice) ? -1 : 1;
}

/* One with at least nine votes in ten, or NULL. */
static const char *winner(const struct poll *poll, unsigned int votes)
{
	return poll->lead * 10 >= votes * 8 ? poll->leader : NULL;
}

void mt_object_finder__vote(struct mt_object_finder *finder, const struct mt_query *query,
			    __u64 origin, const struct mt_snapshot *snapshot)
{
	struct mt_object_name name = {};
	struct site *site;

	finder->remote->reads_left = OBJECT_READS;
	site = site_of(finder, query, origin, snapshot);
	if (!query->address ||
	    (site->votes + site->failures >= ENOUGH_VOTES && ++site->samples % ENOUGH_VOTES))
		return;
	if (by_snapshot(finder, query, snapshot, &name) ||
	    by_instruction(finder, query, site, &name) ||
	    by_owner(finder, query, snapshot, &name)) {
		cast(&site->type, name.type);
		cast(&site->member, name.member);
		site->votes++;
	} else {
		site->failures++;
	}
	clear(&name);
	if (site->votes + site->failures < MAX_VOTES)
		return;
	site->votes /= 2;
	site->failures /= 2;
	site->type.lead /= 2;
	site->member.lead /= 2;
}

static void by_votes(struct mt_object_finder *finder, const struct site *site,
		     struct mt_object_name *name)
{
	/* Where objects have moved away, most looks find nothing, and the rest are by chance. */
	if (finder->runtime->moves_objects && (site->votes < 2 || site->votes < site->failures))
		return;
	name->type = g_strdup(winner(&site->type, site->votes));
	name->member = g_strdup(winner(&site->member, site->votes));
}

static bool may_have_moved(struct mt_object_finder *finder, const struct mt_snapshot *snapshot)
{
	if (!finder->runtime->moves_objects)
		return false;
	return !finder->plan.collections || !snapshot || snapshot->collecting ||
	       snapshot->collections !=
		       mt_remote__number(finder->remote, finder->plan.collections, sizeof(__u32));
}

void mt_object_finder__name(struct mt_object_finder *finder, const struct mt_query *query,
			    __u64 origin, const struct mt_snapshot *snapshot, char **type,
			    char **field)
{
	struct mt_object_name name = {};
	struct site *site;

	finder->remote->reads_left = OBJECT_READS;
	if (!by_snapshot(finder, query, snapshot, &name)) {
		site = site_of(finder, query, origin, snapshot);
		if (!query->address || may_have_moved(finder, snapshot) ||
		    !by_instruction(finder, query, site, &name))
			by_votes(finder, site, &name);
	}
	if (name.type && name.member)
		*field = g_strconcat(name.type, name.member, NULL);
	*type = g_steal_pointer(&name.type);
	clear(&name);
}
