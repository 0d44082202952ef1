VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || echo v0.0.0-dev)
CACHE := $(shell hack/install.sh dir)
LDFLAGS := -s -w -X github.com/kubeneeds/kubeneeds/internal/cli.version=$(VERSION)

.PHONY: build test race e2e lint

build: ## the static binary, as bin/kubeneeds
	CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)' -o bin/kubeneeds ./cmd/kubeneeds

test: ## needs only Go
	go test ./...

race:
	go test -race ./...

e2e: ## needs root; RUN=PATTERN picks tests
	hack/install.sh e2e
	go test -tags e2e -count=1 -timeout 60m -run '$(RUN)' ./e2e

lint:
	hack/install.sh lint
	go vet -tags e2e ./...
	$(CACHE)/linter/bin/golangci-lint run
