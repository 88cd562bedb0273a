// SPDX-License-Identifier: GPL-2.0
#include "arch/arm/spe_decoder.h"
#include "arch/traits.h"
#include "base/error.h"
#include "base/parse.h"
#include "perfdata/sample.h"
#include "perfdata/spe.h"

#define PERIOD_STEP 256
#define PIECE_SIZE  (64 << 10)
#define MAX_STREAMS 65536

/* In the second layout of AUXTRACE_INFO: its header, and then the words about each CPU. */
enum {
	INFO_VERSION,
	INFO_HEADER_WORDS,
	INFO_PMU_TYPE,
	INFO_CPUS,
	INFO_WORDS
};
enum {
	CPU_MAGIC,
	CPU_NUMBER,
	CPU_MORE_WORDS,
	CPU_MIDR,
	CPU_PMU_TYPE,
	CPU_MIN_PERIOD,
	CPU_WORDS,
	CPU_EVENTS = CPU_WORDS /* only from newer versions of perf */
};

/* The data of one CPU, or with perf record --per-thread of one thread. */
struct stream {
	struct mt_spe_replay *spe;
	struct mt_spe_decoder decoder;
	__u64 next_offset;
	__u32 cpu, tid;
	const struct mt_attr *attr;
	__u64 period;
	enum mt_spe_codes codes;
	__u64 last_ns;
};

struct mt_spe_replay {
	struct mt_replay *replay;
	GHashTable *streams; /* by perf's index */
	struct {
		__u64 shift, mult, zero, cycles, mask;
		bool wraps;
	} clock;
	__u64 drained_ns; /* when the kernel last reported data */
	__u64 truncations, collisions;
};

struct mt_spe_replay *mt_spe_replay__new(struct mt_replay *replay)
{
	struct mt_spe_replay *spe = g_new0(struct mt_spe_replay, 1);

	spe->replay = replay;
	spe->streams = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return spe;
}

void mt_spe_replay__free(struct mt_spe_replay *spe)
{
	if (!spe)
		return;
	g_hash_table_unref(spe->streams);
	g_free(spe);
}

/* The words about the first CPU that has @value at @word, or NULL. */
static const __u64 *cpu_info(const GArray *info, unsigned int word, __u64 value)
{
	const __u64 *words = (const __u64 *)info->data;

	if (info->len < INFO_WORDS)
		return NULL;
	for (__u64 at = MIN(words[INFO_HEADER_WORDS], info->len); at + CPU_WORDS <= info->len;
	     at += CPU_MIDR + MIN(words[at + CPU_MORE_WORDS], info->len))
		if (words[at + word] == value)
			return words + at;
	return NULL;
}

static enum mt_spe_codes codes_of(const struct mt_header *header, const __u64 *info)
{
	__u64 midr = info ? info[CPU_MIDR] : g_ascii_strtoull(header->cpuid ?: "", NULL, 16);

	return mt_arm_core__find(midr)->spe_codes;
}

unsigned int mt_header__spe_traits(const struct mt_header *header, const struct mt_attr *attr)
{
	const GArray *all = header->auxtrace_info;
	const __u64 *info = cpu_info(all, CPU_PMU_TYPE, attr->perf.type);
	bool has_events = info && info[CPU_MORE_WORDS] > CPU_EVENTS - CPU_MIDR &&
			  info + CPU_EVENTS < (const __u64 *)all->data + all->len;

	return mt_spe__traits(&attr->perf, attr->later_configs, codes_of(header, info),
			      has_events ? info[CPU_EVENTS] : 0);
}

/* The driver changes a period without telling. Up to Linux 6.16 it heeds the core's minimum. */
static __u64 true_period(const struct mt_header *header, const __u64 *info, __u64 period)
{
	if (info && strverscmp(header->release ?: "", "6.17") < 0)
		period = MAX(period, info[CPU_MIN_PERIOD]);
	return CLAMP(period, PERIOD_STEP, G_MAXUINT32) / PERIOD_STEP * PERIOD_STEP;
}

static void describe_stream(struct stream *stream, const struct mt_header *header)
{
	const __u64 *info = cpu_info(header->auxtrace_info, CPU_NUMBER, stream->cpu);

	mt_for_each(struct mt_attr, attr, header->attrs)
		if (attr->event >= 0 &&
		    (!stream->attr || (info && attr->perf.type == info[CPU_PMU_TYPE])))
			stream->attr = attr;
	stream->codes = codes_of(header, info);
	stream->period = true_period(header, info, stream->attr->perf.sample_period);
}

static __u64 perf_time(const struct mt_spe_replay *spe, __u64 ticks)
{
	if (spe->clock.wraps)
		ticks = spe->clock.cycles + ((ticks - spe->clock.cycles) & spe->clock.mask);
	return spe->clock.zero +
	       (__u64)((unsigned __int128)ticks * spe->clock.mult >> spe->clock.shift);
}

static void find_task(struct stream *stream, struct mt_sample *sample, bool is_timed)
{
	struct mt_threads *threads = stream->spe->replay->sideband.threads;
	struct mt_key *key = &sample->key;

	key->pid = MT_NO_TASK;
	if (key->tid == MT_NO_TASK && is_timed)
		mt_threads__running(threads, sample->time_ns, stream->cpu, key);
	if (key->tid == MT_NO_TASK && stream->cpu == MT_NO_CPU)
		key->tid = stream->tid;
	if (key->pid == MT_NO_TASK)
		key->pid = mt_threads__pid(threads, sample->time_ns, key->tid);
	mt_threads__describe(threads, sample->time_ns, key->pid, key->tid, key);
}

static void account(const struct mt_spe_record *record, void *context)
{
	struct stream *stream = context;
	struct mt_replay *replay = stream->spe->replay;
	struct mt_sample sample = { .key = { .event = stream->attr->event, .cpu = stream->cpu },
				    .period = stream->period };
	bool is_timed =
		replay->timed && record->packets & MT_SPE_TIMESTAMP && stream->spe->clock.mult;

	mt_spe_record__to_sample(record, stream->codes, &sample);
	if (is_timed) {
		sample.time_ns = stream->last_ns = perf_time(stream->spe, record->timestamp);
		replay->first_ns = MIN(replay->first_ns, sample.time_ns);
		replay->last_ns = MAX(replay->last_ns, sample.time_ns);
	} else {
		sample.time_ns = MAX(stream->spe->drained_ns, replay->clock_ns);
	}
	mt_sideband__advance(&replay->sideband, sample.time_ns);
	find_task(stream, &sample, is_timed);
	mt_replay__account(replay, &sample);
}

static int decode(struct stream *stream, struct mt_input *input, __u64 offset, __u64 size)
{
	g_autofree __u8 *piece = g_malloc(PIECE_SIZE);
	ssize_t got = 0;

	for (; size; size -= got, offset += got) {
		got = mt_input__read(input, offset, piece, MIN(size, PIECE_SIZE));
		if (got <= 0)
			return got;
		mt_spe_decoder__feed(&stream->decoder, piece, got, account, stream);
	}
	mt_threads__forget_switches(stream->spe->replay->sideband.threads, stream->cpu,
				    stream->last_ns);
	return 0;
}

static int take_data(struct mt_spe_replay *spe, const struct mt_records *records,
		     struct mt_cursor *body)
{
	__u64 size = mt_cursor__u64(body), offset = mt_cursor__u64(body);
	struct stream *stream;
	__u32 index, cpu;

	mt_cursor__u64(body);
	index = mt_cursor__u32(body);
	stream = g_hash_table_lookup(spe->streams, GUINT_TO_POINTER(index));
	if (!stream) {
		if (g_hash_table_size(spe->streams) == MAX_STREAMS)
			return mt_fail(MT_EXIT_FAILURE,
				       "%s has more than %d AUX buffers, which is the limit; "
				       "record with -a",
				       records->input->name, MAX_STREAMS);
		stream = g_new0(struct stream, 1);
		stream->spe = spe;
		stream->tid = mt_cursor__u32(body);
		cpu = mt_cursor__u32(body);
		stream->cpu = cpu < MT_MAX_CPUS ? cpu : MT_NO_CPU;
		describe_stream(stream, &spe->replay->header);
		g_hash_table_insert(spe->streams, GUINT_TO_POINTER(index), stream);
	}
	if (offset != stream->next_offset)
		mt_spe_decoder__cut(&stream->decoder);
	stream->next_offset = offset + size;
	return decode(stream, records->input, records->payload, size);
}

static void take_clock(struct mt_spe_replay *spe, struct mt_cursor *body)
{
	spe->clock.shift = mt_cursor__u64(body) % 64;
	spe->clock.mult = mt_cursor__u64(body);
	spe->clock.zero = mt_cursor__u64(body);
	/* Older versions of perf end here, which reads as zeros. */
	spe->clock.cycles = mt_cursor__u64(body);
	spe->clock.mask = mt_cursor__u64(body);
	mt_cursor__number(body, 1);
	spe->clock.wraps = mt_cursor__number(body, 1);
}

static void take_aux_record(struct mt_spe_replay *spe, struct mt_cursor *body)
{
	struct mt_cursor tail = *body;
	__u64 flags;

	spe->drained_ns = mt_header__take_sample_id(&spe->replay->header, &tail).time_ns;
	mt_cursor__take(body, 2, sizeof(__u64));
	flags = mt_cursor__u64(body);
	spe->truncations += !!(flags & PERF_AUX_FLAG_TRUNCATED);
	spe->collisions += !!(flags & PERF_AUX_FLAG_COLLISION);
}

int mt_spe_replay__record(struct mt_spe_replay *spe, const struct mt_records *records,
			  const struct mt_record *record)
{
	struct mt_cursor body = record->body;

	if (record->type == MT_RECORD_AUXTRACE)
		return take_data(spe, records, &body);
	if (record->type == MT_RECORD_TIME_CONV)
		take_clock(spe, &body);
	else if (record->type == PERF_RECORD_AUX)
		take_aux_record(spe, &body);
	return 0;
}

void mt_spe_replay__finish(struct mt_spe_replay *spe)
{
	struct mt_profile *profile = mt_gather__profile(spe->replay->gather);
	struct stream *stream;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, spe->streams);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&stream)) {
		mt_spe_decoder__cut(&stream->decoder);
		spe->replay->unreadable += stream->decoder.damaged;
	}
	mt_profile__count(profile, MT_COUNT_TRUNCATED, spe->truncations);
	mt_profile__count(profile, MT_COUNT_COLLISIONS, spe->collisions);
}
