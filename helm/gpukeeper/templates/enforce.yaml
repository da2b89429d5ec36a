{{- if .Values.enforce.enabled }}
{{- $driver := include "gpukeeper.enforce.hasDriver" . -}}
{{- $owner := include "gpukeeper.enforce.owner" . -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "gpukeeper.enforce.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gpukeeper.enforce.labels" . | nindent 4 }}
  annotations:
    {{- toYaml .Values.annotations | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "gpukeeper.enforce.selector" . | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      # No surge: the lock that keeps passes apart is inside the pod.
      maxUnavailable: {{ .Values.maxUnavailable }}
  template:
    metadata:
      labels:
        {{- merge (include "gpukeeper.enforce.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- $annotations := dict "checksum/config" (include "gpukeeper.config" . | sha256sum) "gpukeeper/owner" $owner }}
        {{- merge $annotations (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "gpukeeper.enforce.account" . | quote }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      {{- if $driver }}
      # The driver lists only the processes that the asker can see.
      hostPID: true
      {{- end }}
      {{- $placement := include "gpukeeper.placement" . | fromYaml }}
      {{- $tolerations := append (.Values.tolerations | default list) (dict "key" "gpukeeper/gpu-fault" "operator" "Exists") }}
      {{- set $placement "tolerations" $tolerations | toYaml | nindent 6 }}
      terminationGracePeriodSeconds: 10
      securityContext:
        {{- mergeOverwrite (dict "seccompProfile" (dict "type" "RuntimeDefault")) (.Values.podSecurityContext | default dict) | toYaml | nindent 8 }}
      containers:
        - name: enforce
          {{- include "gpukeeper.image" . | nindent 10 }}
          {{- if $driver }}
          command: [/opt/gpukeeper/libexec/gpukeeper-host-driver, /opt/gpukeeper/bin/gpukeeper]
          {{- end }}
          args: [enforce, --scheduler, kubernetes, --watch]
          env:
            {{- include "gpukeeper.nodeName" . | nindent 12 }}
            {{- include "gpukeeper.enforce.env" . | nindent 12 }}
            - {name: GPUKEEPER_ENFORCE_EVICT, value: "{{ include "gpukeeper.enforce.evicts" . | default "false" }}"}
            - {name: GPUKEEPER_ENFORCE_LOCK_FILE, value: /tmp/gpukeeper-enforce.lock}
            - {name: GPUKEEPER_KUBERNETES_POD_RESOURCES_SOCKET, value: /run/pod-resources/kubelet.sock}
            - {name: GPUKEEPER_KUBERNETES_PLACEHOLDER_IMAGE, value: {{ include "gpukeeper.enforce.placeholderImage" . | quote }}}
            {{- if $driver }}
            {{- include "gpukeeper.hostDriverEnv" . | nindent 12 }}
            {{- else }}
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          securityContext:
            runAsUser: 0
            runAsNonRoot: false
            readOnlyRootFilesystem: true
            {{- if $driver }}
            privileged: true
            {{- else }}
            allowPrivilegeEscalation: false
            # To write in the daemon's folders, and leave the files to it.
            capabilities: {drop: [ALL], add: [CHOWN, DAC_OVERRIDE]}
            {{- end }}
          {{- /* What CUDA needs for a test depends on the driver and the card. */}}
          {{- $resources := deepCopy (.Values.enforce.resources | default dict) }}
          {{- if and $driver $resources.limits }}{{ $_ := unset $resources.limits "memory" }}{{ end }}
          resources:
            {{- toYaml $resources | nindent 12 }}
          volumeMounts:
            {{- include "gpukeeper.folderMounts" . | nindent 12 }}
            - {name: pod-resources, mountPath: /run/pod-resources, readOnly: true}
            {{- if $driver }}
            {{- include "gpukeeper.hostDriverMounts" . | nindent 12 }}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- include "gpukeeper.folderVolumes" . | nindent 8 }}
        - name: pod-resources
          hostPath: {path: {{ printf "%s/pod-resources" .Values.pods.kubeletRoot | clean | quote }}, type: DirectoryOrCreate}
        {{- if $driver }}
        {{- include "gpukeeper.hostDriverVolumes" . | nindent 8 }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ $owner }}
  labels:
    {{- include "gpukeeper.enforce.labels" . | nindent 4 }}
description: For the pods that hold a fenced GPU. They preempt none, and no workload preempts them.
value: 1000000000
preemptionPolicy: Never
{{- end }}
