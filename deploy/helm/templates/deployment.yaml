apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "delaybridge.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      {{- /* A Deployment's selector cannot be changed, and the released manifest's has one label. */}}
      app.kubernetes.io/name: delaybridge
      {{- if ne .Release.Name "delaybridge" }}
      app.kubernetes.io/instance: {{ .Release.Name }}
      {{- end }}
  template:
    metadata:
      # DelayBridgeDown in alerts.yaml knows the pods by this label, whatever their job is called.
      labels:
        {{- include "delaybridge.labels" . | nindent 8 }}
      annotations:
        # A change of the settings restarts the pods.
        checksum/settings: {{ include (print $.Template.BasePath "/configmap.yaml") . | sha256sum | trunc 16 | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with index $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      # An instance that is killed before it has finished its deliveries causes duplicates.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "delaybridge.labels" . | nindent 14 }}
      containers:
        - name: bridge
          image: {{ quote .Values.image }}
          args: [run]
          envFrom:
            - configMapRef:
                name: {{ .Release.Name }}
            {{- with .Values.extraEnvFrom }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8080
          # /healthz holds through a Kafka or Redis outage, which a restart would not fix.
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 3
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: secrets
              mountPath: /run/secrets/delaybridge
              readOnly: true
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: secrets
          secret:
            secretName: {{ quote .Values.secret }}
            defaultMode: 0440
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
