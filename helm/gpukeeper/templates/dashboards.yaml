{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gpukeeper.name" $ }}-dashboard-{{ base $path | trimSuffix ".json" }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (include "gpukeeper.labels" $ | fromYaml) ($.Values.dashboards.labels | default dict) | toYaml | nindent 4 }}
  annotations:
    {{- toYaml $.Values.dashboards.annotations | nindent 4 }}
data:
  gpukeeper-{{ base $path }}: |
    {{- $.Files.Get $path | nindent 4 }}
{{- else }}
{{- fail "files/dashboards is a link into grafana/. Copy the chart with `helm package`." }}
{{- end }}
{{- end }}
