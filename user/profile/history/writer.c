// SPDX-License-Identifier: GPL-2.0
/*
 * Each level is whole in itself, and a file is removed only long after a coarser one has its
 * samples. So no step needs to be atomic but the renaming of a finished file.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/error.h"
#include "profile/history/files.h"
#include "profile/history/writer.h"
#include "profile/merge.h"
#include "profile/room.h"
#include "profile/saved.h"

#define TEMPORARY_NAME MT_HISTORY_LOCK "-new"
/* The writer of an exporter that was just killed may still hold the lock. */
#define LOCK_WAIT_MS 1500

/* With periods of 10 s, the levels reach back at least 30 minutes, 3 hours, a day and a week. */
#define FILES_A_LEVEL	    180
#define MAX_FILES_A_LEVEL   720
#define LEAST_FILE_BYTES    (12 << 10)
#define MAX_ROWS	    4096
#define LEAST_ROWS	    4
#define ADDRESSES_FOR_A_ROW 4

static const unsigned int periods_a_file[MT_HISTORY_LEVELS] = { 1, 6, 60, 360, 2160 };

static int cannot_write(const struct mt_history *history)
{
	return mt_fail(MT_EXIT_FAILURE, "cannot write the history in %s: %m", history->path);
}

static int lock(struct mt_history *history)
{
	for (int ms = 0; flock(history->lock_fd, LOCK_EX | LOCK_NB); ms += 10) {
		if (errno != EWOULDBLOCK)
			return cannot_write(history);
		if (ms >= LOCK_WAIT_MS)
			return mt_fail(MT_EXIT_FAILURE,
				       "another memtrace serve keeps its history in %s; give each "
				       "its own folder",
				       history->path);
		g_usleep(10000);
	}
	if (pread(history->lock_fd, &history->id, sizeof(history->id), 0) == sizeof(history->id))
		return 0;
	history->id = g_random_int();
	return pwrite(history->lock_fd, &history->id, sizeof(history->id), 0) ==
			       sizeof(history->id) ?
		       0 :
		       cannot_write(history);
}

int mt_history__open(struct mt_history *history, const char *path, __u64 period_ns, __u64 max_bytes)
{
	struct stat status;

	*history = (struct mt_history){ g_strdup(path), -1, -1, 0, period_ns, max_bytes };
	if (g_mkdir_with_parents(path, 0700) ||
	    (history->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
	    fstat(history->fd, &status))
		return cannot_write(history);
	/* Else others could plant what a report would show as this machine's past. */
	if (status.st_mode & S_IWOTH)
		return mt_fail(MT_EXIT_FAILURE,
			       "others may write to %s; give --history a folder of its own", path);
	history->lock_fd = openat(history->fd, MT_HISTORY_LOCK,
				  O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	return history->lock_fd < 0 ? cannot_write(history) : lock(history);
}

void mt_history__close(struct mt_history *history)
{
	if (!history->path)
		return;
	close(history->fd);
	close(history->lock_fd);
	g_clear_pointer(&history->path, g_free);
}

static int pack_within(struct mt_profile *profile, size_t max_bytes, GByteArray *bytes)
{
	for (double rows = MAX_ROWS;; rows *= MIN(0.8 * (double)max_bytes / bytes->len, 0.7)) {
		unsigned int limit = MAX(rows, LEAST_ROWS);
		int err;

		mt_for_each(struct mt_tally, tally, profile->tallies)
			mt_tally__shrink(tally, limit, ADDRESSES_FOR_A_ROW * limit);
		err = mt_profile__pack(profile, bytes);
		if (err || bytes->len <= max_bytes || limit == LEAST_ROWS)
			return err;
	}
}

static int write_bytes(const struct mt_history *history, const char *name, const GByteArray *bytes)
{
	int fd, err = 0;
	FILE *file;

	unlinkat(history->fd, TEMPORARY_NAME, 0);
	fd = openat(history->fd, TEMPORARY_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || !(file = fdopen(fd, "w")))
		return cannot_write(history);
	if (!fwrite(bytes->data, bytes->len, 1, file) || fflush(file) || fsync(fd) ||
	    renameat(history->fd, TEMPORARY_NAME, history->fd, name)) {
		err = cannot_write(history);
		unlinkat(history->fd, TEMPORARY_NAME, 0);
	}
	fclose(file);
	return err;
}

/* Gives @file its times and name, and adds it to @files. */
static int write_file(const struct mt_history *history, struct mt_profile *profile,
		      struct mt_history_file file, GPtrArray *files)
{
	struct mt_origin whole = mt_origins__whole(profile->origins);
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	int err = pack_within(
		profile,
		MAX(history->max_bytes / MT_HISTORY_LEVELS / FILES_A_LEVEL, LEAST_FILE_BYTES),
		bytes);

	file.start_ns = whole.start_ns;
	file.end_ns = whole.end_ns;
	mt_history_file__name(&file);
	err = err ?: write_bytes(history, file.name, bytes);
	if (!err)
		g_ptr_array_add(files, g_memdup2(&file, sizeof(file)));
	return err;
}

/* NULL if it is torn. */
static struct mt_profile *load(const struct mt_history *history, const struct mt_history_file *file)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", history->fd, file->name);
	g_autoptr(MtProfile) profile = NULL;
	g_autoptr(MtInput) input = NULL;

	if (mt_input__open(path, &input) || mt_profile__load(input, NULL, &profile) ||
	    profile->partial)
		return NULL;
	return g_steal_pointer(&profile);
}

/* Writes the sum of @parts, or several where they do not compare, as after a change of source. */
static int write_sum(const struct mt_history *history, const GPtrArray *parts, GPtrArray *files)
{
	struct mt_history_file file = *(struct mt_history_file *)parts->pdata[0];
	g_autoptr(MtProfile) sum = NULL;

	file.level++;
	mt_for_each(struct mt_history_file, part, parts) {
		g_autoptr(MtProfile) profile = load(history, part);
		g_autofree char *mismatch =
			sum && profile ? mt_profile__mismatch(sum, profile) : NULL;

		if (mismatch) {
			if (write_file(history, sum, file, files))
				return -MT_EXIT_FAILURE;
			g_clear_pointer(&sum, mt_profile__free);
			file.first = part->first;
		}
		file.last = part->last;
		if (sum && profile)
			mt_profile__merge(sum, profile);
		else if (profile)
			sum = g_steal_pointer(&profile);
		if (sum)
			mt_room__fit(&(struct mt_room){}, sum->tallies, 0);
	}
	return sum ? write_file(history, sum, file, files) : 0;
}

/* The last period that a file of @level or above has, or 0. */
static __u64 last_at(const GPtrArray *files, unsigned int level)
{
	__u64 last = 0;

	mt_for_each(struct mt_history_file, file, files)
		if (file->level >= level)
			last = MAX(last, file->last);
	return last;
}

/* Sums the files of @level for each stretch of the clock that has ended. */
static int roll_up(const struct mt_history *history, unsigned int level, GPtrArray *files)
{
	g_autoptr(GPtrArray) waiting = g_ptr_array_new(), parts = g_ptr_array_new();
	__u64 done = last_at(files, level + 1),
	      stretch_ns = periods_a_file[level + 1] * history->period_ns;
	int err = 0;

	mt_for_each(struct mt_history_file, file, files)
		if (file->level == level && file->first > done)
			g_ptr_array_add(waiting, file);
	for (unsigned int i = 0; i < waiting->len && !err; i++) {
		const struct mt_history_file *file = waiting->pdata[i];
		__u64 next_ns = i + 1 < waiting->len ?
					mt_history_file__middle_ns(waiting->pdata[i + 1]) :
					file->end_ns + history->period_ns / 2;

		g_ptr_array_add(parts, waiting->pdata[i]);
		if (next_ns / stretch_ns == mt_history_file__middle_ns(file) / stretch_ns &&
		    parts->len < FILES_A_LEVEL / 4)
			continue;
		err = write_sum(history, parts, files);
		g_ptr_array_set_size(parts, 0);
	}
	return err;
}

/* Each level has an equal share of the room, and loses its oldest files. */
static void expire(const struct mt_history *history, const GPtrArray *files)
{
	struct {
		__u64 bytes, count;
	} kept[MT_HISTORY_LEVELS] = {};

	for (unsigned int i = files->len; i--;) {
		const struct mt_history_file *file = files->pdata[i];
		struct stat status;

		if (fstatat(history->fd, file->name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			continue;
		kept[file->level].bytes += MAX(status.st_size, status.st_blocks * 512);
		if (kept[file->level].count++ &&
		    (kept[file->level].bytes > history->max_bytes / MT_HISTORY_LEVELS ||
		     kept[file->level].count > MAX_FILES_A_LEVEL))
			unlinkat(history->fd, file->name, 0);
	}
}

int mt_history__add(const struct mt_history *history, struct mt_profile *period)
{
	g_autoptr(GPtrArray) files = mt_history__list(history->fd);
	__u64 number;
	int err;

	if (!files)
		return cannot_write(history);
	for (unsigned int i = files->len; i--;)
		if (((struct mt_history_file *)files->pdata[i])->history != history->id)
			g_ptr_array_remove_index(files, i);
	number = last_at(files, 0) + 1;
	err = write_file(history, period,
			 (struct mt_history_file){ "", history->id, 0, number, number }, files);
	for (unsigned int level = 0; level + 1 < MT_HISTORY_LEVELS && !err; level++)
		err = roll_up(history, level, files);
	expire(history, files);
	return err;
}
