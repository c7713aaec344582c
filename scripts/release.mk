# See docs/install.md.

.PHONY: release

PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

release: ## Build a static archive for each of PLATFORMS in dist/, with checksums
	@scripts/release.sh $(PLATFORMS)
