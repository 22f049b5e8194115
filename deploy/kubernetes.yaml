# Two instances of the bridge, for a Kafka and a Redis that run elsewhere.
# `make manifest` writes this file from the chart in deploy/helm. To use it without Helm, in a copy:
#
#   1. Build the Dockerfile, push the image to your registry, and name it below.
#   2. Set the brokers in the ConfigMap.
#   3. kubectl create secret generic delaybridge \
#        --from-literal=redis-url=redis://:PASSWORD@redis:6379 \
#        --from-literal=api-token="$(openssl rand -hex 24)"
#   4. kubectl apply -f deploy/kubernetes.yaml
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: delaybridge
  labels:
    app.kubernetes.io/name: delaybridge
    app.kubernetes.io/instance: delaybridge
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: delaybridge
      app.kubernetes.io/instance: delaybridge
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: delaybridge
  labels:
    app.kubernetes.io/name: delaybridge
    app.kubernetes.io/instance: delaybridge
data:
  BRIDGE_HTTP_ADDR: ":8080"
  BRIDGE_KAFKA_BROKERS: "kafka:9092"
  BRIDGE_API_TOKEN_FILE: "/run/secrets/delaybridge/api-token"
  BRIDGE_REDIS_URL_FILE: "/run/secrets/delaybridge/redis-url"
---
apiVersion: v1
kind: Service
metadata:
  name: delaybridge
  labels:
    app.kubernetes.io/name: delaybridge
    app.kubernetes.io/instance: delaybridge
spec:
  # The console and the metrics are needed most while no instance is ready.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: delaybridge
    app.kubernetes.io/instance: delaybridge
  ports:
    - name: http
      port: 8080
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: delaybridge
  labels:
    app.kubernetes.io/name: delaybridge
    app.kubernetes.io/instance: delaybridge
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: delaybridge
  template:
    metadata:
      # DelayBridgeDown in alerts.yaml knows the pods by this label, whatever their job is called.
      labels:
        app.kubernetes.io/name: delaybridge
        app.kubernetes.io/instance: delaybridge
      annotations:
        # A change of the settings restarts the pods.
        checksum/settings: "7e238f60dfe52b5c"
        prometheus.io/port: "8080"
        prometheus.io/scrape: "true"
    spec:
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
              app.kubernetes.io/name: delaybridge
              app.kubernetes.io/instance: delaybridge
      containers:
        - name: bridge
          image: "registry.example/delaybridge:VERSION"
          args: [run]
          envFrom:
            - configMapRef:
                name: delaybridge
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
            limits:
              memory: 384Mi
            requests:
              cpu: 250m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: secrets
              mountPath: /run/secrets/delaybridge
              readOnly: true
      volumes:
        - name: secrets
          secret:
            secretName: "delaybridge"
            defaultMode: 0440
