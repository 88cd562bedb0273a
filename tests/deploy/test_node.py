"""What packaging/ holds, run by the programs that it is written for."""
import json
import re
import shutil

import pytest
import yaml

import support
from deploy.node import Node, build_images

LOAD = "access list 1024 9999"
PORTABLE = "/payload/memtrace"
HISTORY = "memtrace -i /var/lib/memtrace --by container,sym -f csv"
KERNEL_FUNCTIONS = r"memtrace -i /var/lib/memtrace --by dso,sym -f csv | grep '^.kernel.,[a-z_]'"
UNIT_LOG = "journalctl -u memtrace"
POD_LOGS = "journalctl -n 40 -u kubelet -u containerd; tail /var/log/pods/*/*/*"
POD_NETWORK = "10.88.7"


@pytest.fixture(scope="module")
def booted_node(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("node")
    node = Node(scratch, [*build_images(scratch), support.BUILD / "portable/memtrace",
                          *support.BUILD.glob("memtrace*.deb"), *support.BUILD.glob("*.rpm")])
    yield node
    node.power_off()
    shutil.rmtree(scratch)


@pytest.fixture
def node(booted_node):
    yield booted_node
    while booted_node.undo:
        booted_node.run(booted_node.undo.pop())


def top_function(node, program, container):
    rows = node.rows(program, "--container", container, "--by", "sym")
    return support.sums(rows, "sym").most_common(1)[0][0]


def unit(node, name):
    return node.run(f"systemctl show --value -p {name} memtrace").stdout.strip()


@pytest.mark.parametrize("install, upgrade, remove", [
    ("dpkg -i /payload/*.deb", "dpkg -i /payload/*.deb", "dpkg --purge memtrace"),
    ("rpm -i --force-debian --nodeps /payload/*.rpm",
     "rpm --reinstall --force-debian --nodeps /payload/*.rpm", "rpm -e --force-debian memtrace"),
], ids=["deb", "rpm"])
def test_systemd_runs_the_unit_of_the_package(node, install, upgrade, remove):
    node.change(f"systemd-run -u shop -p CPUQuota=10% /payload/{LOAD}", "systemctl stop shop")
    node.run(install)
    assert (unit(node, "ActiveState"), unit(node, "UnitFileState")) == ("inactive", "disabled")
    node.change("echo 'MEMTRACE_OPTIONS=--listen 127.0.0.2:9738' >/etc/default/memtrace",
                "rm /etc/default/memtrace")
    node.run("systemctl enable --now memtrace")
    node.metrics("127.0.0.2", 'container="shop.service"', UNIT_LOG)
    node.eventually(f"{HISTORY} | grep ^shop.service,list,", f"{UNIT_LOG}; {HISTORY}")
    node.eventually(KERNEL_FUNCTIONS, UNIT_LOG)
    first = unit(node, "MainPID")
    assert not re.search(r"^Uid:\s0\s", node.get(f"/proc/{first}/status").decode(), re.M)

    node.run(upgrade)
    node.metrics("127.0.0.2", 'container="shop.service"', UNIT_LOG)
    assert unit(node, "MainPID") not in (first, "0") and unit(node, "NRestarts") == "0"
    node.run(f"{remove}; rm -r /var/lib/private/memtrace /var/lib/memtrace")
    assert unit(node, "ActiveState") == "inactive"
    assert not node.run("find /usr/bin /etc/systemd -name 'memtrace*'").stdout


def test_podmans_containers_are_named_from_the_host_and_from_the_image(node):
    node.change("for image in memtrace work; do podman load -i /payload/$image.tar; done\n"
                f"podman run -d --cpus 0.1 --network none --name web work /{LOAD}\n"
                f"podman run -d --cpus 0.1 --network none --name batch --rm work /{LOAD}",
                "podman rm -af -t 0")
    manual = (support.ROOT / "docs/install.md").read_text()
    image = re.search(r"^sudo (podman run .*) -d 10$", manual, re.M)[1]
    for program in PORTABLE, image.replace("run", "run --network none", 1):
        assert {"web", "batch"} <= set(support.sums(node.rows(program, "--by", "container"),
                                                    "container"))
        assert top_function(node, program, "web") == "list"


def start_containerd(node):
    node.put("/etc/containerd/config.toml", """
        version = 2
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "localhost/work:latest"
        cni.bin_dir = "/usr/lib/cni"
        containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
        containerd.runtimes.runc.options.SystemdCgroup = true""")
    node.run("rm -rf /etc/cni/net.d; mkdir -p /etc/cni/net.d")
    node.put("/etc/cni/net.d/pods.conflist", json.dumps({
        "cniVersion": "1.0.0", "name": "pods", "plugins": [
            {"type": "ptp", "ipam": {"type": "host-local", "subnet": f"{POD_NETWORK}.0/24"}}]}))
    node.change("systemctl start containerd", "systemctl stop containerd")


def test_containerds_containers_are_named(node):
    start_containerd(node)
    node.change("ctr images import /payload/work.tar\n"
                f"ctr run -d --null-io --cpus 0.1 localhost/work:latest db /{LOAD}",
                "ctr tasks rm -f db")
    assert top_function(node, PORTABLE, "db") == "list"


def start_pod(node, namespace, name, spec):
    node.put(f"/etc/pods/{name}.yaml", json.dumps({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": name},
        "spec": spec}))


def work(name, command, **more):
    return {"name": name, "image": "localhost/work", "imagePullPolicy": "Never",
            "command": command.split(), **more}


@pytest.fixture
def kubelet(node):
    """With no API server, it runs the pods that files describe, and adds -node to their names."""
    start_containerd(node)
    node.put("/etc/kubelet.yaml", json.dumps({
        "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
        "staticPodPath": "/etc/pods", "fileCheckFrequency": "5s", "cgroupDriver": "systemd",
        "enableServer": False, "makeIPTablesUtilChains": False, "resolvConf": "",
        "runtimeRequestTimeout": "10m", "localStorageCapacityIsolation": False,
        "authentication": {"webhook": {"enabled": False}}, "authorization": {"mode": "AlwaysAllow"},
    }))
    node.change("""
        mkdir /etc/pods
        ip link add node type dummy; ip address add 192.0.2.1/24 dev node; ip link set node up
        for image in memtrace work; do ctr -n k8s.io images import /payload/$image.tar; done
        systemd-run -u kubelet /payload/kubelet --config /etc/kubelet.yaml --node-ip 192.0.2.1 \
            --housekeeping-interval 5m""",
                "systemctl stop kubelet")
    return node


def exec_in(node, container):
    """The start of a command that runs a program in that container, as kubectl exec would."""
    found = node.eventually(f"ls /var/log/containers/*_{container}-*.log", POD_LOGS)
    return f"ctr -n k8s.io tasks exec --exec-id report {found.strip()[-68:-4]}"


def test_a_kubelets_pods_are_named_by_the_daemonset_and_from_a_debug_pod(kubelet):
    daemonset = yaml.safe_load((support.ROOT / "packaging/kubernetes/daemonset.yaml").read_text())
    start_pod(kubelet, "monitoring", "memtrace", daemonset["spec"]["template"]["spec"])
    exec_in(kubelet, "memtrace")
    start_pod(kubelet, "shop", "cart", {"containers": [
        work("web", f"/{LOAD}", resources={"limits": {"cpu": "100m"}})]})
    metrics = kubelet.metrics(f"{POD_NETWORK}.2", 'container="web"', POD_LOGS)
    assert metrics.sum("memtrace_cpu_seconds_total", namespace="shop", pod="cart-node",
                       container="web") > 0
    history = f"{exec_in(kubelet, 'memtrace')} {HISTORY}"
    kubelet.eventually(f"{history} | grep ^web,list,", history)
    kubelet.eventually(f"{exec_in(kubelet, 'memtrace')} {KERNEL_FUNCTIONS}", POD_LOGS)

    # What "kubectl debug node/NODE --profile=sysadmin" asks for.
    start_pod(kubelet, "default", "debug", {
        "hostPID": True, "hostIPC": True, "hostNetwork": True,
        "volumes": [{"name": "host", "hostPath": {"path": "/"}}],
        "containers": [work("debugger", "/busybox sleep inf", securityContext={"privileged": True},
                            volumeMounts=[{"name": "host", "mountPath": "/host"}])]})
    program = f"{exec_in(kubelet, 'debugger')} /host{PORTABLE}"
    assert top_function(kubelet, program, "shop/cart-node/web") == "list"
    assert kubelet.run("ls /var/log/pods/monitoring_*/memtrace").stdout == "0.log\n", "it restarted"
