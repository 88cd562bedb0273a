# SPDX-License-Identifier: GPL-2.0
# Scrape it with honor_labels: true, or Prometheus replaces each series' namespace, pod and
# container by the exporter's own.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: memtrace
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: memtrace}
  template:
    metadata:
      labels: {app.kubernetes.io/name: memtrace}
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      automountServiceAccountToken: false
      # To name the functions and data of other pods.
      hostPID: true
      containers:
        - name: memtrace
          # Build it from packaging/Containerfile. Load it on the nodes, or name your registry's
          # copy here and drop the policy.
          image: localhost/memtrace
          imagePullPolicy: Never
          args: [serve, --listen, "0.0.0.0:9738", --history, /var/lib/memtrace]
          ports: [{name: metrics, containerPort: 9738}]
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            failureThreshold: 30
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            readOnlyRootFilesystem: true
            # The default profile hides the files of the host's processes.
            appArmorProfile: {type: Unconfined}
            # Once it has started, memtrace gives up those that this node does not need. SYS_ADMIN
            # is for Debian and Ubuntu, IPC_LOCK for Arm SPE, and SYS_RESOURCE for Linux 5.10.
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, DAC_READ_SEARCH, SYS_PTRACE, SYSLOG, SYS_ADMIN, IPC_LOCK,
                    SYS_RESOURCE]
          volumeMounts:
            # The kubelet's logs name the pods of every runtime, and hold no runtime's socket.
            - {name: container-logs, mountPath: /var/log/containers, readOnly: true}
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            # To tell an idle cgroup from a dead one.
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: history, mountPath: /var/lib/memtrace}
      volumes:
        - {name: container-logs, hostPath: {path: /var/log/containers}}
        - {name: pod-logs, hostPath: {path: /var/log/pods}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup}}
        - {name: history, hostPath: {path: /var/lib/memtrace, type: DirectoryOrCreate}}
