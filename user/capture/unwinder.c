// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "capture/unwinder.h"

/* An address further above a copy than this is not in that stack. */
#define MAX_STACK_BYTES (8 << 20)

/* An mt_read_fn has no context. */
static struct {
	const __u8 *bytes;
	__u64 start, size;
	bool was_short;
} copy;

static long read_copy(void *value, __u32 size, __u64 address)
{
	__u64 offset = address - copy.start;

	if (offset > copy.size || size > copy.size - offset) {
		copy.was_short = offset < MAX_STACK_BYTES &&
				 copy.size == (size_t)MT_COPY_CHUNKS * MT_COPY_CHUNK_BYTES;
		return -1;
	}
	memcpy(value, copy.bytes + offset, size);
	return 0;
}

/* False if there is no code. */
static bool find_rule(struct mt_symbols *symbols, struct mt_frame_slot *slots,
		      const struct mt_stack_record *record, unsigned int index,
		      struct mt_frame_rule *rule)
{
	__u64 address = record->chain[index] - (index > record->first_user_frame);
	struct mt_when when = { record->pid, record->time_ns, record->time_ns };
	__u64 tag = mt_unwind_tag(record, address), place;
	struct mt_frame_slot *chosen = NULL, learned = { .rule = MT_FRAME_POINTER_RULE };
	g_autoptr(GVariant) reply = NULL;

	for (__u32 way = 0; way < MT_UNWIND_WAYS; way++) {
		struct mt_frame_slot *slot = &slots[mt_unwind_slot(tag, way)];

		*rule = slot->rule;
		if ((slot->tag ^ slot->word) == tag)
			return true;
		if (!chosen || !slot->tag || (chosen->tag && g_random_boolean()))
			chosen = slot;
	}
	place = mt_symbols__place(symbols, &when, address);
	if (place == MT_UNKNOWN)
		return false;
	reply = mt_symbols__ask(symbols, MT_REQUEST_FRAME_RULE, place);
	if (reply)
		learned.word = g_variant_get_uint64(reply);
	learned.tag = tag ^ learned.word;
	*chosen = learned;
	*rule = learned.rule;
	return true;
}

/* On Arm the rule starts from the stack pointer even so, but shows the pair that was saved. */
static bool keeps_frame_pointer(const struct mt_frame_rule *rule)
{
	return rule->from_fp ||
	       (MT_HAS_LINK_REGISTER && rule->fp_slot && rule->return_slot == rule->fp_slot + 1);
}

/* Frame pointers lead to the true caller only as long as each function keeps one. */
static void check_guess(struct mt_symbols *symbols, struct mt_frame_slot *slots,
			struct mt_stack_record *record, unsigned int from)
{
	struct mt_frame_rule rule;

	for (unsigned int i = from; i < record->length; i++) {
		if (record->chain[i] >= MT_CONTEXT_LEAST) {
			record->first_user_frame += i == record->first_user_frame;
			continue;
		}
		if (!find_rule(symbols, slots, record, i, &rule))
			return;
		if (keeps_frame_pointer(&rule))
			continue;
		record->length = i + 1;
		if (rule.caller_sp_slot && record->length < MT_MAX_FRAMES)
			record->chain[record->length++] = MT_CONTEXT_CUT;
		return;
	}
}

/*
 * Goes on by frame pointers where the copy ends. They skip the callers of functions without one,
 * and must have led to those of all others so far.
 */
static void extend_by_guess(struct mt_symbols *symbols, struct mt_frame_slot *slots,
			    struct mt_stack_record *record)
{
	const __u64 *guess = record->guessed, *end = guess + record->nr_guessed;
	unsigned int last = record->length - 1;
	struct mt_frame_rule rule;
	bool agrees = true;

	guess += 1 + (*guess >= MT_CONTEXT_LEAST);
	for (unsigned int i = record->first_user_frame; i < last && agrees; i++)
		if (find_rule(symbols, slots, record, i, &rule) && keeps_frame_pointer(&rule))
			agrees = guess < end && *guess++ == record->chain[i + 1];
	while (agrees && guess < end &&
	       record->length < record->first_user_frame + MT_MAX_USER_FRAMES)
		record->chain[record->length++] = *guess++;
	if (record->length == last + 1 || record->nr_guessed == MT_MAX_USER_FRAMES)
		record->chain[record->length++] = MT_CONTEXT_CUT;
	check_guess(symbols, slots, record, last);
}

void mt_unwind(struct mt_symbols *symbols, struct mt_frame_slot *slots,
	       struct mt_stack_record *record, size_t size)
{
	struct mt_frame_rule rule;

	if (record->state == MT_STACK_GUESSED)
		return check_guess(symbols, slots, record, record->first_user_frame);
	copy = (typeof(copy)){ record->copy, MT_COPY_START(record->frame),
			       size - offsetof(struct mt_stack_record, copy) };
	while (record->length < record->first_user_frame + MT_MAX_USER_FRAMES &&
	       find_rule(symbols, slots, record, record->length - 1, &rule) &&
	       mt_user_frame__step(&record->frame, &rule, read_copy))
		record->chain[record->length++] = record->frame.pc;
	if (copy.was_short)
		extend_by_guess(symbols, slots, record);
}
