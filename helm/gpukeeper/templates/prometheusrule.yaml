{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "gpukeeper.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "gpukeeper.labels" . | fromYaml) (.Values.prometheusRule.labels | default dict) | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "files/rules.yaml" | required "files/rules.yaml is a link into grafana/. Copy the chart with `helm package`." | nindent 2 }}
{{- end }}
