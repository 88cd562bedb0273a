/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Our end of the inspector. A cell of a managed process is held until the inspector has named it,
 * which is usually by the next drain. If that takes too long, it goes on with its native names.
 */
#ifndef MT_CLIENT_H
#define MT_CLIENT_H

#include "names/runtime/messages.h"
#include "names/tasks.h"

struct mt_inspector;
struct mt_profile;

struct mt_managed_names {
	const char *text[MT_NR_ANSWER_TEXTS]; /* NULL if unknown */
	const struct mt_object *file;	      /* the runtime's */
	__u64 native_end;
};

/* Tells BPF of a process; @plan is NULL when it is forgotten. */
typedef void (*mt_plan_fn)(void *context, struct mt_process_id id,
			   const struct mt_snapshot_plan *plan);
/* @item is a copy of what was held. */
typedef void (*mt_release_fn)(void *context, void *item, size_t size,
			      const struct mt_managed_names *names);

/* @wants may have MT_QUERY_STACK and MT_QUERY_OBJECT. */
struct mt_inspector *mt_inspector__new(struct mt_tasks *tasks, unsigned int wants);
void mt_inspector__free(struct mt_inspector *inspector);

/* Starts its process ahead of need. False if that cannot be done now. */
bool mt_inspector__start(struct mt_inspector *inspector);

/* For the feeder. The descriptor stays the same, and is readable when there is work. */
void mt_inspector__on_plan(struct mt_inspector *inspector, mt_plan_fn function, void *context);
int mt_inspector__fd(const struct mt_inspector *inspector);
/* Takes replies and sends queries. It never waits. */
void mt_inspector__work(struct mt_inspector *inspector);
/* To be called before its cell comes. */
void mt_inspector__snapshot(struct mt_inspector *inspector, const struct mt_snapshot *snapshot,
			    size_t size);
/* Whether so many snapshots wait that their cells should be fed now. */
bool mt_inspector__is_crowded(const struct mt_inspector *inspector);

/* Starts to read the process of @key if it is managed. Holding a cell does that too. */
void mt_inspector__notice(struct mt_inspector *inspector, const struct mt_key *key,
			  const struct mt_when *when);
/* Whether it has taken @item, which is whatever the caller has of the cell with that key. */
bool mt_inspector__hold(struct mt_inspector *inspector, const struct mt_key *key,
			const struct mt_when *when, const void *item, size_t size);
/* Hands back the cells that are named or overdue. With @all, it waits a moment for the rest. */
void mt_inspector__release(struct mt_inspector *inspector, bool all, mt_release_fn function,
			   void *context);
/* Tells @profile which processes could not be read. */
void mt_inspector__end_period(struct mt_inspector *inspector, struct mt_profile *profile);

/* Whether @names has the frames of a stack from the one at @address outwards. */
bool mt_managed_names__take_over(const struct mt_managed_names *names, struct mt_tasks *tasks,
				 const struct mt_when *when, __u64 address);

#endif
