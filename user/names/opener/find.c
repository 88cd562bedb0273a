// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <unistd.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include "base/file.h"
#include "base/util.h"
#include "names/maps.h"
#include "names/opener/find.h"

static bool is_inode(const struct mt_opener_request *request, const struct mt_mmap *entry)
{
	return entry && entry->inode == request->inode && entry->major == request->major &&
	       entry->minor == request->minor;
}

/* On overlayfs and btrfs, stat() and mappings disagree about a file's numbers. So map it. */
static bool maps_as(const struct mt_opener_request *request, int path_fd, const struct statx *about)
{
	g_autoptr(MtGuard) guard = mt_guard__device(about);
	int fd = guard ? mt_path_fd__open(path_fd) : -1;
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	struct mt_maps maps;
	bool same;

	if (fd >= 0)
		close(fd);
	if (page == MAP_FAILED)
		return false;
	mt_maps__read(&maps, getpid(), true);
	same = is_inode(request, mt_maps__find(&maps, (unsigned long)page));
	mt_maps__clear(&maps);
	munmap(page, 1);
	return same;
}

/* The numbers alone prove little, because a new file often gets those of one just deleted. */
bool mt_find__is_same(const struct mt_opener_request *request, int path_fd, __u64 wall_ns)
{
	struct statx about;

	if (!mt_path_fd__stat(path_fd, &about) || !S_ISREG(about.stx_mode) ||
	    mt_statx_ns(about.stx_ctime) > wall_ns)
		return false;
	if (about.stx_ino == request->inode && about.stx_dev_major == request->major &&
	    about.stx_dev_minor == request->minor)
		return true;
	return !about.stx_dev_major && maps_as(request, path_fd, &about);
}

static int if_same(const struct mt_opener_request *request, int path_fd, __u64 wall_ns)
{
	if (path_fd < 0 || mt_find__is_same(request, path_fd, wall_ns))
		return path_fd;
	close(path_fd);
	return -1;
}

/* Takes @link. */
static int follow(const struct mt_opener_request *request, char *link)
{
	int path_fd = open(link, O_PATH | O_CLOEXEC);

	g_free(link);
	return if_same(request, path_fd, G_MAXUINT64);
}

static int follow_mapping(const struct mt_opener_request *request, __u32 tid, __u64 start,
			  __u64 end)
{
	return follow(request, g_strdup_printf("/proc/%u/map_files/%llx-%llx", tid, start, end));
}

int mt_find__in_process(const struct mt_opener_request *request)
{
	g_autoptr(MtGuard) guard = request->pid ? mt_guard__process(request->pid) : NULL;
	struct mt_maps maps;
	int path_fd;

	if (!guard)
		return -1;
	path_fd = follow_mapping(request, request->pid, request->start, request->end);
	if (path_fd < 0)
		path_fd = follow(request, g_strdup_printf("/proc/%u/exe", request->pid));
	if (path_fd >= 0)
		return path_fd;
	/* The mapping may have been split, or the first thread may have ended. */
	mt_maps__read(&maps, request->pid, false);
	for (unsigned int i = 0; path_fd < 0 && i < maps.entries->len; i++) {
		const struct mt_mmap *entry = &g_array_index(maps.entries, struct mt_mmap, i);

		if (is_inode(request, entry))
			path_fd = follow_mapping(request, maps.tid, entry->start,
						 entry->start + entry->length);
	}
	mt_maps__clear(&maps);
	return path_fd;
}

static int find_in(const struct mt_opener_request *request, const struct mt_root *root)
{
	return if_same(request, mt_root__find(root, mt_root__inside(root, request->data)),
		       request->unchanged_ns);
}

/* Tries the process's own mapping, then the path under every root that it may have had. */
void mt_find__by_inode(const struct mt_opener_request *request, struct mt_found *found)
{
	g_autoptr(GPtrArray) roots = NULL;

	found->path_fd = mt_find__in_process(request);
	found->is_mapped = found->path_fd >= 0;
	if (found->path_fd < 0)
		found->path_fd = find_in(request, found->root);
	if (found->path_fd < 0 && found->root)
		found->path_fd = find_in(request, NULL);
	if (found->path_fd >= 0)
		return;
	roots = mt_roots__list();
	mt_for_each(struct mt_root, other, roots) {
		if (other == found->root || (found->path_fd = find_in(request, other)) < 0)
			continue;
		mt_root__unref(found->root);
		found->root = mt_root__ref(other);
		return;
	}
}

struct mt_map_owner mt_find__map_owner(__u32 pid)
{
	g_autoptr(MtGuard) guard = mt_guard__process(pid);
	g_autofree char *status = guard ? mt_file__text("/proc/%u/status", pid) : NULL;
	struct timespec uptime;

	if (!status)
		return (struct mt_map_owner){};
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	/* The clock of files lags by up to a tick. */
	return (struct mt_map_owner){
		.pid = mt_proc__status_number(status, "\nNSpid:", -1),
		.uid = mt_proc__status_number(status, "\nUid:", 1),
		.began_ns = g_get_real_time() * 1000 - uptime.tv_sec * MT_NS_PER_S -
			    uptime.tv_nsec +
			    mt_proc__stat(pid, MT_STAT_START_TIME) *
				    (MT_NS_PER_S / sysconf(_SC_CLK_TCK)) -
			    20 * MT_NS_PER_MS,
	};
}

/* A map counts if its process or root wrote it, and not before that process began. */
int mt_find__perf_map(const struct mt_map_owner *owner, const struct mt_root *root)
{
	g_autofree char *path = g_strdup_printf("/tmp/perf-%u.map", owner->pid);
	int path_fd = mt_root__find(root, path);
	struct statx about;

	if (path_fd < 0 ||
	    (mt_path_fd__stat(path_fd, &about) && (!about.stx_uid || about.stx_uid == owner->uid) &&
	     mt_statx_ns(about.stx_mtime) >= owner->began_ns))
		return path_fd;
	close(path_fd);
	return -1;
}

int mt_find__vdso(void)
{
	int fd = memfd_create("vdso", MFD_CLOEXEC);
	const struct mt_mmap *entry;
	struct mt_maps maps;

	mt_maps__read(&maps, getpid(), false);
	entry = mt_maps__find(&maps, getauxval(AT_SYSINFO_EHDR));
	if (fd >= 0 &&
	    (!entry || write(fd, (void *)entry->start, entry->length) != (ssize_t)entry->length)) {
		close(fd);
		fd = -1;
	}
	mt_maps__clear(&maps);
	return fd;
}
