name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the upgrade tests build the last release
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
