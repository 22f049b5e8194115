version: "2"

run:
  # On one line, since scripts/lint.sh reads it for go vet.
  build-tags: [faults, chaos, examples, compose, profile]
  allow-serial-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets:
      - std-error-handling # Close, Flush and printing

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/delaybridge/delaybridge]
