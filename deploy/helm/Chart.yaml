apiVersion: v2
name: delaybridge
description: Delayed, recurring and cancellable messages for Kafka. Kafka and Redis run elsewhere.
type: application
version: 0.1.0
