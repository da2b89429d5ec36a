{{- define "gpukeeper.enforce.name" -}}
{{ include "gpukeeper.name" . | trunc 54 | trimSuffix "-" }}-enforce
{{- end -}}

{{/* The name of its objects that have no namespace. */}}
{{- define "gpukeeper.enforce.owner" -}}
{{ include "gpukeeper.enforce.name" . }}.{{ .Release.Namespace }}
{{- end -}}

{{- define "gpukeeper.enforce.account" -}}
{{- .Values.enforce.serviceAccount.name | default (include "gpukeeper.enforce.name" .) -}}
{{- end -}}

{{/* Not the daemon's, which its Service and its DaemonSet select. */}}
{{- define "gpukeeper.enforce.selector" -}}
app.kubernetes.io/name: gpukeeper-enforce
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "gpukeeper.enforce.labels" -}}
{{- merge (include "gpukeeper.enforce.selector" . | fromYaml) (include "gpukeeper.labels" . | fromYaml) | toYaml -}}
{{- end -}}

{{- define "gpukeeper.enforce.placeholderImage" -}}
{{- (include "gpukeeper.image" . | fromYaml).image -}}
{{- end -}}

{{/* As variables, so that the daemon's file stays its own, and `kubectl exec` has them too. */}}
{{- define "gpukeeper.enforce.env" -}}
- {name: GPUKEEPER_ENFORCE_SCHEDULER, value: kubernetes}
- {name: GPUKEEPER_KUBERNETES_NAMESPACE, value: {{ .Release.Namespace | quote }}}
- {name: GPUKEEPER_KUBERNETES_OWNER, value: {{ include "gpukeeper.enforce.owner" . | quote }}}
{{- end -}}

{{/* These three are empty for false. */}}
{{- define "gpukeeper.enforce.evicts" -}}
{{- if or .Values.enforce.evict (dig "enforce" "evict" false (.Values.config | default dict) | toString | eq "true") }}true{{ end -}}
{{- end -}}

{{- define "gpukeeper.enforce.hasDriver" -}}
{{- if or .Values.enforce.driverAccess (dig "test" "gate" false (.Values.config | default dict) | toString | eq "true") }}true{{ end -}}
{{- end -}}

{{/* The version that brought the policies also put the node's name into tokens. */}}
{{- define "gpukeeper.enforce.hasPolicy" -}}
{{- if and .Values.enforce.enabled .Values.enforce.admissionPolicy (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}true{{ end -}}
{{- end -}}
