// SPDX-License-Identifier: GPL-2.0
#include <criterion/criterion.h>
#include <ftw.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <glib.h>
#include "names/container.h"
#include "names/plain_file.h"

#define SHORT "3f9c1a7be2d0"
#define ID    SHORT "4c58a6b1e0f47d92c3a85e6b7f10c4d2a9381b5e6f7a0c8d9e21"
#define OUTER "aaaaaaaaaaaa4c58a6b1e0f47d92c3a85e6b7f10c4d2a9381b5e6f7a0c8d9e21"
#define UID   "7b2e4c1a-90d3-4f6e-8a15-c3d9e0b7f246"
#define U_ID  "7b2e4c1a_90d3_4f6e_8a15_c3d9e0b7f246"
#define TASK  "5d1e8a3c7b2f4690a4c8e1f3b7d92a06"

#define USER	  "/user.slice/user-1000.slice/user@1000.service"
#define BURSTABLE "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" U_ID ".slice"
#define KIND                                                                                   \
	"/system.slice/docker-" OUTER ".scope/kubelet.slice/kubelet-kubepods.slice/"           \
	"kubelet-kubepods-besteffort.slice/kubelet-kubepods-besteffort-pod" U_ID ".slice/cri-" \
	"containerd-" ID ".scope"
#define IN_POD BURSTABLE "/cri-containerd-" ID ".scope"
#define DOCKER "/system.slice/docker-" ID ".scope"
#define PODMAN "/machine.slice/libpod-" ID ".scope"
#define TASKS  "/io.containerd.runtime.v2.task/"

#define DOCKER_CONFIG "/containers/" ID "/config.v2.json"
#define PODMAN_LIST   "[{'id':'" OUTER "','names':['other']},{'id':'" ID "','names':['web']}]"
#define CRI_POD \
	"'io.kubernetes.cri.sandbox-name':'cart-0','io.kubernetes.cri.sandbox-namespace':'shop'"
#define KUBELET_LABELS                                                             \
	"{'io.kubernetes.container.name':'web','io.kubernetes.pod.name':'cart-0'," \
	"'io.kubernetes.pod.namespace':'shop'}"

static char *root;

static void make_root(void)
{
	root = g_dir_make_tmp("memtrace-XXXXXX", NULL);
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *walk)
{
	return remove(path);
}

static void remove_root(void)
{
	nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	g_clear_pointer(&root, g_free);
}

TestSuite(container, .init = make_root, .fini = remove_root, .timeout = 60);

/* Single quotes in @contents stand for double ones. Returns the full path, until the next call. */
static const char *put(const char *path, const char *contents)
{
	static char full[PATH_MAX];
	g_autofree char *text = g_strdelimit(g_strdup(contents), "'", '"');
	g_autofree char *directory = NULL;

	g_snprintf(full, sizeof(full), "%s/%s", root, path);
	directory = g_path_get_dirname(full);
	g_mkdir_with_parents(directory, 0755);
	cr_assert(g_file_set_contents_full(full, text, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
	return full;
}

/* @expected is the title, then "unit" and "incomplete" where they hold. */
static void expect_under(const char *under, const char *path, const char *expected)
{
	struct mt_container container;
	g_autofree char *title = NULL, *got = NULL;

	mt_container__identify(&container, path, under);
	title = mt_container__title(&container);
	got = g_strconcat(title ?: "", container.is_unit ? " unit" : "",
			  container.incomplete ? " incomplete" : "", NULL);
	cr_expect_str_eq(got, expected, "%s is \"%s\", not \"%s\"", path, got, expected);
	mt_container__clear(&container);
}

static void expect_shape(const char *path, const char *expected)
{
	expect_under(NULL, path, expected);
}

static void expect(const char *path, const char *expected)
{
	expect_under(root, path, expected);
}

static void expect_from(const char *file, const char *contents, const char *path,
			const char *expected)
{
	const char *full = put(file, contents);

	expect(path, expected);
	remove(full);
}

Test(container, ids_in_paths)
{
	expect_shape(DOCKER, SHORT);
	expect_shape("/docker/" ID, SHORT);
	expect_shape("/any/parent/" ID, SHORT);
	expect_shape("/default/" ID, SHORT);
	expect_shape(USER "/user.slice/docker-" ID ".scope", SHORT);
	expect_shape(USER "/user.slice/nerdctl-" ID ".scope", SHORT);
	expect_shape(PODMAN, SHORT);
	expect_shape("/libpod_parent/libpod-" ID, SHORT);
	expect_shape(USER "/user.slice/libpod-" ID ".scope/container", SHORT);
	expect_shape("/system.slice/web.service/libpod-payload-" ID, SHORT);
	expect_shape("/ecstasks.slice/ecstasks-" TASK ".slice/docker-" ID ".scope", SHORT);
	expect_shape("/ecs/" TASK "/" ID, SHORT);
	expect_shape("/nomad.slice/docker-" ID ".scope", SHORT);
	expect_shape("/machine.slice/machine-libpod_pod_" OUTER ".slice/libpod-" ID ".scope",
		     "aaaaaaaaaaaa/" SHORT);
	expect_shape(USER "/user.slice/user-libpod_pod_" OUTER ".slice/libpod-" ID
			  ".scope/container",
		     "aaaaaaaaaaaa/" SHORT);
}

Test(container, pods_in_paths)
{
	static const char *const paths[] = {
		"/kubepods.slice/kubepods-pod" U_ID ".slice/cri-containerd-" ID ".scope",
		IN_POD,
		BURSTABLE "/crio-" ID ".scope",
		BURSTABLE "/crio-" ID ".scope/container",
		BURSTABLE "/docker-" ID ".scope",
		"/kubepods/pod" UID "/" ID,
		"/kubepods/burstable/pod" UID "/" ID,
		"/kubepods/besteffort/pod" UID "/crio-" ID,
		"/system.slice/containerd.service/kubepods-burstable-pod" U_ID
		".slice:cri-containerd:" ID,
		KIND,
		"/docker/" OUTER "/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod" U_ID
		".slice/cri-containerd-" ID ".scope",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		expect_shape(paths[i], UID "/" SHORT);
	expect_shape("/kubepods/pod" TASK "/" ID, TASK "/" SHORT);
	expect_shape(BURSTABLE, UID);
}

Test(container, names_in_paths)
{
	expect_shape("/lxc.payload.web/system.slice/cron.service", "web");
	expect_shape("/lxc/web", "web");
	expect_shape("/lxc.payload/web/init.scope", "web");
	expect_shape("/lxc/101/ns", "101");
	expect_shape("/machine.slice/systemd-nspawn@web.service/payload/init.scope", "web");
	expect_shape("/machine.slice/machine-my\\x2dweb.scope/payload", "my-web");
	expect_shape("/machine.slice/machine-qemu\\x2d3\\x2ddb\\x2dprod.scope/libvirt/vcpu0",
		     "db-prod");
	expect_shape("/machine/qemu-3-db-prod.libvirt-qemu/emulator", "db-prod");
	expect_shape("/machine.slice/machine-lxc\\x2d4242\\x2dweb.scope", "web");
	expect_shape("/nomad.slice/share.slice/" UID ".web.scope", "7b2e4c1a/web");
	expect_shape("/nomad.slice/reserve.slice/" UID ".web.scope", "7b2e4c1a/web");
	expect_shape("/nomad.slice/" UID ".web.scope", "7b2e4c1a/web");
	expect_shape("/system.slice/crun-web.scope/container", "web");
	expect_shape("/lxc.payload.\xff\n\"", "\xff\n\"");
}

Test(container, units_count_only_outside_containers)
{
	expect_shape("/system.slice/nginx.service", "nginx.service unit");
	expect_shape("/system.slice/nginx.service/workers", "nginx.service unit");
	expect_shape("/system.slice/_cpu.service", "cpu.service unit");
	expect_shape(USER "/app.slice/editor.scope", "editor.scope unit");
	expect_shape(DOCKER "/system.slice/cron.service", SHORT);
	expect_shape("/lxc.payload.web" DOCKER, SHORT);
	expect_shape("/system.slice", "");
	expect_shape("/shop/web", "");
	expect_shape("/", "");
	expect_shape("", "");
}

Test(container, the_top_cgroup_holds_all_of_it)
{
	static const char *const cases[][2] = {
		{ "/lxc.payload.web/system.slice/cron.service", "/lxc.payload.web" },
		{ "/system.slice/cron.service/job", "/system.slice/cron.service" },
		{ "/lxc.payload.outer/lxc.payload.inner", "/lxc.payload.outer/lxc.payload.inner" },
		{ "/plain/cgroup", "/plain/cgroup" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *top = mt_container__top_cgroup(cases[i][0]);

		cr_expect_str_eq(top, cases[i][1]);
	}
}

Test(container, monitors_are_not_containers)
{
	expect_shape(BURSTABLE "/crio-conmon-" ID ".scope", UID "/crio-conmon-" ID ".scope unit");
	expect_shape("/machine.slice/libpod-conmon-" ID ".scope",
		     "libpod-conmon-" ID ".scope unit");
	expect_shape("/lxc.monitor.web", "");
	expect_shape("/machine.slice/systemd-nspawn@web.service/supervisor",
		     "systemd-nspawn@web.service unit");
}

Test(container, docker_files)
{
	const char *config = "{'MountPoints':{'/data':{'Name':'volume'}},"
			     "'Limit':18446744073709551615,'Name':'/web'}";

	expect(DOCKER, SHORT " incomplete");
	expect_from("var/lib/docker" DOCKER_CONFIG, config, DOCKER, "web");
	expect_from("var/snap/docker/common/var-lib-docker" DOCKER_CONFIG, config, DOCKER, "web");
	put("etc/docker/daemon.json", "{'data-root':\n'/srv/docker'}");
	expect_from("srv/docker" DOCKER_CONFIG, config, DOCKER, "web");
	put("etc/docker/daemon.json",
	    "{'labels':['a#b'],'old':{'data-root':'/x'},'data-root':'\\/mnt\\/d'}");
	expect_from("mnt/d" DOCKER_CONFIG, config, DOCKER, "web");
	expect_from("var/lib/docker" DOCKER_CONFIG,
		    "{'Name':'/k8s_web','Config':{'Labels':" KUBELET_LABELS "}}",
		    BURSTABLE "/docker-" ID ".scope", "shop/cart-0/web");
	expect_from("var/lib/docker" DOCKER_CONFIG,
		    "{'Name':'/ecs-1','Config':{'Labels':{'com.amazonaws.ecs.container-name':'web',"
		    "'com.amazonaws.ecs.task-definition-family':'cart'}}}",
		    DOCKER, "cart/web");
}

Test(container, containerd_and_cri_o_files)
{
	const char *config =
		"{'annotations':{'io.kubernetes.cri.container-name':'web'," CRI_POD "}}";
	static const char *const states[] = { "run/containerd", "run/k3s/containerd",
					      "run/k0s/containerd", "moved",
					      "var/snap/microk8s/common/run/containerd" };

	put("etc/containerd/config.toml", "#state = '/no'\r\nroot = '/no'\r\nstate = '/moved'\r\n");
	for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
		g_autofree char *file =
			g_strconcat(states[i], TASKS "k8s.io/" ID "/config.json", NULL);

		expect_from(file, config, IN_POD, "shop/cart-0/web");
	}
	expect_from("run/containerd" TASKS "k8s.io/" ID "/config.json",
		    "{'annotations':{'io.kubernetes.cri.container-type':'sandbox'," CRI_POD "}}",
		    IN_POD, "shop/cart-0/POD");
	expect_from("run/containerd" TASKS "default/" ID "/config.json",
		    "{'annotations':{'nerdctl/name':'web'}}", "/default/" ID, "web");
	expect_from("run/containerd" TASKS "default/web/config.json", "{}", "/default/web/x",
		    "web");
	expect_from("run/containers/storage/overlay-containers/" ID "/userdata/config.json",
		    "{'annotations':" KUBELET_LABELS "}", BURSTABLE "/crio-" ID ".scope",
		    "shop/cart-0/web");
}

Test(container, kubelet_logs)
{
	put("var/log/pods/shop_cart-0_" UID "/web/0.log", "");
	expect(IN_POD, "shop/cart-0/" SHORT " incomplete");
	expect(BURSTABLE, "shop/cart-0");
	put("var/log/containers/cart-0_shop_side-car-" ID ".log", "");
	expect(IN_POD, "shop/cart-0/side-car");
}

Test(container, kind_has_its_logs_in_the_volume_of_the_node)
{
	put("var/lib/docker/containers/" OUTER "/config.v2.json",
	    "{'Name':'/kind-worker','MountPoints':{'/var':{'Name':'abc'}}}");
	put("var/lib/docker/volumes/abc/_data/log/containers/cart-0_shop_web-" ID ".log", "");
	expect(KIND, "shop/cart-0/web");
	expect("/system.slice/docker-" OUTER ".scope/kubelet.slice/kubelet.service", "kind-worker");
}

Test(container, podman_files)
{
	expect_from("var/lib/containers/storage/overlay-containers/containers.json", PODMAN_LIST,
		    PODMAN, "web");
	expect_from("var/lib/containers/storage/btrfs-containers/volatile-containers.json",
		    PODMAN_LIST, PODMAN, "web");
	put("etc/containers/storage.conf", "[storage]\ngraphroot = '/srv/store'\n");
	expect_from("srv/store/vfs-containers/containers.json", PODMAN_LIST, PODMAN, "web");
}

Test(container, a_list_that_changes_is_read_again)
{
	const char *list = "var/lib/containers/storage/overlay-containers/containers.json";

	for (int i = 0; i < 20; i++) {
		put(list, "[]");
		expect(PODMAN, SHORT " incomplete");
		put(list, PODMAN_LIST);
		expect(PODMAN, "web");
	}
}

static void count_builds(GHashTable *index, const char *path, uid_t user)
{
	static int builds;

	g_hash_table_insert(index, g_strdup("builds"), g_strdup_printf("%d", ++builds));
}

Test(container, a_list_that_stays_is_read_once)
{
	for (int i = 0; i < 100; i++) {
		g_autofree char *builds =
			mt_plain_file__look_up("/etc/passwd", 0, count_builds, "builds");

		cr_assert_str_eq(builds, "1");
	}
}

Test(container, libvirt_has_the_full_name)
{
	put("run/libvirt/qemu/other.xml", "<domstatus><domain type='kvm' id='33'>");
	put("run/libvirt/qemu/db-production.xml", "<domstatus>\n<domain type='kvm' id='3'>");
	expect("/machine.slice/machine-qemu\\x2d3\\x2ddb\\x2dprod.scope/libvirt/emulator",
	       "db-production");
}

Test(container, runc_and_crun_must_claim_the_cgroup)
{
	put("run/crun/web/status", "{'cgroup-path':'/shop/web'}");
	put("run/runc/db/state.json", "{'cgroup_paths':{'':'/sys/fs/cgroup/shop/db'}}");
	expect("/shop/web", "web");
	expect("/shop/db/child", "db");
	expect("/elsewhere/web", "");
	expect("/web", "");
	expect("/db", "");
}

Test(container, a_rootless_user_is_believed_only_about_its_own_files)
{
	const struct passwd *user = getpwuid(getuid() ?: 1);
	uid_t uid = user->pw_uid;
	g_autofree char *docker =
		g_strconcat(user->pw_dir, "/.local/share/docker" DOCKER_CONFIG, NULL);
	g_autofree char *podman = g_strconcat(
		user->pw_dir, "/.local/share/containers/storage/overlay-containers/containers.json",
		NULL);
	g_autofree char *path = g_strdup_printf(
		"/user.slice/user-%u.slice/user@%u.service/user.slice/libpod-" ID ".scope", uid,
		uid);
	const char *file = put(podman, PODMAN_LIST);

	cr_assert_eq(chown(file, uid, -1), 0);
	expect(path, "web");
	expect(PODMAN, SHORT " incomplete");
	file = put(docker, "{'Name':'/db'}");
	cr_assert_eq(chown(file, uid, -1), 0);
	expect(path, "db");
	cr_assert_null(mt_plain_file__text(file, uid + 1));
	cr_assert_eq(truncate(file, 2 << 20), 0);
	cr_assert_null(mt_plain_file__text(file, uid));
}

Test(container, a_bad_file_costs_only_the_name)
{
	static const char *const contents[] = { "", "{'Name':", "[1]", "{'Name':7}",
						"{'Name':'/'}" };
	const char *file = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(contents); i++) {
		file = put("var/lib/docker" DOCKER_CONFIG, contents[i]);
		expect(DOCKER, SHORT " incomplete");
	}
	put("var/lib/docker" DOCKER_CONFIG, "{'Name':'/web'}");
	cr_assert_eq(truncate(file, 1L << 32), 0);
	expect(DOCKER, SHORT " incomplete");
	cr_assert(!remove(file) && !mkfifo(file, 0600));
	expect(DOCKER, SHORT " incomplete");
	cr_assert(!remove(file) && !symlink("/dev/zero", file));
	expect(DOCKER, SHORT " incomplete");
}

Test(container, matching)
{
	struct mt_container web = { "web", "cart-0", "shop", ID };
	struct mt_container unit = { "nginx.service", .is_unit = true };
	static const char *const hits[] = { "web",	   " web\n",	    "cart-0",
					    "shop/cart-0", "cart-0/web",    "shop/cart-0/web",
					    SHORT,	   "3F9C1A7BE2D04", (ID) };
	static const char *const misses[] = { "",	  "/",		 "we", "shop",
					      "shop/web", "3f9c1a7be2d", OUTER };

	for (size_t i = 0; i < G_N_ELEMENTS(hits); i++)
		cr_expect(mt_container__matches(&web, hits[i]), "%s", hits[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(misses); i++) {
		cr_expect_not(mt_container__matches(&web, misses[i]), "%s", misses[i]);
		cr_expect_not(mt_container__matches(&(struct mt_container){}, misses[i]));
	}
	cr_expect(mt_container__matches(&unit, "nginx"));
	cr_expect(mt_container__matches(&unit, "nginx.service"));
}
