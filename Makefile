.DEFAULT_GOAL := help

# What the test targets run: make test PKG=./internal/e2e ARGS='-run Cancel -v'
PKG ?= ./...
ARGS ?=

# What a chaos run does: make chaos SEED=7 REQUESTS=50000 FAULTS=20 DURATION=90s MUTANT=guard
SEED = 1
REQUESTS = 1000000
FAULTS = 100
DURATION = 9m
MUTANT =

.PHONY: help build dist up down test test-faults test-examples test-compose chaos chaos-short chaos-mutants check-image bench lint

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | awk -F ':.*## ' '{ printf "  %-14s %s\n", $$1, $$2 }'

build: ## Build bin/bridge
	go build -o bin/bridge ./cmd/bridge

dist: ## Build archives and checksums for Linux and macOS into dist/
	@scripts/dist.sh $(PLATFORMS)

up: ## Start a real Kafka and a real Redis on loopback, and leave them running
	@scripts/servers.sh up

down: ## Stop them and delete their data
	@scripts/servers.sh down

test: ## Run the tests on real servers, with the race detector
	@scripts/with-servers.sh go test -race -count=1 -parallel=8 -timeout=15m $(ARGS) $(PKG)

test-faults: ## Also run the slow tests, which start and harm servers of their own
	@scripts/with-servers.sh go test -tags=faults -count=1 -p=1 -parallel=6 -timeout=60m $(ARGS) $(PKG)

test-examples: ## Run the Java, Python, Node and kcat examples against the bridge
	@scripts/with-servers.sh go test -tags=examples -count=1 -timeout=15m $(ARGS) ./examples

test-compose: ## Run the end-to-end tests against the Compose stack (needs Docker)
	@scripts/test-compose.sh $(ARGS)

chaos: ## Check the promises over a million requests and a hundred faults (about 10 minutes)
	go test -tags=chaos -count=1 -v -timeout=60m $(ARGS) ./internal/chaos \
		-seed=$(SEED) -requests=$(REQUESTS) -faults=$(FAULTS) -duration=$(DURATION) -mutant=$(MUTANT)

chaos-short: ## The same with one fault of each kind (about 2 minutes)
	@$(MAKE) --no-print-directory chaos REQUESTS=40000 FAULTS=16 DURATION=70s

chaos-mutants: ## Show that the checker objects to a bridge with no cancel guard, or no checkpoints
	@$(MAKE) --no-print-directory chaos-short MUTANT=guard
	@$(MAKE) --no-print-directory chaos-short MUTANT=checkpoints

check-image: ## Run the Dockerfile's build command without Docker
	@scripts/check-image.sh

bench: ## Measure the bridge beside Asynq and a plain Kafka hop, on Linux (ARGS=-h lists the scenarios)
	@go build -C bench -o ../.cache/bench/bench . && .cache/bench/bench $(ARGS)

lint: ## Run go vet and golangci-lint, with every build tag
	@scripts/lint.sh
