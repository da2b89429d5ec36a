{{/* The parts of a pod that the daemon and `enforce` share. */}}

{{/* The GPU nodes, whatever the Operator does there. */}}
{{- define "gpukeeper.placement" -}}
{{- $fields := dict -}}
{{- range $key := list "priorityClassName" "imagePullSecrets" "nodeSelector" "affinity" "tolerations" -}}
{{- with get $.Values $key }}{{ $_ := set $fields $key . }}{{ end -}}
{{- end -}}
{{- with $fields }}{{ toYaml . }}{{ end -}}
{{- end -}}

{{/* The same, less the nodes on which the Operator has paused the driver's clients. */}}
{{- define "gpukeeper.clientPlacement" -}}
{{- $fields := include "gpukeeper.placement" . | fromYaml -}}
{{- $paused := list "paused-for-driver-upgrade" "paused-for-mig-change" "paused-for-mig-change_paused-for-driver-upgrade" -}}
{{- $running := list -}}
{{- range .Values.gpuOperator.pauseLabels -}}
{{- $running = append $running (dict "key" . "operator" "NotIn" "values" $paused) -}}
{{- end -}}
{{- if $running -}}
{{- /* Those labels are restored before the new driver is built. This state lasts until it runs. */ -}}
{{- $running = append $running (dict "key" "nvidia.com/gpu-driver-upgrade-state" "operator" "NotIn" "values" (list "pod-restart-required")) -}}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" -}}
{{- $terms := list -}}
{{- /* A node needs to match only one term, so each gets them all. */ -}}
{{- range dig "affinity" "nodeAffinity" $required "nodeSelectorTerms" (list dict) $fields -}}
{{- $terms = append $terms (set . "matchExpressions" (concat (.matchExpressions | default list) $running)) -}}
{{- end -}}
{{- $_ := mergeOverwrite $fields (dict "affinity" (dict "nodeAffinity" (dict $required (dict "nodeSelectorTerms" $terms)))) -}}
{{- end -}}
{{- if .Values.gpuOperator.clientLabel -}}
{{- /* The Operator waits only for pods that have this key in nodeSelector. */ -}}
{{- $_ := mergeOverwrite $fields (dict "nodeSelector" (dict "nvidia.com/gpu.deploy.client" "true")) -}}
{{- end -}}
{{- with $fields }}{{ toYaml . }}{{ end -}}
{{- end -}}

{{- define "gpukeeper.nodeName" -}}
- name: NODE_NAME
  valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
{{- end -}}

{{- define "gpukeeper.folderMounts" -}}
- {name: config, mountPath: /etc/gpukeeper, readOnly: true}
- {name: state, mountPath: /var/lib/gpukeeper}
- {name: run, mountPath: /run/gpukeeper}
- {name: tmp, mountPath: /tmp}
{{- end -}}

{{- define "gpukeeper.folderVolumes" -}}
- name: config
  configMap: {name: {{ include "gpukeeper.name" . }}}
- name: state
  hostPath: {path: {{ .Values.stateHostPath | quote }}, type: DirectoryOrCreate}
- name: run
  hostPath: {path: {{ .Values.runHostPath | quote }}, type: DirectoryOrCreate}
- name: tmp
  emptyDir: {sizeLimit: 64Mi}
{{- end -}}

{{/*
The driver from the node's folders. The container must be privileged and root's, and its command
must begin with /opt/gpukeeper/libexec/gpukeeper-host-driver.
*/}}
{{- define "gpukeeper.hostDriverEnv" -}}
- {name: NVIDIA_VISIBLE_DEVICES, value: void}
- {name: LD_LIBRARY_PATH, value: /usr/local/nvidia/lib64}
- {name: PATH, value: "/opt/gpukeeper/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/nvidia/bin"}
{{- if not (get (.Values.config | default dict) "nvml-library") }}
# Named, because then its absence fails no node whose driver holds the cards: hostPaths may be wrong.
- {name: GPUKEEPER_NVML_LIBRARY, value: /usr/local/nvidia/lib64/libnvidia-ml.so.1}
{{- end }}
{{- end -}}

{{- define "gpukeeper.hostDriverPaths" -}}
{{- $gke := include "gpukeeper.gke" . | empty | ternary list (list "/home/kubernetes/bin/nvidia") -}}
{{- concat .Values.driver.hostPaths $gke | uniq | toJson -}}
{{- end -}}

{{- define "gpukeeper.hostDriverMounts" -}}
- {name: driver, mountPath: /usr/local/nvidia}
{{- range $i, $path := include "gpukeeper.hostDriverPaths" . | fromJsonArray }}
- name: driver-{{ $i }}
  mountPath: {{ printf "/usr/local/nvidia/host/%d%s" $i (replace "/" "-" $path) | quote }}
  readOnly: true
  mountPropagation: HostToContainer
{{- end }}
{{- end -}}

{{- define "gpukeeper.hostDriverVolumes" -}}
- name: driver
  emptyDir: {medium: Memory, sizeLimit: 32Mi}
{{- range $i, $path := include "gpukeeper.hostDriverPaths" . | fromJsonArray }}
- name: driver-{{ $i }}
  hostPath: {path: {{ quote $path }}, type: DirectoryOrCreate}
{{- end }}
{{- end -}}
