// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "arch/plan.h"
#include "base/error.h"
#include "base/util.h"
#include "capture/machine.h"

/* More than the cpuinfo of a thousand CPUs. */
#define MAX_FILE_BYTES (4 << 20)

static const char *const machine_files[] = {
	"proc/cpuinfo",
	"proc/sys/kernel/{osrelease,perf_event_paranoid,perf_event_max_sample_rate}",
	"sys/class/dmi/id/{product_name,sys_vendor}",
	"sys/firmware/devicetree/base/compatible",
	"sys/hypervisor/type",
	"sys/kernel/security/lockdown",
	"sys/module/kvm_{intel,amd}/refcnt",
	MT_CPU_DIR "/{online,nohz_full,vulnerabilities/meltdown}",
	MT_CPU_DIR "/cpu[0-9]*/regs/identification/midr_el1",
};

/* The two files that may hold something private, and the words of them that planning needs. */
static const struct {
	const char *path, *pattern;
} excerpts[] = {
	{ "proc/cmdline", "\\bkpti=\\w+" },
	{ "proc/modules", "(?m)^arm_spe_pmu \\d+" },
};

/* A copied tree may hold anything, so this neither blocks nor reads without end. */
static GString *read_file(const char *path)
{
	struct stat status;
	char chunk[16384];
	GString *bytes;
	ssize_t size;
	int fd;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	bytes = g_string_new(NULL);
	while (bytes->len < MAX_FILE_BYTES && (size = read(fd, chunk, sizeof(chunk))) > 0)
		g_string_append_len(bytes, chunk, size);
	close(fd);
	return bytes;
}

static void add_matches(struct mt_machine *machine, const char *root, const char *pattern)
{
	GString *full = g_string_new(NULL);
	glob_t matches;

	for (const char *at = root; *at; at++)
		g_string_append_printf(full, "%s%c", strchr("\\*?[]{},", *at) ? "\\" : "", *at);
	g_string_append(full, pattern);
	if (glob(full->str, GLOB_BRACE | GLOB_NOSORT, NULL, &matches) == 0) {
		for (size_t i = 0; i < matches.gl_pathc; i++) {
			g_autoptr(GString) file = read_file(matches.gl_pathv[i]);

			if (file)
				mt_machine__add(machine, matches.gl_pathv[i] + strlen(root),
						file->str, file->len);
		}
		globfree(&matches);
	}
	g_string_free(full, TRUE);
}

static void add_excerpt(struct mt_machine *machine, const char *root, const char *path,
			const char *pattern)
{
	g_autofree char *full = g_strconcat(root, path, NULL);
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GString) file = read_file(full);
	g_autoptr(GMatchInfo) match = NULL;
	int start, end;

	if (file && g_regex_match(regex, file->str, 0, &match) &&
	    g_match_info_fetch_pos(match, 0, &start, &end))
		mt_machine__add(machine, path, file->str + start, end - start);
}

struct mt_machine *mt_machine__read(const char *sysroot)
{
	g_autofree char *absolute = g_canonicalize_filename(sysroot, NULL);
	g_autofree char *root = g_build_filename(absolute, "/", NULL);
	g_autoptr(GPtrArray) pmus = mt_plan__pmu_patterns();
	struct mt_machine *machine = mt_machine__new();

	for (size_t i = 0; i < G_N_ELEMENTS(machine_files); i++)
		add_matches(machine, root, machine_files[i]);
	/* Only the PMUs that a vendor asks for: a server has hundreds of others. */
	mt_for_each(char, pmu, pmus) {
		g_autofree char *files = g_strconcat(
			MT_PMU_DIR "/", pmu, "/{type,cpus,cpumask,caps/*,events/*,format/*}", NULL);

		add_matches(machine, root, files);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(excerpts); i++)
		add_excerpt(machine, root, excerpts[i].path, excerpts[i].pattern);
	return machine;
}

int mt_machine__write(const struct mt_machine *machine, const char *directory)
{
	for (GTreeNode *node = g_tree_node_first(machine->files); node;
	     node = g_tree_node_next(node)) {
		g_autofree char *path = g_build_filename(directory, g_tree_node_key(node), NULL);
		g_autofree char *parent = g_path_get_dirname(path);
		const GString *file = g_tree_node_value(node);
		g_autoptr(GString) line = g_string_new_len(file->str, file->len);
		g_autoptr(GError) error = NULL;

		g_string_append_c(line, '\n');
		if (g_mkdir_with_parents(parent, 0755))
			return mt_fail(MT_EXIT_FAILURE,
				       "cannot create %s: %m; choose another place", parent);
		if (!g_file_set_contents_full(path, line->str, line->len,
					      G_FILE_SET_CONTENTS_CONSISTENT, 0644, &error))
			return mt_fail(MT_EXIT_FAILURE, "%s; choose another place", error->message);
	}
	return 0;
}
