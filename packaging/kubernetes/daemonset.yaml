# SPDX-License-Identifier: GPL-2.0
# UNTESTED: no cluster has run this file. Scrape it with honor_labels: true, or Prometheus
# replaces each series' namespace, pod and container by the exporter's own.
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
      containers:
        - name: memtrace
          # Build it from packaging/Containerfile. Load it on the nodes, or name your registry's
          # copy here and drop the policy.
          image: memtrace
          imagePullPolicy: Never
          args: [serve, --listen, "0.0.0.0:9738"]
          ports: [{name: metrics, containerPort: 9738}]
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            initialDelaySeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            readOnlyRootFilesystem: true
            # Where kernel.perf_event_paranoid is above 2, as on Debian and Ubuntu, add SYS_ADMIN.
            # For the buffers of Arm SPE, add IPC_LOCK.
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, DAC_READ_SEARCH]
          volumeMounts:
            # The kubelet's logs name the pods of every runtime, and hold no runtime's socket.
            - {name: container-logs, mountPath: /var/log/containers, readOnly: true}
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            # To tell an idle cgroup from a dead one.
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
      volumes:
        - {name: container-logs, hostPath: {path: /var/log/containers}}
        - {name: pod-logs, hostPath: {path: /var/log/pods}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup}}
