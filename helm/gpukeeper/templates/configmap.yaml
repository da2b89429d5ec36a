apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gpukeeper.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gpukeeper.labels" . | nindent 4 }}
data:
  gpukeeper.yaml: |
    {{- include "gpukeeper.config" . | nindent 4 }}
