// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include "base/error.h"
#include "profile/history/files.h"
#include "profile/history/reader.h"
#include "profile/merge.h"
#include "profile/saved.h"
#include "profile/step.h"

/* It reads the finest level that has no more files than this, each as a step of the timeline. */
#define MAX_STEPS     64
#define MAX_GAPS_TOLD 3
#define LEAST_GAP_NS  (50 * MT_NS_PER_MS)

struct reader {
	const char *path;
	struct mt_range range;
	GPtrArray *files;
	unsigned int level;
	/* Returns false if the file is of no use, so that its parts should be tried. */
	bool (*take)(struct reader *reader, const struct mt_history_file *file);

	GArray *steps;
	const GArray *specs;
	bool keeps_all;
	struct mt_profile *sum;
	char *mismatch;
	unsigned int nr_torn;
	bool is_rounded; /* a coarse file reaches well beyond the range */
	__u64 period_ns;
};

static GPtrArray *list(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	GPtrArray *files = fd < 0 ? NULL : mt_history__list(fd);

	if (fd >= 0)
		close(fd);
	return files;
}

bool mt_history__is_at(const char *path)
{
	g_autofree char *lock = g_build_filename(path, MT_HISTORY_LOCK, NULL);
	g_autoptr(GPtrArray) files = list(path);

	/* Whoever may not look into it is told why by reading. */
	return files ? files->len || !access(lock, F_OK) :
		       errno == EACCES && g_file_test(path, G_FILE_TEST_IS_DIR);
}

static bool touches(struct mt_range range, const struct mt_history_file *file)
{
	return file->end_ns > range.since_ns && file->start_ns < range.until_ns;
}

/* Or else the range lies mostly in it. */
static bool lies_mostly_in(struct mt_range range, const struct mt_history_file *file)
{
	__u64 shared_ns = MIN(file->end_ns, range.until_ns) - MAX(file->start_ns, range.since_ns);

	return 2 * shared_ns > MIN(file->end_ns - file->start_ns, range.until_ns - range.since_ns);
}

/* The index after the finer files that the one at @index is the sum of. */
static unsigned int end_of_parts(const GPtrArray *files, unsigned int index)
{
	unsigned int end = index + 1;

	while (end < files->len && mt_history_file__covers(files->pdata[index], files->pdata[end]))
		end++;
	return end;
}

/* Whether they are all still there, as far as the range goes. The oldest go first. */
static bool has_parts(const struct reader *reader, unsigned int index)
{
	const struct mt_history_file *file = reader->files->pdata[index];
	unsigned int end = end_of_parts(reader->files, index);
	__u64 next = file->first;

	for (unsigned int i = index + 1; i < end; i++) {
		const struct mt_history_file *part = reader->files->pdata[i];

		if (part->first > next &&
		    (i > index + 1 || part->start_ns > reader->range.since_ns))
			return false;
		next = MAX(next, part->last + 1);
	}
	return next > file->last;
}

/* The newest first, so that a change of source leaves the present one. */
static void visit(struct reader *reader, unsigned int first, unsigned int end)
{
	g_autoptr(GArray) largest = g_array_new(FALSE, FALSE, sizeof(unsigned int));

	for (unsigned int i = first; i < end; i = end_of_parts(reader->files, i))
		g_array_append_val(largest, i);
	for (unsigned int i = largest->len; i--;) {
		unsigned int index = g_array_index(largest, unsigned int, i);
		const struct mt_history_file *file = reader->files->pdata[index];
		bool juts = file->start_ns < reader->range.since_ns ||
			    file->end_ns > reader->range.until_ns;

		if (!touches(reader->range, file))
			continue;
		if (((juts || file->level > reader->level) && has_parts(reader, index)) ||
		    !lies_mostly_in(reader->range, file) || !reader->take(reader, file))
			visit(reader, index + 1, end_of_parts(reader->files, index));
		else
			reader->is_rounded |= juts && file->level;
	}
}

static int begin(struct reader *reader)
{
	reader->files = list(reader->path);
	if (!reader->files)
		return mt_fail(MT_EXIT_FAILURE, "cannot read %s: %m%s", reader->path,
			       errno == EACCES ? "; a history is private to its owner" : "");
	reader->range.until_ns = reader->range.until_ns ?: G_MAXUINT64;
	return 0;
}

static int refuse_range(const struct reader *reader)
{
	g_autofree char *from = NULL, *to = NULL;
	__u64 start_ns = G_MAXUINT64, end_ns = 0;

	if (reader->nr_torn)
		return -MT_EXIT_FAILURE;
	mt_for_each(struct mt_history_file, file, reader->files) {
		start_ns = MIN(start_ns, file->start_ns);
		end_ns = MAX(end_ns, file->end_ns);
	}
	if (!end_ns)
		return mt_fail(MT_EXIT_FAILURE,
			       "%s has no period yet; serve --history writes one every 10 s",
			       reader->path);
	from = mt_origin__local_time(start_ns);
	to = mt_origin__local_time(end_ns);
	return mt_fail(MT_EXIT_FAILURE, "%s has nothing in that range; it reaches from %s to %s",
		       reader->path, from, to);
}

static bool take_step(struct reader *reader, const struct mt_history_file *file)
{
	g_array_prepend_vals(reader->steps, &(struct mt_range){ file->start_ns, file->end_ns }, 1);
	return true;
}

int mt_history__steps(const char *path, struct mt_range range, GArray *steps)
{
	struct reader reader = { path, range, .take = take_step, .steps = steps };
	int err = begin(&reader);

	if (err)
		return err;
	visit(&reader, 0, reader.files->len);
	err = steps->len ? 0 : refuse_range(&reader);
	g_ptr_array_unref(reader.files);
	return err;
}

static bool take_profile(struct reader *reader, const struct mt_history_file *file)
{
	g_autofree char *path = g_build_filename(reader->path, file->name, NULL), *mismatch = NULL;
	g_autoptr(MtProfile) profile = NULL;
	g_autoptr(MtInput) input = NULL;

	/* Once the first has shown which tallies are needed, the others are not even unpacked. */
	if (mt_input__open(path, &input) ||
	    mt_profile__load(input, reader->keeps_all ? NULL : reader->sum, &profile) ||
	    (profile->partial && mt_fail(MT_EXIT_FAILURE, "%s is cut off", path))) {
		reader->nr_torn++;
		return false;
	}
	if (!file->level)
		reader->period_ns = MAX(reader->period_ns, file->end_ns - file->start_ns);
	if (reader->sum && (mismatch = mt_profile__mismatch(reader->sum, profile))) {
		reader->mismatch = reader->mismatch ?: g_steal_pointer(&mismatch);
		return true;
	}
	mt_profile__as_one_step(profile, reader->specs);
	if (!reader->sum && !reader->keeps_all)
		mt_profile__keep_only(profile, reader->specs);
	if (!reader->sum)
		reader->sum = g_steal_pointer(&profile);
	else if (!mt_origins__repeat(reader->sum->origins, profile->origins))
		mt_profile__merge(reader->sum, profile);
	return true;
}

static void add_gap(GString *text, unsigned int *count, __u64 from_ns, __u64 to_ns, __u64 least_ns)
{
	g_autofree char *from = NULL, *to = NULL;

	if (to_ns < from_ns + least_ns || (*count)++ >= MAX_GAPS_TOLD)
		return;
	from = mt_origin__local_time(from_ns);
	to = mt_origin__local_time(to_ns);
	g_string_append_printf(text, "%sfrom %s to %s (%.*f s)", text->len ? ", " : "", from, to,
			       to_ns - from_ns < 10 * MT_NS_PER_S,
			       (double)(to_ns - from_ns) / MT_NS_PER_S);
}

static void note_gaps(const struct reader *reader)
{
	const GArray *origins = reader->sum->origins;
	/* The open period is not written yet, and one at either end may lie mostly outside. */
	__u64 slack_ns = (reader->period_ns ?: 10 * MT_NS_PER_S) + MT_NS_PER_S,
	      until_ns = reader->range.since_ns;
	g_autoptr(GString) text = g_string_new(NULL);
	unsigned int count = 0;

	for (unsigned int i = 0; i < origins->len; i++) {
		const struct mt_origin *origin = &g_array_index(origins, struct mt_origin, i);

		if (until_ns)
			add_gap(text, &count, until_ns, origin->start_ns,
				i ? LEAST_GAP_NS : slack_ns);
		until_ns = MAX(until_ns, origin->end_ns);
	}
	if (reader->range.since_ns || reader->range.until_ns != G_MAXUINT64)
		add_gap(text, &count, until_ns,
			MIN(reader->range.until_ns, (__u64)g_get_real_time() * 1000), slack_ns);
	if (count > MAX_GAPS_TOLD)
		g_string_append_printf(text, ", and %u more", count - MAX_GAPS_TOLD);
	if (count)
		mt_profile__note(reader->sum, "The history has %s: %s.",
				 count > 1 ? "gaps" : "a gap", text->str);
}

static void add_notes(const struct reader *reader)
{
	struct mt_origin whole = mt_origins__whole(reader->sum->origins);
	g_autofree char *from = mt_origin__local_time(whole.start_ns),
			*to = mt_origin__local_time(whole.end_ns);

	note_gaps(reader);
	if (reader->is_rounded)
		mt_profile__note(reader->sum,
				 "That far back the history has only longer periods, so this is of "
				 "%s to %s.",
				 from, to);
	if (reader->nr_torn)
		mt_profile__note(reader->sum, "%u of the history's files could not be read.",
				 reader->nr_torn);
	if (reader->mismatch)
		mt_profile__note(reader->sum,
				 "Earlier periods are left out, as they do not compare: %s. Read "
				 "them with --until.",
				 reader->mismatch);
}

static unsigned int level_for(const struct reader *reader)
{
	unsigned int files[MT_HISTORY_LEVELS] = {}, level = 0;

	mt_for_each(struct mt_history_file, file, reader->files)
		files[file->level] += touches(reader->range, file);
	while (level + 1 < MT_HISTORY_LEVELS && files[level] > MAX_STEPS)
		level++;
	return level;
}

int mt_history__read(const char *path, struct mt_range range, const GArray *specs, bool keeps_all,
		     struct mt_profile **profile)
{
	struct reader reader = { path, range, .take = take_profile, .specs = specs,
				 .keeps_all = keeps_all };
	int err = begin(&reader);

	if (err)
		return err;
	reader.level = level_for(&reader);
	visit(&reader, 0, reader.files->len);
	if (reader.sum)
		add_notes(&reader);
	else
		err = refuse_range(&reader);
	*profile = reader.sum;
	g_ptr_array_unref(reader.files);
	g_free(reader.mismatch);
	return err;
}
