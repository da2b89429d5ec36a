{{- $wanted := toString .Values.resourceQuota }}
{{- if or (eq $wanted "true") (and (eq $wanted "auto") (include "gpukeeper.gke" .)) }}
# It limits nothing. GKE only asks that there is one.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {{ include "gpukeeper.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gpukeeper.labels" . | nindent 4 }}
spec:
  hard: {pods: 1G}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
{{- end }}
