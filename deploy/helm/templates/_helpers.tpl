{{- define "delaybridge.metadata" -}}
name: {{ .Release.Name }}
labels:
  {{- include "delaybridge.labels" . | nindent 2 }}
{{- end }}

{{/* DelayBridgeDown knows the pods by their name. */}}
{{- define "delaybridge.labels" -}}
app.kubernetes.io/name: delaybridge
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}
