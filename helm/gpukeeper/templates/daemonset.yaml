{{- $user := int .Values.user -}}
{{- $scheme := .Values.web.tls | ternary "HTTPS" "HTTP" -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "gpukeeper.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gpukeeper.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "gpukeeper.selector" . | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      # No surge: only one daemon at a time can hold a node's ledger.
      maxUnavailable: {{ .Values.maxUnavailable }}
  template:
    metadata:
      labels:
        {{- merge (include "gpukeeper.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- $checksum := dict "checksum/config" (include "gpukeeper.config" . | sha256sum) }}
        {{- merge $checksum .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      # A Service named gpukeeper would otherwise set GPUKEEPER_* variables.
      enableServiceLinks: false
      hostPID: {{ .Values.pods.enabled }}
      {{- range $key := list "runtimeClassName" "priorityClassName" "imagePullSecrets" "nodeSelector" "affinity" "tolerations" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      terminationGracePeriodSeconds: 10
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      {{- if not .Values.kernelLog.enabled }}
      initContainers:
        # The kubelet makes a host folder for root, and fsGroup does not apply to one.
        - name: own-state
          {{- include "gpukeeper.image" . | nindent 10 }}
          command: [chown, -R, "{{ $user }}:{{ $user }}", /var/lib/gpukeeper]
          env:
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN, DAC_OVERRIDE]}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/gpukeeper}
      {{- end }}
      containers:
        - name: gpukeeper
          {{- include "gpukeeper.image" . | nindent 10 }}
          args: [run]
          env:
            # Every GPU, without taking one from the node's pool.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
            # A variable of the image would beat the file.
            - {name: GPUKEEPER_LISTEN, value: ":{{ int .Values.port }}"}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ int .Values.port }}}
          # Never /health: a restart mends no GPU, and would hide the fault from Prometheus.
          startupProbe:
            httpGet: {path: /livez, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: http, scheme: {{ $scheme }}}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          securityContext:
            readOnlyRootFilesystem: true
            {{- if .Values.kernelLog.enabled }}
            privileged: true
            runAsUser: 0
            {{- else }}
            runAsNonRoot: true
            runAsUser: {{ $user }}
            runAsGroup: {{ $user }}
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            {{- end }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/gpukeeper, readOnly: true}
            - {name: state, mountPath: /var/lib/gpukeeper}
            - {name: run, mountPath: /run/gpukeeper}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.pods.enabled }}
            - {name: container-names, mountPath: /var/log/containers, readOnly: true}
            {{- end }}
            {{- if .Values.web.existingSecret }}
            - {name: web, mountPath: /etc/gpukeeper-web, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "gpukeeper.name" . }}}
        - name: state
          hostPath: {path: {{ .Values.stateHostPath | quote }}, type: DirectoryOrCreate}
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
        {{- if .Values.pods.enabled }}
        # Only links, whose names are all that is read. The logs that they point to stay outside.
        - name: container-names
          hostPath: {path: /var/log/containers, type: DirectoryOrCreate}
        {{- end }}
        {{- with .Values.web.existingSecret }}
        - name: web
          secret: {secretName: {{ quote . }}}
        {{- end }}
