name: test

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version: stable}
      # The Docker stack's tests run only where its images are.
      - run: make images
      - run: make test

  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      # The linter reads only the Go versions that it was released for.
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - run: make lint
      - name: Compile for macOS
        run: GOOS=darwin GOARCH=arm64 go build ./...
