name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - run: echo "NODE_24=$(command -v node)" >> "$GITHUB_ENV"
      - uses: actions/setup-node@v4
        with: { node-version: 20, cache: npm }
      - run: .ci/run
