.DEFAULT_GOAL := help

.PHONY: help build up down

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | awk -F ':.*## ' '{ printf "  %-14s %s\n", $$1, $$2 }'

build: ## Build bin/bridge
	go build -o bin/bridge ./cmd/bridge

up: ## Start a real Kafka and a real Redis on loopback, and leave them running
	@scripts/servers.sh up

down: ## Stop them and delete their data
	@scripts/servers.sh down
