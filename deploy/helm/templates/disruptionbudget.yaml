apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "delaybridge.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "delaybridge.labels" . | nindent 6 }}
