// SPDX-License-Identifier: GPL-2.0
#include <pwd.h>
#include <string.h>
#include "names/plain_file.h"
#include "names/container_files.h"

#define MAX_NAME	255
#define CONTAINERD_TASK "io.containerd.runtime.v2.task"
/* What CRI-O, Docker and cAdvisor call a pod's sandbox. No real container can have this name. */
#define SANDBOX "POD"

typedef bool finder_fn(struct mt_container *container, const struct mt_host *host,
		       const char *directory);

static bool set(char **member, const char *text)
{
	if (!text || !*text)
		return false;
	g_free(*member);
	*member = g_strndup(text, MAX_NAME);
	return true;
}

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static char *first_match(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex = NULL;
	g_autoptr(GMatchInfo) match = NULL;

	if (!text)
		return NULL;
	regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static void index_json(GHashTable *index, const char *path, uid_t user)
{
	json_auto_t *settings = mt_plain_file__json(path, user);
	const char *key;
	json_t *value;

	/* Go matches keys in any case. */
	json_object_foreach(settings, key, value)
		if (json_is_string(value) && *json_string_value(value) == '/')
			g_hash_table_insert(index, g_ascii_strdown(key, -1),
					    g_strdup(json_string_value(value)));
}

static void index_toml(GHashTable *index, const char *path, uid_t user)
{
	static const char *const keys[] = { "state", "graphroot", "runroot" };
	g_autofree char *text = mt_plain_file__text(path, user);

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		g_autofree char *pattern = g_strdup_printf(
			"^[ \\t]*(?:\\w+\\.)?[\"']?%s[\"']?\\s*=\\s*[\"'](/[^\"']*)", keys[i]);

		g_hash_table_insert(index, g_strdup(keys[i]), first_match(pattern, text));
	}
}

/* Where a runtime keeps its files: one of the usual places, or where its settings say. */
struct place {
	finder_fn *find;
	const char *path; /* from the user's home if it is relative */
	const char *setting;
};

static char *locate(const struct place *place, const struct mt_host *host)
{
	bool in_home = place->path[0] != '/';
	struct passwd entry, *user = NULL;
	char strings[4096];
	g_autofree char *path = NULL, *moved = NULL;

	if (in_home && (!host->user ||
			getpwuid_r(host->user, &entry, strings, sizeof(strings), &user) || !user))
		return NULL;
	path = g_build_filename(host->root, user ? user->pw_dir : "", place->path, NULL);
	if (!place->setting)
		return g_steal_pointer(&path);
	moved = mt_plain_file__look_up(path, user ? host->user : 0,
				       g_str_has_suffix(path, ".json") ? index_json : index_toml,
				       place->setting);
	return moved ? g_build_filename(host->root, moved, NULL) : NULL;
}

static bool read_kubelet_labels(struct mt_container *container, const json_t *labels)
{
	if (!set(&container->name, text_at(labels, "io.kubernetes.container.name")))
		return false;
	set(&container->pod, text_at(labels, "io.kubernetes.pod.name"));
	set(&container->namespace, text_at(labels, "io.kubernetes.pod.namespace"));
	return true;
}

static json_t *docker_config(const struct mt_host *host, const char *directory, const char *id)
{
	g_autofree char *path =
		g_build_filename(directory, "containers", id, "config.v2.json", NULL);

	return mt_plain_file__json(path, host->user);
}

static bool find_docker(struct mt_container *container, const struct mt_host *host,
			const char *directory)
{
	json_auto_t *config = docker_config(host, directory, container->id);
	const json_t *labels = json_object_get(json_object_get(config, "Config"), "Labels");
	const char *name = text_at(config, "Name");

	if (read_kubelet_labels(container, labels))
		return true;
	if (set(&container->name, text_at(labels, "com.amazonaws.ecs.container-name"))) {
		set(&container->pod, text_at(labels, "com.amazonaws.ecs.task-definition-family"));
		return true;
	}
	return name && set(&container->name, name + (*name == '/'));
}

/* From an OCI bundle's config.json. */
static bool read_annotations(struct mt_container *container, const char *path, uid_t user)
{
	json_auto_t *config = mt_plain_file__json(path, user);
	const json_t *notes = json_object_get(config, "annotations");
	bool is_sandbox = !g_strcmp0(text_at(notes, "io.kubernetes.cri.container-type"), "sandbox");

	if (!set(&container->name,
		 is_sandbox ? SANDBOX : text_at(notes, "io.kubernetes.cri.container-name")))
		return read_kubelet_labels(container, notes) ||
		       set(&container->name, text_at(notes, "nerdctl/name"));
	set(&container->pod, text_at(notes, "io.kubernetes.cri.sandbox-name"));
	set(&container->namespace, text_at(notes, "io.kubernetes.cri.sandbox-namespace"));
	return true;
}

static bool find_containerd(struct mt_container *container, const struct mt_host *host,
			    const char *directory)
{
	g_autofree char *tasks = g_build_filename(directory, CONTAINERD_TASK, NULL);
	g_auto(GStrv) namespaces = mt_plain_file__list(tasks);

	for (char **at = namespaces; *at; at++) {
		g_autofree char *path =
			g_build_filename(tasks, *at, container->id, "config.json", NULL);

		if (read_annotations(container, path, host->user))
			return true;
	}
	return false;
}

static void index_podman(GHashTable *index, const char *path, uid_t user)
{
	json_auto_t *list = mt_plain_file__json(path, user);

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);
		const json_t *name = json_array_get(json_object_get(entry, "names"), 0);

		if (text_at(entry, "id") && json_is_string(name))
			g_hash_table_insert(index, g_strdup(text_at(entry, "id")),
					    g_strndup(json_string_value(name), MAX_NAME));
	}
}

/* The store that CRI-O and Podman share has a directory for each storage driver. */
static bool find_in_storage(struct mt_container *container, const struct mt_host *host,
			    const char *directory)
{
	static const char *const drivers[] = { "overlay", "overlay2",	  "vfs", "btrfs",
					       "zfs",	  "devicemapper", "aufs" };
	static const char *const lists[] = { "containers.json", "volatile-containers.json" };

	for (size_t i = 0; i < G_N_ELEMENTS(drivers); i++) {
		g_autofree char *store = g_strdup_printf("%s/%s-containers", directory, drivers[i]);
		g_autofree char *bundle =
			g_build_filename(store, container->id, "userdata/config.json", NULL);

		if (read_annotations(container, bundle, host->user))
			return true;
		for (size_t j = 0; j < G_N_ELEMENTS(lists); j++) {
			g_autofree char *path = g_build_filename(store, lists[j], NULL);
			g_autofree char *name = mt_plain_file__look_up(path, host->user,
								       index_podman, container->id);

			/* CRI-O's own name for it would hide the kubelet's. */
			if (name && !g_str_has_prefix(name, "k8s_"))
				return set(&container->name, name);
		}
	}
	return false;
}

/* The kubelet's names: POD_NAMESPACE_CONTAINER-ID.log and NAMESPACE_POD_UID. */
static void index_logs(GHashTable *index, const char *path, uid_t user)
{
	g_auto(GStrv) names = mt_plain_file__list(path);

	for (char **name = names; *name; name++) {
		bool is_log = g_str_has_suffix(*name, ".log");
		const char *key = strrchr(*name, is_log ? '-' : '_');

		if (key)
			g_hash_table_insert(index, g_strndup(key + 1, strcspn(key + 1, ".")),
					    g_strndup(*name, key - *name));
	}
}

/* A kind node keeps its /var in a Docker volume. */
static char *var_of_kubelet(const struct mt_host *host)
{
	static const struct place moved = { NULL, "/etc/docker/daemon.json", "data-root" };
	g_autofree char *docker = NULL;
	json_auto_t *config = NULL;
	const char *volume;

	if (!host->node_id)
		return g_build_filename(host->root, "var", NULL);
	docker = locate(&moved, host) ?: g_build_filename(host->root, "var/lib/docker", NULL);
	config = docker_config(host, docker, host->node_id);
	volume = text_at(json_object_get(json_object_get(config, "MountPoints"), "/var"), "Name");
	return volume ? g_build_filename(docker, "volumes", volume, "_data", NULL) : NULL;
}

/* The bits of mt_file_root.absent; each of places[] has one after these. */
enum {
	CONTAINER_LOGS,
	POD_LOGS,
	FIRST_PLACE
};

/* A user's places and those of a kubelet in Docker are not the machine's. */
static bool is_absent(const struct mt_host *host, unsigned int place)
{
	return !host->user && !host->node_id && host->known->absent & 1U << place;
}

static bool exists(const struct mt_host *host, unsigned int place, const char *directory)
{
	bool found = directory && g_file_test(directory, G_FILE_TEST_IS_DIR);

	if (!found && !host->user && !host->node_id)
		host->known->absent |= 1U << place;
	return found;
}

/* The @count names that the kubelet gives to @key, or NULL. */
static char **kubelet_names(const struct mt_host *host, unsigned int logs, const char *key,
			    unsigned int count)
{
	g_autofree char *var = is_absent(host, logs) ? NULL : var_of_kubelet(host);
	g_autofree char *path =
		var ? g_build_filename(var, "log", logs == POD_LOGS ? "pods" : "containers", NULL) :
		      NULL;
	g_autofree char *joined =
		exists(host, logs, path) ? mt_plain_file__look_up(path, 0, index_logs, key) : NULL;
	g_auto(GStrv) names = g_strsplit(joined ?: "", "_", -1);

	return g_strv_length(names) == count ? g_steal_pointer(&names) : NULL;
}

static bool find_in_logs(struct mt_container *container, const struct mt_host *host)
{
	g_auto(GStrv) names = kubelet_names(host, CONTAINER_LOGS, container->id, 3);

	return names && set(&container->pod, names[0]) && set(&container->namespace, names[1]) &&
	       set(&container->name, names[2]);
}

static const struct place places[] = {
	{ find_docker, "/var/lib/docker" },
	{ find_docker, "/etc/docker/daemon.json", "data-root" },
	{ find_docker, "/var/snap/docker/common/var-lib-docker" },
	{ find_docker, ".local/share/docker" },
	{ find_docker, ".config/docker/daemon.json", "data-root" },
	{ find_containerd, "/run/containerd" },
	{ find_containerd, "/etc/containerd/config.toml", "state" },
	{ find_containerd, "/run/k3s/containerd" },
	{ find_containerd, "/run/k0s/containerd" },
	{ find_containerd, "/var/snap/microk8s/common/run/containerd" },
	{ find_in_storage, "/run/containers/storage" },
	{ find_in_storage, "/var/lib/containers/storage" },
	{ find_in_storage, "/etc/containers/storage.conf", "runroot" },
	{ find_in_storage, "/etc/containers/storage.conf", "graphroot" },
	{ find_in_storage, ".local/share/containers/storage" },
	{ find_in_storage, ".config/containers/storage.conf", "graphroot" },
};

bool mt_container_files__name(struct mt_container *container, const struct mt_host *host)
{
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *directory =
			is_absent(host, FIRST_PLACE + i) ? NULL : locate(&places[i], host);

		if (exists(host, FIRST_PLACE + i, directory) &&
		    places[i].find(container, host, directory))
			return true;
	}
	return find_in_logs(container, host);
}

bool mt_container_files__pod(struct mt_container *container, const struct mt_host *host,
			     const char *pod_uid)
{
	g_auto(GStrv) names = kubelet_names(host, POD_LOGS, pod_uid, 2);

	return names && set(&container->namespace, names[0]) && set(&container->pod, names[1]);
}

static void index_domains(GHashTable *index, const char *directory, uid_t user)
{
	g_auto(GStrv) names = mt_plain_file__list(directory);

	for (char **name = names; *name; name++) {
		g_autofree char *path = g_build_filename(directory, *name, NULL);
		g_autofree char *text =
			g_str_has_suffix(*name, ".xml") ? mt_plain_file__text(path, user) : NULL;
		char *id = first_match("<domain\\s[^>]*\\bid=['\"](\\d+)", text);

		if (id)
			g_hash_table_insert(index, id,
					    g_strndup(*name, strlen(*name) - strlen(".xml")));
	}
}

bool mt_container_files__domain(struct mt_container *container, const struct mt_host *host,
				const char *domain_id)
{
	g_autofree char *path = g_build_filename(host->root, "run/libvirt/qemu", NULL);
	g_autofree char *name = mt_plain_file__look_up(path, 0, index_domains, domain_id);

	return set(&container->name, name);
}

/* runc gives the directory, under the mount of v2 or of the memory controller. */
static const char *cgroup_in_state(const json_t *state)
{
	const json_t *paths = json_object_get(state, "cgroup_paths");
	const char *v1 = text_at(paths, "memory"), *directory = v1 ?: text_at(paths, "");
	const char *mount = v1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup";

	if (directory && g_str_has_prefix(directory, mount))
		return directory + strlen(mount);
	return text_at(state, "cgroup-path");
}

static bool state_has_cgroup(const struct mt_host *host, const char *runtime, const char *file,
			     const char *cgroup_path)
{
	g_autofree char *path =
		g_build_filename(host->root, runtime, strrchr(cgroup_path, '/'), file, NULL);
	json_auto_t *state = mt_plain_file__json(path, 0);
	const char *found = cgroup_in_state(state);

	return found && g_str_equal(found + (*found == '/'), cgroup_path + 1);
}

bool mt_container_files__has_cgroup(const struct mt_host *host, const char *cgroup_path)
{
	g_autofree char *bundle = g_build_filename(host->root, "run/containerd", CONTAINERD_TASK,
						   cgroup_path, "config.json", NULL);

	return g_file_test(bundle, G_FILE_TEST_IS_REGULAR) ||
	       state_has_cgroup(host, "run/crun", "status", cgroup_path) ||
	       state_has_cgroup(host, "run/runc", "state.json", cgroup_path);
}
