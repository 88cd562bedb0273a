// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/stat.h>
#include <criterion/criterion.h>
#include "base/error.h"
#include "profile/history/files.h"
#include "profile/history/reader.h"
#include "profile/history/writer.h"

#define PERIOD_S 10
#define EPOCH_S	 (21600 * 80000ULL)

static const struct mt_tally_spec spec = { "counts", MT_DIM(PID), .max_rows = 1000 };
static struct mt_history history;
static __u64 next_period;
static char *folder;

static void begin(void)
{
	/* In memory, since each file is synced. */
	folder = g_mkdtemp(g_strdup("/dev/shm/memtrace-history-XXXXXX"));
	cr_assert_eq(
		mt_history__open(&history, folder, PERIOD_S * MT_NS_PER_S, MT_HISTORY_LEAST_BYTES),
		0);
}

static void end(void)
{
	g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);

	for (const char *name; (name = g_dir_read_name(files));)
		unlinkat(history.fd, name, 0);
	mt_history__close(&history);
	rmdir(folder);
	g_free(folder);
}

TestSuite(history, .init = begin, .fini = end);

static __u64 at(__u64 seconds)
{
	return (EPOCH_S + seconds) * MT_NS_PER_S;
}

/* Periods of one sample each. */
static void add(__u64 from_s, __u64 until_s, enum mt_source source)
{
	for (; from_s < until_s; from_s += PERIOD_S, next_period++) {
		struct mt_origin origin = { 1, next_period, next_period, .start_ns = at(from_s),
					    .end_ns = at(from_s + PERIOD_S) };
		g_autoptr(MtProfile) period = mt_profile__new();
		union mt_label labels[MT_NR_DIMS] = {};

		period->info = mt_source__info(source);
		period->duration_s = PERIOD_S;
		period->counts[MT_COUNT_SEEN] = period->counts[MT_COUNT_COUNTED] = 1;
		g_array_append_val(period->origins, origin);
		g_ptr_array_add(period->tallies, mt_tally__new(&spec));
		mt_tally__cell(period->tallies->pdata[0], labels)->samples = 1;
		cr_assert_eq(mt_history__add(&history, period), 0, "%s", mt_error());
	}
}

/* @note is a part of the one that it must have, or NULL for none. */
static void expect_samples(struct mt_range range, __u64 samples, const char *note)
{
	g_autoptr(GArray) specs =
		g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(spec)), &spec, 1);
	g_autoptr(MtProfile) sum = NULL;
	const char *first;

	cr_assert_eq(mt_history__read(folder, range, specs, false, &sum), 0, "%s", mt_error());
	first = sum->notes->len ? sum->notes->pdata[0] : NULL;
	cr_expect_eq(sum->counts[MT_COUNT_COUNTED], samples, "%llu", sum->counts[MT_COUNT_COUNTED]);
	cr_expect_eq(((struct mt_row *)mt_profile__get(sum, &spec)->rows->pdata[0])->cell.samples,
		     samples);
	cr_expect(note ? first && strstr(first, note) : !first, "%s", first ?: "no note");
}

Test(history, older_periods_are_coarser_and_none_counts_twice)
{
	g_autoptr(GPtrArray) files = NULL;
	__u64 bytes = 0;

	add(0, 8000, MT_SOURCE_TIMER);
	expect_samples((struct mt_range){}, 800, NULL);
	expect_samples((struct mt_range){ at(7730), at(7990) }, 26, NULL);
	expect_samples((struct mt_range){ at(7733), at(7737) }, 1, NULL);
	expect_samples((struct mt_range){ at(6000), at(7950) }, 195, NULL);
	expect_samples((struct mt_range){ at(610), at(1790) }, 120, "only longer periods");
	files = mt_history__list(history.fd);
	mt_for_each(struct mt_history_file, file, files) {
		struct stat status;

		fstatat(history.fd, file->name, &status, 0);
		bytes += status.st_blocks * 512;
	}
	cr_expect_leq(bytes, MT_HISTORY_LEAST_BYTES);
}

Test(history, a_step_of_the_clock_loses_nothing)
{
	add(1000, 1250, MT_SOURCE_TIMER);
	add(1100, 1400, MT_SOURCE_TIMER);
	expect_samples((struct mt_range){}, 55, NULL);
	expect_samples((struct mt_range){ at(1100), at(1200) }, 20, NULL);
	add(5000, 5100, MT_SOURCE_TIMER);
	expect_samples((struct mt_range){}, 65, "(3600 s)");
}

Test(history, after_a_change_of_source_each_part_can_be_read)
{
	add(0, 90, MT_SOURCE_TIMER);
	add(90, 700, MT_SOURCE_IBS);
	expect_samples((struct mt_range){}, 61, "do not compare");
	expect_samples((struct mt_range){ .until_ns = at(90) }, 9, NULL);
}

Test(history, it_removes_only_what_it_wrote)
{
	struct mt_history_file foreign = { "", ~history.id, 0, 1, 1, at(0), at(10) };
	const char *names[] = { foreign.name, "notes.txt", "old.memtrace" };

	mt_history_file__name(&foreign);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		close(openat(history.fd, names[i], O_CREAT | O_WRONLY, 0600));
	add(0, 1000, MT_SOURCE_TIMER);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		cr_expect_eq(faccessat(history.fd, names[i], F_OK, 0), 0, "%s", names[i]);
}
