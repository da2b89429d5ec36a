apiVersion: v1
kind: Service
metadata:
  name: {{ include "gpukeeper.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gpukeeper.labels" . | nindent 4 }}
  annotations:
    {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  # Each pod speaks for its own node, so there is nothing to balance.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "gpukeeper.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ int .Values.port }}, targetPort: http}
