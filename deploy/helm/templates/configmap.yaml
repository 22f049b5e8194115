apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "delaybridge.metadata" . | nindent 2 }}
data:
  BRIDGE_HTTP_ADDR: ":8080"
  {{- range $name, $value := .Values.env }}
  {{ $name }}: {{ quote $value }}
  {{- end }}
  {{- range $name, $key := .Values.secretFiles }}
  {{- if $key }}
  {{ $name }}: {{ printf "/run/secrets/delaybridge/%s" $key | quote }}
  {{- end }}
  {{- end }}
