.DEFAULT_GOAL := help

# What the test targets run: make test PKG=./internal/test/e2e ARGS='-run Cancel -v'
# KAFKA_VERSION=3.9.1 runs them on another release of Kafka.
PKG ?= ./...
ARGS ?=

# What a chaos run does: make chaos SEED=7 REQUESTS=50000 FAULTS=20 DURATION=90s DELIVERY=exactly-once CLUSTER=true MUTANT=guard
SEED = 1
REQUESTS = 1000000
FAULTS = 100
DURATION = 9m
DELIVERY = at-least-once
CLUSTER = false
MUTANT =
KEEP = false
# Later releases break transactions when a lone broker restarts: see docs/exactly-once.md.
CHAOS_KAFKA = $(or $(KAFKA_VERSION),$(if $(filter exactly-once,$(DELIVERY)),4.2.2))

# As in a release, so that every target but the race detector's shares its compiled packages.
export GOFLAGS := -trimpath $(GOFLAGS)
export CGO_ENABLED ?= 0

.PHONY: help build dist manifest up down test test-oldest test-faults test-examples test-compose chaos chaos-short chaos-mutants check-image check-api bench lint

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | awk -F ':.*## ' '{ printf "  %-14s %s\n", $$1, $$2 }'

build: ## Build bin/bridge
	go build -o bin/bridge ./cmd/bridge

dist: ## Build archives and checksums for Linux and macOS into dist/
	@scripts/dist.sh $(PLATFORMS)

manifest: ## Make deploy/kubernetes.yaml from the Helm chart
	@scripts/manifest.sh >deploy/kubernetes.yaml

up: ## Start a real Kafka and a real Redis on loopback, and leave them running
	@scripts/servers.sh up

down: ## Stop them and delete their data
	@scripts/servers.sh down

test: ## Run the tests on real servers, with the race detector
	@CGO_ENABLED=1 scripts/with-servers.sh go test -race -vet=off -ldflags=-w -count=1 -p=3 -parallel=8 -timeout=15m $(ARGS) $(PKG)

test-oldest: ## Run the end-to-end tests on the oldest Kafka that is supported
	@KAFKA_VERSION=3.1.0 scripts/with-servers.sh go test -vet=off -count=1 -parallel=12 -timeout=15m $(ARGS) ./internal/test/e2e

test-faults: ## Also run the slow tests, which start and harm servers of their own
	@scripts/with-servers.sh go test -tags=faults -count=1 -p=1 -parallel=6 -timeout=60m $(ARGS) $(PKG)

test-examples: ## Run the Java, Spring, Python, Node and kcat examples against the bridge
	@scripts/with-servers.sh go test -tags=examples -count=1 -timeout=15m $(ARGS) ./examples

test-compose: ## Test the Compose stack with two bridges, of which one is killed (needs Docker)
	@scripts/test-compose.sh $(ARGS)

chaos: ## Check the promises over a million requests and a hundred faults (about 10 minutes)
	KAFKA_VERSION=$(CHAOS_KAFKA) go test -tags=chaos -count=1 -v -timeout=60m $(ARGS) ./internal/test/chaos \
		-seed=$(SEED) -requests=$(REQUESTS) -faults=$(FAULTS) -duration=$(DURATION) -delivery=$(DELIVERY) -cluster=$(CLUSTER) -mutant=$(MUTANT) -keep=$(KEEP)

chaos-short: ## The same with one fault of each kind (about 3 minutes)
	@$(MAKE) --no-print-directory chaos REQUESTS=50000 FAULTS=22 DURATION=90s

chaos-mutants: ## Show that the checker objects to a bridge with no cancel guard, checkpoints, snapshots, journal or windows, or untrue events
	@$(MAKE) --no-print-directory chaos-short MUTANT=guard
	@$(MAKE) --no-print-directory chaos-short MUTANT=checkpoints
	@$(MAKE) --no-print-directory chaos-short MUTANT=snapshots
	@$(MAKE) --no-print-directory chaos-short MUTANT=journal DELIVERY=exactly-once
	@$(MAKE) --no-print-directory chaos-short MUTANT=windows
	@$(MAKE) --no-print-directory chaos-short MUTANT=events

check-image: ## Run the Dockerfile's build command without Docker
	@scripts/check-image.sh

check-api: ## Check that package delay still offers all that the last release did
	@scripts/check-api.sh

bench: ## Measure the bridge beside Asynq and a plain Kafka hop, on Linux (ARGS=-h lists the scenarios)
	@go build -C bench -o ../.cache/bench/bench . && .cache/bench/bench $(ARGS)

lint: ## Run go vet and golangci-lint, with every build tag, and actionlint
	@scripts/lint.sh
