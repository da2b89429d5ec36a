image:
  # There is no public registry. Push the image to yours, and name it here.
  repository: gpukeeper
  # Empty is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The runtime that puts NVIDIA's library and devices into the container. Empty where it is the
# nodes' default runtime.
runtimeClassName: nvidia

# The daemon's configuration file. The chart itself sets listen, state-dir, run-dir and
# web-config-file.
config:
  kubernetes:
    accounting: true

port: 19400

# The folder on each node for the fault ledger and the job records. It outlasts the chart. Its
# owner is changed to `user`, so it must be gpukeeper's alone, and have that word in its name.
stateHostPath: /var/lib/gpukeeper

# The daemon's user and group id. Choose one that nothing else on the nodes has.
user: 19400

pods:
  # Tell which pod uses each GPU. It costs hostPID: the daemon sees every process of the node and
  # its command line. It also sees the names in /var/log/containers, but no log.
  enabled: true

kernelLog:
  # Read /dev/kmsg, for the faults that NVML does not report. It costs a privileged container that
  # runs as root, since Kubernetes has no narrower way to open a host's device.
  enabled: false

web:
  # A Secret whose key web.yaml is a web configuration file, for TLS and passwords. All its keys
  # become files in /etc/gpukeeper-web.
  existingSecret: ""
  # Whether that file turns TLS on. The probes and the ServiceMonitor must know.
  tls: false

# No CPU limit, because throttling would put holes in the fast samples.
resources:
  requests: {cpu: 20m, memory: 128Mi}
  limits: {memory: 256Mi}

# Nodes that the GPU Operator or Node Feature Discovery has marked. Set `affinity: null` to choose
# by nodeSelector alone.
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: nvidia.com/gpu.present, operator: In, values: ["true"]}
        - matchExpressions:
            - {key: feature.node.kubernetes.io/pci-10de.present, operator: In, values: ["true"]}
        - matchExpressions:
            - {key: feature.node.kubernetes.io/pci-0302_10de.present, operator: In, values: ["true"]}
nodeSelector: {}

# Every taint, because a node that was tainted for a fault is the one to watch.
tolerations:
  - operator: Exists

priorityClassName: ""
maxUnavailable: 10%
podAnnotations: {}
podLabels: {}
extraEnv: []

# These two need the Prometheus Operator. `labels` are those by which your Prometheus selects them.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  # More fields of the endpoint, such as tlsConfig and basicAuth.
  endpoint: {}
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for each dashboard, for Grafana's sidecar.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}
