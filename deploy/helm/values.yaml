# Build the Dockerfile, and push the image to your registry.
image: registry.example/delaybridge:VERSION
imagePullSecrets: []
replicas: 2

# Any of docs/settings.md. Put numbers and booleans in quotes.
env:
  BRIDGE_KAFKA_BROKERS: kafka:9092

# A Secret of yours. Each variable below is given the path of that key's file.
secret: delaybridge
secretFiles:
  BRIDGE_REDIS_URL_FILE: redis-url
  BRIDGE_API_TOKEN_FILE: api-token

# Further secrets, such as Strimzi's certificates or a collector's headers.
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []

# An account of yours, as for AWS IAM.
serviceAccountName: ""
podAnnotations:
  prometheus.io/scrape: "true"
  prometheus.io/port: "8080"
nodeSelector: {}
tolerations: []

# There is no CPU limit, since throttling would show as late deliveries.
resources:
  requests:
    cpu: 250m
    memory: 128Mi
  limits:
    memory: 384Mi
