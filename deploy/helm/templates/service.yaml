apiVersion: v1
kind: Service
metadata:
  {{- include "delaybridge.metadata" . | nindent 2 }}
spec:
  # The console and the metrics are needed most while no instance is ready.
  publishNotReadyAddresses: true
  selector:
    {{- include "delaybridge.labels" . | nindent 4 }}
  ports:
    - name: http
      port: 8080
      targetPort: http
