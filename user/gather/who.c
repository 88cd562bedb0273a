// SPDX-License-Identifier: GPL-2.0
/* Labelers for who ran: the cgroup, its container, and the task. */
#include <string.h>
#include "gather/labeler.h"
#include "names/cgroups.h"

static bool has_cgroups(const struct mt_labeling *labeling)
{
	return mt_profile__has(labeling->profile, MT_HAS_CGROUP);
}

static void name_cgroup(void *state, const struct mt_key *key, const struct mt_sums *sums,
			union mt_label *labels)
{
	struct mt_labeling *labeling = state;
	const struct mt_cgroup *cgroup =
		mt_cgroups__find(labeling->cgroups, key->cgroup, key->cgroup_v1);

	if (!cgroup)
		return;
	labels[MT_DIM_CGROUP] = cgroup->path;
	labels[MT_DIM_CONTAINER] = cgroup->container;
	labels[MT_DIM_POD] = cgroup->pod;
	labels[MT_DIM_NAMESPACE] = cgroup->namespace;
	labels[MT_DIM_OWNER] = cgroup->owner;
}

const struct mt_labeler mt_labeler_cgroup = {
	.gives = MT_DIMS_CGROUP,
	.fields = MT_FIELD_CGROUP,
	.applies = has_cgroups,
	.label = name_cgroup,
};

static void name_pid(void *state, const struct mt_key *key, const struct mt_sums *sums,
		     union mt_label *labels)
{
	if (key->pid != MT_NO_TASK)
		labels[MT_DIM_PID].number = key->pid;
}

const struct mt_labeler mt_labeler_pid = {
	.gives = MT_DIM(PID),
	.fields = MT_FIELD_PID,
	.label = name_pid,
};

static void name_tid(void *state, const struct mt_key *key, const struct mt_sums *sums,
		     union mt_label *labels)
{
	if (key->tid != MT_NO_TASK)
		labels[MT_DIM_TID].number = key->tid;
}

const struct mt_labeler mt_labeler_tid = {
	.gives = MT_DIM(TID),
	.fields = MT_FIELD_TID,
	.label = name_tid,
};

/* The state is the last label, which is kept alive while it is lent. */
static void *start_comm(struct mt_labeling *labeling)
{
	return g_memdup2(&MT_LABEL(MT_UNKNOWN), sizeof(union mt_label));
}

static void name_comm(void *state, const struct mt_key *key, const struct mt_sums *sums,
		      union mt_label *labels)
{
	union mt_label *last = state;
	char comm[MT_COMM_LEN + 1] = {};

	memcpy(comm, key->comm, MT_COMM_LEN);
	if (!mt_label__known(*last) || strcmp(last->text, comm) != 0) {
		mt_label__unref(*last);
		*last = mt_label__new(*comm ? comm : NULL);
	}
	labels[MT_DIM_COMM] = *last;
}

static void stop_comm(void *state)
{
	mt_label__unref(*(union mt_label *)state);
	g_free(state);
}

const struct mt_labeler mt_labeler_comm = {
	.gives = MT_DIM(COMM),
	.fields = MT_FIELD_COMM,
	.start = start_comm,
	.label = name_comm,
	.stop = stop_comm,
};

static bool lacks_cgroups(const struct mt_labeling *labeling)
{
	return !has_cgroups(labeling);
}

static void name_owner(void *state, const struct mt_key *key, const struct mt_sums *sums,
		       union mt_label *labels)
{
	labels[MT_DIM_OWNER] = labels[MT_DIM_COMM];
}

const struct mt_labeler mt_labeler_command_as_owner = {
	.gives = MT_DIM(OWNER),
	.uses = MT_DIM(COMM),
	.applies = lacks_cgroups,
	.label = name_owner,
};
