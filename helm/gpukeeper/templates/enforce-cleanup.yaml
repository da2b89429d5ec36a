{{- /*
The hook runs after enforce has lost its rights, so a pod that is still ending cannot fence again.
An upgrade has it only if it is about to remove enforce.
*/ -}}
{{- $hook := "" -}}
{{- if .Values.enforce.enabled -}}
{{- $hook = "post-delete" -}}
{{- else if and .Release.IsUpgrade (lookup "apps/v1" "DaemonSet" .Release.Namespace (include "gpukeeper.enforce.name" .)) -}}
{{- $hook = "post-upgrade,post-rollback,post-delete" -}}
{{- end -}}
{{- if $hook }}
{{- $name := printf "%s-clean-up" (include "gpukeeper.name" . | trunc 54 | trimSuffix "-") -}}
{{- $wide := printf "%s.%s" $name .Release.Namespace -}}
{{- $labels := set (include "gpukeeper.labels" . | fromYaml) "app.kubernetes.io/name" "gpukeeper-clean-up" | toJson -}}
{{- $annotations := dict "helm.sh/hook" $hook "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" -}}
{{- $account := dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
  annotations: {{ toJson $annotations }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $wide }}
  labels: {{ $labels }}
  annotations: {{ toJson $annotations }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, patch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  - {apiGroups: [resource.k8s.io], resources: [devicetaintrules], verbs: [list, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $wide }}
  labels: {{ $labels }}
  annotations: {{ toJson $annotations }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $wide }}}
subjects: [{{ toJson $account }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
  annotations: {{ toJson $annotations }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
  annotations: {{ toJson $annotations }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{{ toJson $account }}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1") $annotations | toJson }}
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      restartPolicy: Never
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: {{ .Values.enforce.cleanUp.tolerations | default list | toJson }}
      imagePullSecrets: {{ .Values.imagePullSecrets | default list | toJson }}
      securityContext:
        runAsNonRoot: true
        {{- if not .Values.openshift.scc }}
        runAsUser: 65534
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: clean-up
          {{- include "gpukeeper.image" . | nindent 10 }}
          args: [enforce, --clean-up, --all-nodes]
          env:
            {{- include "gpukeeper.enforce.env" . | nindent 12 }}
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources: {{ .Values.enforce.resources | default dict | toJson }}
{{- end }}
