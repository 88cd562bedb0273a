// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include "account.h"
#include "base/allowance.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/util.h"
#include "names/helper.h"
#include "names/opener.h"
#include "names/runtime/client.h"
#include "names/runtime/detect.h"
#include "names/runtime/managed.h"
#include "names/runtime/runtime.h"
#include "profile/profile.h"

#define MAX_PROCESSES	  32768
#define MAX_WAITING_BYTES (16 << 20)
#define MAX_QUERIES	  1024
/* A runtime may be loaded late, or not be ready. The wait until the next try doubles. */
#define FIRST_RETRY_NS (10 * MT_NS_PER_MS)
#define LAST_RETRY_NS  (4 * MT_NS_PER_S)
/* How long a process is kept without samples; and how long if another needs its slot. */
#define IDLE_NS		(300 * MT_NS_PER_S)
#define CROWDED_IDLE_NS (5 * MT_NS_PER_S)
/* How long an answer is waited for, and how long a snapshot is kept. */
#define PATIENCE_NS (3 * MT_NS_PER_S)
#define SNAPSHOT_NS (2500 * MT_NS_PER_MS)

#define UNREADABLE "its memory cannot be read. Run as root, or with CAP_SYS_PTRACE"
#define TOO_MANY                                                                               \
	"more than " G_STRINGIFY(MT_MAX_MANAGED_PROCESSES) " such processes are busy. Choose " \
							   "some with -p or -G"

struct process {
	struct mt_process_id id;
	int slot; /* in the inspector, or -1 */
	bool is_attaching, is_refused, was_sampled;
	unsigned int failures;
	__u64 first_ns, seen_ns, retry_ns, retry_wait_ns;
	const struct mt_managed *runtime; /* NULL if none was found so far */
	struct mt_object *file;
	char *program, *trouble;
};

/* Counted by GLib. It outlives its cell, since the timer may send a key again with a measurement.
 */
struct waiting_snapshot {
	__u64 came_ns;
	bool was_used;
	size_t size;
	struct mt_snapshot snapshot; /* cut off at that size */
};

struct held_cell {
	struct mt_process_id id;
	struct mt_query query;
	struct mt_object *file;
	struct waiting_snapshot *waiting;
	__u64 held_ns;
	char *answer;
	size_t size;
	__u64 item[];
};

struct mt_inspector {
	struct mt_tasks *tasks;
	unsigned int wants;
	struct mt_helper child;
	int epoll_fd;
	bool is_awaited, is_broken, has_failed, was_delayed;
	__u64 restart_ns, swept_ns;
	mt_plan_fn on_plan;
	void *plan_context;

	GHashTable *processes;
	struct process *slots[MT_MAX_MANAGED_PROCESSES];
	GHashTable *snapshots; /* by id */
	GQueue snapshot_order;
	size_t snapshot_bytes, new_snapshot_bytes, held_bytes;
	GQueue unanswered, answered; /* struct held_cell */
	unsigned int nr_asked;	     /* the first of the unanswered */
};

static guint hash_id(const void *data)
{
	const struct mt_process_id *id = data;

	return mt_mix(id->pid, id->image);
}

static gboolean ids_equal(const void *one, const void *other)
{
	return !memcmp(one, other, sizeof(struct mt_process_id));
}

static void free_process(void *data)
{
	struct process *process = data;

	mt_object__unref(process->file);
	g_free(process->program);
	g_free(process->trouble);
	g_free(process);
}

static void free_cell(void *data)
{
	struct held_cell *cell = data;

	mt_object__unref(cell->file);
	g_clear_pointer(&cell->waiting, g_rc_box_release);
	g_free(cell->answer);
	g_free(cell);
}

struct mt_inspector *mt_inspector__new(struct mt_tasks *tasks, unsigned int wants)
{
	struct mt_inspector *inspector = g_new0(struct mt_inspector, 1);

	inspector->tasks = tasks;
	inspector->wants = wants;
	inspector->child.heap_bytes = MT_INSPECTOR_HEAP_BYTES;
	inspector->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	inspector->processes = g_hash_table_new_full(hash_id, ids_equal, NULL, free_process);
	inspector->snapshots = g_hash_table_new(NULL, NULL);
	return inspector;
}

void mt_inspector__free(struct mt_inspector *inspector)
{
	if (!inspector)
		return;
	mt_helper__stop(&inspector->child);
	close(inspector->epoll_fd);
	g_queue_clear_full(&inspector->unanswered, free_cell);
	g_queue_clear_full(&inspector->answered, free_cell);
	g_queue_clear_full(&inspector->snapshot_order, g_rc_box_release);
	g_hash_table_unref(inspector->snapshots);
	g_hash_table_unref(inspector->processes);
	g_free(inspector);
}

void mt_inspector__on_plan(struct mt_inspector *inspector, mt_plan_fn function, void *context)
{
	inspector->on_plan = function;
	inspector->plan_context = context;
}

int mt_inspector__fd(const struct mt_inspector *inspector)
{
	return inspector->epoll_fd;
}

static void set_plan(struct mt_inspector *inspector, const struct process *process,
		     const struct mt_snapshot_plan *plan)
{
	if (inspector->on_plan)
		inspector->on_plan(inspector->plan_context, process->id, plan);
}

static void set_trouble(struct process *process, const char *trouble)
{
	g_free(process->trouble);
	process->trouble = g_strdup(trouble);
}

static void free_slot(struct mt_inspector *inspector, struct process *process)
{
	struct mt_message message = { MT_MESSAGE_DETACH, process->slot };

	if (process->slot < 0)
		return;
	if (inspector->child.pid)
		mt_send_fds(inspector->child.socket, &message, sizeof(message), NULL, 0);
	set_plan(inspector, process, NULL);
	inspector->slots[process->slot] = NULL;
	process->slot = -1;
	process->is_attaching = false;
}

static bool take_slot(struct mt_inspector *inspector, struct process *process)
{
	int chosen = 0;

	for (int i = 0; i < MT_MAX_MANAGED_PROCESSES && inspector->slots[chosen]; i++)
		if (!inspector->slots[i] ||
		    inspector->slots[i]->seen_ns < inspector->slots[chosen]->seen_ns)
			chosen = i;
	if (inspector->slots[chosen]) {
		struct process *idlest = inspector->slots[chosen];

		if (process->seen_ns - idlest->seen_ns < CROWDED_IDLE_NS &&
		    !kill(idlest->id.pid, 0))
			return false;
		free_slot(inspector, idlest);
	}
	inspector->slots[chosen] = process;
	process->slot = chosen;
	return true;
}

bool mt_inspector__start(struct mt_inspector *inspector)
{
	if (inspector->child.pid)
		return true;
	if (mt_now_ns() < inspector->restart_ns ||
	    mt_helper__spawn(&inspector->child, mt_inspector_name))
		return false;
	epoll_ctl(inspector->epoll_fd, EPOLL_CTL_ADD, inspector->child.socket,
		  &(struct epoll_event){ EPOLLIN });
	return true;
}

static void attach(struct mt_inspector *inspector, struct process *process,
		   const struct mt_when *when)
{
	struct mt_message message;
	struct mt_mapping code;
	int runtime = mt_runtime__detect(inspector->tasks, when, &code);

	if (runtime < 0)
		return;
	process->runtime = mt_runtimes[runtime]->managed;
	mt_object__ref(code.object);
	mt_object__unref(process->file);
	process->file = code.object;
	process->program = process->program ?: g_strdup(mt_tasks__program(inspector->tasks, when));
	if ((kill(when->pid, 0) && errno == ESRCH) || !mt_inspector__start(inspector))
		return;
	if (mt_allowance__is_spent()) {
		inspector->was_delayed = true;
		return;
	}
	if (!take_slot(inspector, process)) {
		set_trouble(process, TOO_MANY);
		return;
	}
	message = (struct mt_message){ MT_MESSAGE_FILE, process->slot, runtime, .start = code.start,
				       code.file_offset };
	process->is_attaching = true;
	if (mt_object__send(process->file, inspector->child.socket, &message, sizeof(message))) {
		message.kind = MT_MESSAGE_ATTACH;
		if (mt_opener__send_memory(when->pid, inspector->child.socket, &message,
					   sizeof(message)))
			return;
	}
	free_slot(inspector, process);
	/* It may just have ended, with samples still on their way. */
	if (++process->failures > 2 && !kill(when->pid, 0))
		set_trouble(process, UNREADABLE);
}

static struct process *process_of(struct mt_inspector *inspector, const struct mt_key *key,
				  const struct mt_when *when)
{
	const unsigned int needed = MT_FIELD_PID | MT_FIELD_IMAGE | MT_FIELD_IP;
	struct mt_process_id id = { key->pid, key->image };
	struct process *process = g_hash_table_lookup(inspector->processes, &id);

	if (needed & ~key->fields || !key->pid || key->pid == MT_NO_TASK ||
	    key->marks & MT_MARK_GUEST)
		return NULL;
	if (!process) {
		if (g_hash_table_size(inspector->processes) >= MAX_PROCESSES)
			return NULL;
		process = g_new(struct process, 1);
		*process = (struct process){ id, -1, .first_ns = when->first_ns,
					     .retry_wait_ns = FIRST_RETRY_NS };
		g_hash_table_add(inspector->processes, process);
	}
	process->seen_ns = MAX(process->seen_ns, when->last_ns);
	process->was_sampled = true;
	if (process->slot < 0 && !process->is_refused && process->seen_ns >= process->retry_ns) {
		process->retry_ns = mt_now_ns() + process->retry_wait_ns;
		process->retry_wait_ns = MIN(2 * process->retry_wait_ns, LAST_RETRY_NS);
		attach(inspector, process, when);
	}
	return process;
}

void mt_inspector__notice(struct mt_inspector *inspector, const struct mt_key *key,
			  const struct mt_when *when)
{
	process_of(inspector, key, when);
}

static void forget_snapshots(struct mt_inspector *inspector, __u64 before_ns)
{
	struct waiting_snapshot *oldest;

	while ((oldest = g_queue_peek_head(&inspector->snapshot_order)) &&
	       (oldest->came_ns < before_ns || inspector->snapshot_bytes > MAX_WAITING_BYTES ||
		!mt_memory__has_room(MT_SHARE_SNAPSHOTS, inspector->snapshot_bytes))) {
		mt_memory__give_up(MT_SHARE_SNAPSHOTS,
				   oldest->came_ns >= before_ns && !oldest->was_used);
		inspector->snapshot_bytes -= oldest->size;
		g_hash_table_remove(inspector->snapshots, GSIZE_TO_POINTER(oldest->snapshot.id));
		g_rc_box_release(g_queue_pop_head(&inspector->snapshot_order));
	}
}

void mt_inspector__snapshot(struct mt_inspector *inspector, const struct mt_snapshot *snapshot,
			    size_t size)
{
	struct waiting_snapshot *waiting =
		g_rc_box_alloc(offsetof(struct waiting_snapshot, snapshot) + size);

	waiting->came_ns = mt_now_ns();
	waiting->was_used = false;
	waiting->size = size;
	memcpy(&waiting->snapshot, snapshot, size);
	inspector->snapshot_bytes += size;
	inspector->new_snapshot_bytes += size;
	g_hash_table_insert(inspector->snapshots, GSIZE_TO_POINTER(snapshot->id), waiting);
	g_queue_push_tail(&inspector->snapshot_order, waiting);
	forget_snapshots(inspector, 0);
}

bool mt_inspector__is_crowded(const struct mt_inspector *inspector)
{
	return inspector->new_snapshot_bytes > MAX_WAITING_BYTES / 4 ||
	       !mt_memory__has_room(MT_SHARE_SNAPSHOTS, 2 * inspector->new_snapshot_bytes);
}

static unsigned int kind_of_code(struct mt_tasks *tasks, const struct mt_object *file,
				 const struct mt_when *when, __u64 ip)
{
	struct mt_mapping mapping;

	if (mt_is_kernel_address(ip))
		return MT_QUERY_KERNEL;
	if (!mt_tasks__find(tasks, when, ip, &mapping))
		return 0;
	if (mapping.object == file)
		return MT_QUERY_RUNTIME;
	return mapping.object->kind == MT_OBJECT_ANON ? MT_QUERY_GENERATED : 0;
}

bool mt_managed_names__take_over(const struct mt_managed_names *names, struct mt_tasks *tasks,
				 const struct mt_when *when, __u64 address)
{
	if (!names || !names->text[MT_ANSWER_STACK])
		return false;
	if (address == names->native_end)
		return true;
	return kind_of_code(tasks, names->file, when, address) &
	       (names->native_end == MT_END_IN_RUNTIME ? MT_QUERY_GENERATED | MT_QUERY_RUNTIME :
							 MT_QUERY_GENERATED);
}

bool mt_inspector__hold(struct mt_inspector *inspector, const struct mt_key *key,
			const struct mt_when *when, const void *item, size_t size)
{
	struct process *process = process_of(inspector, key, when);
	struct held_cell *cell;

	if (!process || process->slot < 0 || inspector->held_bytes > MAX_WAITING_BYTES ||
	    !mt_memory__allows(MT_SHARE_MANAGED_CELLS, inspector->held_bytes))
		return false;
	cell = g_malloc(sizeof(*cell) + size);
	*cell = (struct held_cell){
		process->id,
		{ key->ip, key->addr, .slot = process->slot, inspector->wants },
		mt_object__ref(process->file),
		.held_ns = mt_now_ns(),
		.size = size,
	};
	memcpy(cell->item, item, size);
	cell->query.flags |= kind_of_code(inspector->tasks, process->file, when, key->ip);
	/* A fault in fetching an instruction has an address within that instruction. */
	if (cell->query.flags & MT_QUERY_KERNEL || key->addr - key->ip < 16 ||
	    (!key->addr && key->data_src == MT_DATA_SRC_NA))
		cell->query.flags &= ~MT_QUERY_OBJECT;
	memcpy(cell->query.comm, key->comm, MT_COMM_LEN);
	cell->waiting = g_hash_table_lookup(inspector->snapshots, GSIZE_TO_POINTER(key->snapshot));
	if (cell->waiting) {
		cell->waiting->was_used = true;
		cell->query.snapshot_size = g_rc_box_acquire(cell->waiting)->size;
	}
	inspector->held_bytes += sizeof(*cell) + cell->size + cell->query.snapshot_size;
	g_queue_push_tail(&inspector->unanswered, cell);
	return true;
}

static bool send_queries(struct mt_inspector *inspector)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	struct mt_message message = { MT_MESSAGE_QUERIES };

	g_byte_array_append(bytes, (void *)&message, sizeof(message));
	for (GList *link = inspector->unanswered.head; link && inspector->nr_asked < MAX_QUERIES;
	     link = link->next, inspector->nr_asked++) {
		struct held_cell *cell = link->data;
		const struct process *process = inspector->slots[cell->query.slot];

		if (bytes->len + sizeof(cell->query) + cell->query.snapshot_size > MT_MAX_MESSAGE)
			break;
		if (!process || !ids_equal(&process->id, &cell->id))
			cell->query.flags |= MT_QUERY_VOID;
		g_byte_array_append(bytes, (void *)&cell->query, sizeof(cell->query));
		if (cell->waiting)
			g_byte_array_append(bytes, (void *)&cell->waiting->snapshot,
					    cell->waiting->size);
		cell->query.flags |= MT_QUERY_REPEATED;
	}
	if (mt_send_fds(inspector->child.socket, bytes->data, bytes->len, NULL, 0))
		return true;
	inspector->nr_asked = 0;
	return errno == EAGAIN;
}

static void take_attach_reply(struct mt_inspector *inspector, struct mt_attach_reply *reply)
{
	struct process *process = inspector->slots[reply->message.slot % MT_MAX_MANAGED_PROCESSES];

	if (!process || !process->is_attaching)
		return;
	process->is_attaching = false;
	mt_debug("%s process %llu %s, %llu ms after its first sample", process->runtime->language,
		 process->id.pid, reply->message.count ? "is being read" : "cannot be read",
		 (mt_now_ns() - process->first_ns) / MT_NS_PER_MS);
	reply->refusal[sizeof(reply->refusal) - 1] = 0;
	process->is_refused = *reply->refusal;
	set_trouble(process, process->is_refused ? reply->refusal : NULL);
	if (reply->message.count)
		set_plan(inspector, process, &reply->plan);
	else
		free_slot(inspector, process);
}

static bool take_answers(struct mt_inspector *inspector, unsigned int count,
			 struct mt_cursor answers)
{
	if (!count || count > inspector->nr_asked)
		return false;
	for (inspector->nr_asked = 0; count; count--) {
		const __u8 *start = mt_cursor__take(&answers, 1, sizeof(__u64));
		struct held_cell *cell;

		for (int i = 0; i < MT_NR_ANSWER_TEXTS; i++)
			mt_cursor__take(
				&answers, 1,
				strnlen((const char *)answers.at, mt_cursor__left(&answers)) + 1);
		if (answers.overrun)
			return false;
		cell = g_queue_pop_head(&inspector->unanswered);
		cell->answer = g_memdup2(start, answers.at - start);
		g_queue_push_tail(&inspector->answered, cell);
	}
	return true;
}

/* False if the child has died, or talks nonsense. */
static bool take_replies(struct mt_inspector *inspector)
{
	static union {
		struct mt_message message;
		struct mt_attach_reply attach;
		char bytes[MT_MAX_MESSAGE];
	} reply;
	const struct mt_message *message = &reply.message;
	ssize_t size;

	while ((size = recv(inspector->child.socket, &reply, sizeof(reply), MSG_DONTWAIT)) >=
	       (ssize_t)sizeof(*message)) {
		if (message->kind == MT_MESSAGE_ATTACH && size == sizeof(reply.attach))
			take_attach_reply(inspector, &reply.attach);
		else if (!take_answers(inspector, message->count,
				       mt_cursor(message + 1, size - sizeof(*message), false)))
			return false;
	}
	return size < 0 && errno == EAGAIN;
}

static void exchange(struct mt_inspector *inspector)
{
	if (!inspector->child.pid || inspector->is_broken)
		return;
	inspector->is_broken =
		!take_replies(inspector) ||
		(!inspector->nr_asked && inspector->unanswered.length && !send_queries(inspector));
	if (inspector->is_broken)
		epoll_ctl(inspector->epoll_fd, EPOLL_CTL_DEL, inspector->child.socket, NULL);
}

void mt_inspector__work(struct mt_inspector *inspector)
{
	/* The feeder goes on during a wait, and must not take the reply that ends it. */
	if (!inspector->is_awaited)
		exchange(inspector);
}

static bool await_reply(struct mt_inspector *inspector)
{
	return mt_helper__await(&inspector->child, inspector->nr_asked ? POLLIN : POLLOUT) ==
	       MT_WAIT_READY;
}

/* The next process that needs one starts another. */
static void give_up_child(struct mt_inspector *inspector)
{
	mt_helper__stop(&inspector->child);
	for (int i = 0; i < MT_MAX_MANAGED_PROCESSES; i++)
		if (inspector->slots[i])
			free_slot(inspector, inspector->slots[i]);
	while (inspector->unanswered.length)
		g_queue_push_tail(&inspector->answered, g_queue_pop_head(&inspector->unanswered));
	inspector->nr_asked = 0;
	inspector->is_broken = false;
	inspector->has_failed = true;
	inspector->restart_ns = mt_now_ns() + MT_NS_PER_S;
}

static bool is_overdue(struct mt_inspector *inspector)
{
	const struct held_cell *oldest = g_queue_peek_head(&inspector->unanswered);

	return inspector->is_broken || (oldest && mt_now_ns() - oldest->held_ns > PATIENCE_NS);
}

static void sweep(struct mt_inspector *inspector, __u64 now_ns)
{
	bool is_crowded = g_hash_table_size(inspector->processes) > MAX_PROCESSES / 8;
	struct process *process;
	GHashTableIter iter;

	inspector->swept_ns = now_ns;
	g_hash_table_iter_init(&iter, inspector->processes);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&process)) {
		bool is_kept = process->runtime && !is_crowded && !kill(process->id.pid, 0);

		if (now_ns - process->seen_ns > (is_kept ? IDLE_NS : 2 * CROWDED_IDLE_NS) &&
		    !(process->trouble && process->was_sampled && !is_crowded)) {
			free_slot(inspector, process);
			g_hash_table_iter_remove(&iter);
		}
	}
}

static void release_cell(struct held_cell *cell, mt_release_fn function, void *context)
{
	struct mt_managed_names names = { .file = cell->file };

	if (cell->answer) {
		const char *text = cell->answer + sizeof(names.native_end);

		memcpy(&names.native_end, cell->answer, sizeof(names.native_end));
		for (int i = 0; i < MT_NR_ANSWER_TEXTS; i++, text += strlen(text) + 1)
			names.text[i] = *text ? text : NULL;
	}
	function(context, cell->item, cell->size, &names);
	free_cell(cell);
}

void mt_inspector__release(struct mt_inspector *inspector, bool all, mt_release_fn function,
			   void *context)
{
	struct held_cell *cell;

	mt_inspector__work(inspector);
	inspector->is_awaited = true;
	while (all && inspector->unanswered.length && !is_overdue(inspector) &&
	       await_reply(inspector))
		exchange(inspector);
	inspector->is_awaited = false;
	if (is_overdue(inspector) || (all && inspector->unanswered.length))
		give_up_child(inspector);
	while ((cell = g_queue_pop_head(&inspector->answered))) {
		inspector->held_bytes -= sizeof(*cell) + cell->size + cell->query.snapshot_size;
		release_cell(cell, function, context);
	}
	inspector->new_snapshot_bytes = 0;
	forget_snapshots(inspector, mt_now_ns() - SNAPSHOT_NS);
	if (mt_now_ns() - inspector->swept_ns > PATIENCE_NS)
		sweep(inspector, mt_now_ns());
}

void mt_inspector__end_period(struct mt_inspector *inspector, struct mt_profile *profile)
{
	struct process *process;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, inspector->processes);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&process)) {
		if (process->trouble && process->was_sampled)
			mt_profile__note(profile, "%s names are missing for %s: %s.",
					 process->runtime->language,
					 process->program ?: "a process", process->trouble);
		process->was_sampled = false;
	}
	if (inspector->has_failed)
		mt_profile__note(profile,
				 "Some Java, JavaScript or Python names are missing: %s, which "
				 "reads them, stopped answering and was replaced.",
				 mt_inspector_name);
	if (inspector->was_delayed)
		mt_profile__note(profile,
				 "Some Java, JavaScript or Python names are missing: a process had "
				 "to wait its turn within the budget. Raise --overhead, or choose "
				 "targets.");
	inspector->has_failed = inspector->was_delayed = false;
}
