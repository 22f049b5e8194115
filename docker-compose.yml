# One Kafka, one Redis and the bridge, for a single machine. Neither server has authentication, so
# ports are published on loopback only. See docs/deployment.md.
name: delaybridge

x-bridge: &bridge
  restart: unless-stopped
  depends_on:
    kafka:
      condition: service_healthy
    redis:
      condition: service_healthy
  environment:
    BRIDGE_KAFKA_BROKERS: kafka:9092
    BRIDGE_REDIS_URL: redis://redis:6379
    BRIDGE_HTTP_ADDR: ":8080"
    # The console then needs no token. Set one before you publish its port beyond loopback.
    BRIDGE_HTTP_ASSUME_LOOPBACK: "true"
    BRIDGE_API_TOKEN: ${BRIDGE_API_TOKEN:-}
  healthcheck:
    test: [CMD, /bridge, healthcheck]
    interval: 5s
    timeout: 5s
    retries: 3
    start_period: 60s
  stop_grace_period: 60s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports:
      - 127.0.0.1:${STACK_KAFKA_PORT:-9092}:9094
    volumes:
      - kafka-data:/var/lib/kafka/data
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      # Containers connect to INTERNAL, and programs on the host to HOST.
      KAFKA_LISTENERS: INTERNAL://:9092,CONTROLLER://:9093,HOST://:9094
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:9092,HOST://127.0.0.1:${STACK_KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A topic made by a producer's first request would lack the bridge's partitions and settings.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:9092", --list]
      interval: 15s
      timeout: 15s
      retries: 5
      start_period: 60s

  redis:
    image: redis:8.8.0-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    ports:
      - 127.0.0.1:${STACK_REDIS_PORT:-6379}:6379
    volumes:
      - redis-data:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      timeout: 3s
      retries: 5
      start_period: 30s

  bridge:
    build: .
    <<: *bridge
    ports:
      - 127.0.0.1:${STACK_HTTP_PORT:-8080}:8080

  # docker compose --profile pair up
  bridge-2:
    profiles: [pair]
    image: ${COMPOSE_PROJECT_NAME}-bridge
    pull_policy: never
    <<: *bridge
    ports:
      - 127.0.0.1:${STACK_HTTP_PORT_2:-8081}:8080

volumes:
  kafka-data:
  redis-data:
