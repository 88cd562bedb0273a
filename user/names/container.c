// SPDX-License-Identifier: GPL-2.0
/*
 * A path is read from the root down, one component at a time. Containers nest, so a later one
 * replaces an earlier one; a unit counts only outside any container.
 */
#include <stdlib.h>
#include <string.h>
#include <glib.h>
#include "names/container.h"

#define SHORT_ID     12
#define MAX_SEARCHED 8 /* how deep a container may lie that only a runtime's state gives away */

#define ID	   "([0-9a-f]{64})"
#define POD_UID	   "([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})"
#define NOMAD_TASK "[-0-9a-f]{36}\\.([^/]+?)(?:\\.scope)?"
#define UNIT	   "\\.(?:service|scope|socket|mount|swap)"

enum role {
	ROLE_USER,
	ROLE_POD,     /* the kubelet's, by uid */
	ROLE_GROUP,   /* another runtime's pod, known only by an id */
	ROLE_ID,      /* a container whose name is in a file */
	ROLE_NAME,    /* a container named right here */
	ROLE_MACHINE, /* the same, as systemd escapes it */
	ROLE_DOMAIN,  /* libvirt's number for a virtual machine */
	ROLE_UNIT,
};

/* Each matches "/component", or with ^ "/parent/component". Its group is the role's value. */
static const struct shape {
	enum role role;
	const char *hint; /* what every match contains, which is far quicker to rule out */
	const char *pattern;
	size_t longer_than; /* and so is a text that is too short */
} shapes[] = {
	{ ROLE_USER, "/user-", "/user-(\\d{1,10})\\.slice" },
	{ ROLE_POD, "pod", "/(?:[^/]*kubepods[^/]*-)?pod" POD_UID "(?:\\.slice(?::[^/]*)?)?", 32 },
	{ ROLE_GROUP, "libpod_pod_", "/[^/]*libpod_pod_([0-9a-f]{12})[0-9a-f]{52}\\.slice" },
	{ ROLE_GROUP, "/nomad", "^/nomad[^/]*/([0-9a-f]{8})-[-0-9a-f]{27}\\.[^/]+" },
	{ ROLE_GROUP, "e.slice/",
	  "^/(?:share|reserve)\\.slice/([0-9a-f]{8})-[-0-9a-f]{27}\\.[^/]+" },
	{ ROLE_ID, "-",
	  "/(?:docker|nerdctl|cri-containerd|crio|libpod|libpod-payload)-" ID "(?:\\.scope)?", 64 },
	{ ROLE_ID, "", "/(?:[^/]*\\.slice:[^/:]*:)?" ID, 64 },
	{ ROLE_NAME, "/nomad", "^/nomad[^/]*/" NOMAD_TASK },
	{ ROLE_NAME, "e.slice/", "^/(?:share|reserve)\\.slice/" NOMAD_TASK },
	{ ROLE_NAME, "/lxc.", "/lxc\\.payload\\.([^/]+)" },
	{ ROLE_NAME, "/lxc", "^/lxc(?:\\.payload)?/([^/]+)" },
	{ ROLE_NAME, "run", "/(?:crun|runc)-([^/]+)\\.scope" },
	{ ROLE_NAME, ".libvirt-", "/(?:qemu|lxc)-\\d+-([^/]+)\\.libvirt-(?:qemu|lxc)" },
	{ ROLE_MACHINE, "/machine-",
	  "/machine-(?:(?:qemu|lxc)\\\\x2d\\d+\\\\x2d)?([^/]+)\\.scope" },
	{ ROLE_MACHINE, "nspawn@", "/systemd-nspawn@([^/]+)\\.service" },
	{ ROLE_DOMAIN, "qemu",
	  "/(?:machine-qemu\\\\x2d|qemu-)(\\d+)[^/]+\\.(?:scope|libvirt-qemu)" },
	/* systemd puts an underscore before a name that could clash with a controller's files. */
	{ ROLE_UNIT, ".", "/_?([^/]+" UNIT ")" },
};

struct reading {
	struct mt_container *container;
	struct mt_host host;
	char *pod_uid, *group, *node_id, *domain_id, *unit;
};

static const GRegex *regex_of(const struct shape *shape)
{
	static GRegex *compiled[G_N_ELEMENTS(shapes)];
	GRegex **regex = &compiled[shape - shapes];

	if (g_once_init_enter(regex)) {
		g_autofree char *pattern = g_strconcat(shape->pattern, "\\z", NULL);

		g_once_init_leave(regex,
				  g_regex_new(pattern, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL));
	}
	return *regex;
}

static void replace(char **member, char *value)
{
	g_free(*member);
	*member = value;
}

static char *unescape(char *name)
{
	char *to = name;

	for (const char *from = name; *from; to++) {
		if (g_str_has_prefix(from, "\\x") && g_ascii_isxdigit(from[2]) &&
		    g_ascii_isxdigit(from[3])) {
			*to = g_ascii_xdigit_value(from[2]) << 4 | g_ascii_xdigit_value(from[3]);
			from += 4;
		} else {
			*to = *from++;
		}
	}
	*to = '\0';
	return name;
}

static void enter_container(struct reading *reading, char *name, char *id)
{
	replace(&reading->container->name, name);
	replace(&reading->container->id, id);
	replace(&reading->domain_id, NULL);
}

/* Takes @value. */
static void apply(struct reading *reading, enum role role, char *value)
{
	struct mt_container *container = reading->container;

	switch (role) {
	case ROLE_USER:
		/* A user inside a container is not one of this machine's. */
		if (!container->name)
			reading->host.user = strtoul(value, NULL, 10);
		g_free(value);
		break;
	case ROLE_POD:
		replace(&reading->pod_uid, g_strdelimit(value, "_", '-'));
		replace(&reading->node_id, g_steal_pointer(&container->id));
		enter_container(reading, NULL, NULL);
		break;
	case ROLE_GROUP:
		replace(&reading->group, value);
		break;
	case ROLE_ID:
		enter_container(reading, g_strndup(value, SHORT_ID), value);
		break;
	case ROLE_NAME:
		enter_container(reading, value, NULL);
		break;
	case ROLE_MACHINE:
		enter_container(reading, unescape(value), NULL);
		break;
	case ROLE_DOMAIN:
		replace(&reading->domain_id, value);
		break;
	case ROLE_UNIT:
		replace(&reading->unit, value);
		break;
	}
}

static void read_component(struct reading *reading, const char *parent, const char *component,
			   const char *child)
{
	g_autofree char *both = g_strconcat("/", parent, "/", component, NULL);
	const char *last = strrchr(both, '/');
	bool is_slice = g_str_has_suffix(last, ".slice");
	bool is_monitor = !g_strcmp0(child, "supervisor");

	for (const struct shape *shape = shapes; shape < shapes + G_N_ELEMENTS(shapes); shape++) {
		const char *text = *shape->pattern == '^' ? both : last;
		g_autoptr(GMatchInfo) match = NULL;

		if ((is_monitor && shape->role == ROLE_MACHINE) ||
		    (is_slice && (shape->role == ROLE_ID || shape->role == ROLE_UNIT)))
			continue;
		if (strstr(text, shape->hint) && strlen(text) > shape->longer_than &&
		    g_regex_match(regex_of(shape), text, 0, &match))
			apply(reading, shape->role, g_match_info_fetch(match, 1));
	}
}

/* With ctr, runc and crun a container has any name, so only their files can tell. */
static void search_runtimes(struct reading *reading, char **components)
{
	g_autoptr(GString) path = g_string_new(NULL);

	for (int i = 0; components[i] && i < MAX_SEARCHED; i++) {
		if (!*components[i])
			continue;
		g_string_append_printf(path, "/%s", components[i]);
		if (mt_container_files__has_cgroup(&reading->host, path->str))
			enter_container(reading, g_strdup(components[i]), NULL);
	}
}

static void read_files(struct reading *reading, char **components)
{
	struct mt_container *container = reading->container;
	struct mt_host *host = &reading->host;

	host->node_id = reading->node_id;
	if (container->id)
		container->incomplete = !mt_container_files__name(container, host);
	else if (reading->domain_id)
		container->incomplete =
			!mt_container_files__domain(container, host, reading->domain_id);
	else if (!container->name && !reading->pod_uid)
		search_runtimes(reading, components);
	if (reading->pod_uid && !container->pod &&
	    !mt_container_files__pod(container, host, reading->pod_uid))
		container->incomplete = true;
}

void mt_container__identify_under(struct mt_container *container, const char *cgroup_path,
				  struct mt_file_root *root)
{
	g_auto(GStrv) components = g_strsplit(cgroup_path, "/", -1);
	struct reading reading = { container, { root ? root->path : NULL, root } };

	*container = (struct mt_container){};
	for (int i = 0; components[i]; i++)
		read_component(&reading, i ? components[i - 1] : "", components[i],
			       components[i + 1]);
	if (root)
		read_files(&reading, components);
	if (!container->pod)
		container->pod = g_strdup(reading.pod_uid ?: reading.group);
	if (!container->name && reading.unit) {
		container->name = g_steal_pointer(&reading.unit);
		container->is_unit = true;
	}
	g_free(reading.pod_uid);
	g_free(reading.group);
	g_free(reading.node_id);
	g_free(reading.domain_id);
	g_free(reading.unit);
}

void mt_container__identify(struct mt_container *container, const char *cgroup_path,
			    const char *root)
{
	mt_container__identify_under(container, cgroup_path,
				     root ? &(struct mt_file_root){ root } : NULL);
}

static char *title_by_path(const char *cgroup_path)
{
	struct mt_container container;
	char *title;

	mt_container__identify(&container, cgroup_path, NULL);
	title = container.name ? mt_container__title(&container) : NULL;
	mt_container__clear(&container);
	return title;
}

char *mt_container__top_cgroup(const char *cgroup_path)
{
	g_autofree char *title = title_by_path(cgroup_path);
	char *top = g_strdup(cgroup_path), *slash;

	while (title && (slash = strrchr(top, '/'))) {
		g_autofree char *parents = NULL;

		*slash = '\0';
		parents = title_by_path(top);
		if (!g_strcmp0(parents, title))
			continue;
		*slash = '/';
		break;
	}
	return top;
}

void mt_container__clear(struct mt_container *container)
{
	g_free(container->name);
	g_free(container->pod);
	g_free(container->namespace);
	g_free(container->id);
	*container = (struct mt_container){};
}

char *mt_container__title(const struct mt_container *container)
{
	const char *parts[] = { container->namespace, container->pod, container->name };
	GString *title = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (parts[i])
			g_string_append_printf(title, "%s%s", title->len ? "/" : "", parts[i]);
	return g_string_free(title, !title->len);
}

/* Whether @wanted is a run of whole parts of the title, such as pod/name or namespace/pod. */
static bool is_in_title(const struct mt_container *container, const char *wanted)
{
	g_autofree char *title = mt_container__title(container);
	g_autofree char *parts = g_strconcat("/", title ?: "", "/", NULL);
	g_autofree char *run = g_strconcat("/", wanted, "/", NULL);

	return title && strchr(wanted, '/') && strstr(parts, run);
}

bool mt_container__matches(const struct mt_container *container, const char *wanted)
{
	g_autofree char *trimmed = g_strstrip(g_strdup(wanted));
	g_autofree char *service = g_strconcat(trimmed, ".service", NULL);
	size_t length = strlen(trimmed);

	return !g_strcmp0(container->name, trimmed) || !g_strcmp0(container->pod, trimmed) ||
	       (container->is_unit && !g_strcmp0(container->name, service)) ||
	       is_in_title(container, trimmed) ||
	       (container->id && length >= SHORT_ID &&
		!g_ascii_strncasecmp(container->id, trimmed, length));
}
