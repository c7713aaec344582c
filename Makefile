.DEFAULT_GOAL := help
.PHONY: help build test test-slow race lint vulncheck matrix nightly bench validate clean

GOLANGCI_LINT := v2.12.2
GOVULNCHECK := v1.10.0
CACHEQUAKE := bin/cachequake
# Further flags for cachequake, as in: make scenario-avalanche ARGS='--repeat 3'
ARGS :=

include scripts/servers.mk scripts/kubernetes.mk scripts/release.mk scripts/test-tools.mk scripts/corpus.mk

help: ## List the targets
	@grep -hE '^[a-z%-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/%/NAME/; s/:.*## /|/' | awk -F'|' '{printf "%-20s%s\n", $$1, $$2}'

build: ## Build bin/cachequake
	@CGO_ENABLED=0 go build -o $(CACHEQUAKE) ./cmd/cachequake

scenario-%: build servers ## Run a built-in scenario, such as scenario-avalanche
	@$(CACHEQUAKE) run $* $(ARGS)

matrix: build servers ## Run every mitigation against every failure, and draw the heat map
	@$(CACHEQUAKE) matrix --parallel auto $(ARGS)

nightly: build servers ## Run every built-in scenario, and update results/nightly/index.html
	@$(CACHEQUAKE) nightly $(ARGS)

# Not go run, which exits on SIGTERM without passing it on, and leaves its temporary directory.
run-internal-command = @go build -o bin/$@ ./internal/cmd/$@ && PATH="$(CURDIR)/bin:$$PATH" exec bin/$@ $(ARGS)

validate: build local-servers ## Check the harness against theory, on real servers
	$(run-internal-command)

bench: build local-servers ## Compare the harness's throughput with vegeta's and wrk's
	$(run-internal-command)

# The end-to-end tests run last and alone: a trial that shares the CPU with the compiler would be inconclusive.
# They are never cached, because Go cannot see that they depend on the binary that they build.
test: local-servers browser node ## Run the unit tests, and the end-to-end tests on real servers
	go test $$(go list ./... | grep -v /e2e)
	go test -count 1 -skip '^TestSlow' ./e2e

test-slow: local-servers node django ## Run the end-to-end tests that take too long for make test
	go test -count 1 -timeout 60m -tags slow -run '^TestSlow' ./e2e $(ARGS)

race: ## Run all tests with the race detector, including the binary under test
	GOFLAGS="$$(go env GOFLAGS) -race" $(MAKE) test

lint: .tools/golangci-lint-$(GOLANGCI_LINT)/golangci-lint ## Run golangci-lint and go vet on all code
	$< run ./...
	go vet -tags slow ./...

.tools/golangci-lint-%/golangci-lint:
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*

vulncheck: ## Look for known vulnerabilities in the dependencies
	go run golang.org/x/vuln/cmd/govulncheck@$(GOVULNCHECK) ./...

clean: ## Remove the binary and the fetched tools, but no results
	rm -rf bin dist .tools
