{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "gpukeeper.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "gpukeeper.labels" . | fromYaml) (.Values.serviceMonitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "gpukeeper.selector" . | nindent 6 }}
  endpoints:
    {{- $site := .Values.serviceMonitor.endpoint | default dict }}
    {{- $own := dict "port" "http" "scheme" (.Values.web.tls | ternary "https" "http") "interval" .Values.serviceMonitor.interval }}
    - {{- mergeOverwrite $own (omit $site "relabelings" "metricRelabelings") | toYaml | nindent 6 }}
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        - {action: replace, replacement: gpukeeper, targetLabel: job}
        # These names are for the pods that use a GPU. And a new daemon pod starts no new series.
        - {action: labeldrop, regex: namespace|pod|container}
        {{- with $site.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      # Behind dcgm-exporter's own ServiceMonitor, the workload's names arrive as exported_*.
      metricRelabelings:
        {{- range list "pod" "namespace" "container" }}
        - action: replace
          sourceLabels: [__name__, {{ . }}]
          regex: (?i:dcgm_)[^;]*;(.+)
          targetLabel: exported_{{ . }}
        {{- end }}
        {{- with $site.metricRelabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
