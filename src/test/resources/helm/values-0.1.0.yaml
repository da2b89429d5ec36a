image:
  repository: gpukeeper
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
runtimeClassName: nvidia
config:
  kubernetes:
    accounting: true
port: 19400
stateHostPath: /var/lib/gpukeeper
user: 19400
pods:
  enabled: true
kernelLog:
  enabled: false
web:
  existingSecret: ""
  tls: false
resources:
  requests: {cpu: 20m, memory: 128Mi}
  limits: {memory: 256Mi}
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
tolerations:
  - operator: Exists
priorityClassName: ""
maxUnavailable: 10%
podAnnotations: {}
podLabels: {}
extraEnv: []
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  endpoint: {}
prometheusRule:
  enabled: false
  labels: {}
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}
