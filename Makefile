VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || echo v0.0.0-dev)
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64
# Where "make image" writes: oci:DIR, oci-archive:FILE or docker://NAME.
IMAGE ?= oci-archive:dist/image.tar:localhost/kubeneeds:dev
# The default of "cluster --agent-image", once an image is published.
AGENT_IMAGE ?=

CACHE = $(shell hack/install.sh dir)
CLI := github.com/kubeneeds/kubeneeds/internal/cli
BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X $(CLI).version=$(VERSION) -X $(CLI).agentImage=$(AGENT_IMAGE)'
LINUX = $(filter linux_%,$(PLATFORMS))

.PHONY: build test race e2e lint docs demo fuzz bench dist image FORCE

build: # the static binary, as bin/kubeneeds
	$(BUILD) -o bin/ ./cmd/kubeneeds

test: # needs only Go
	go test ./...

race:
	go test -race ./...

e2e: # needs root; RUN=PATTERN picks tests
	hack/install.sh e2e
	go test -tags e2e -count=1 -timeout 60m -run '$(RUN)' ./e2e

lint:
	hack/install.sh lint
	go vet -tags e2e ./...
	$(CACHE)/linter/bin/golangci-lint run

docs: # rewrites docs/reference
	go test ./internal/cli -run TestReference -update

demo: build
	hack/demo.sh bin/kubeneeds

fuzz: # FUZZTIME is for each fuzzer
	grep -rHoE '^func Fuzz\w+' --include='*_test.go' . | while IFS=': ' read -r file _ name; do \
	  go test $$(dirname $$file) -run '^$$' -fuzz "^$$name$$" -fuzzminimizetime 1s -fuzztime $(or $(FUZZTIME),3m) || exit; done

bench: # needs root; BENCH=PATTERN picks benchmarks
	hack/install.sh e2e bench
	go test -tags e2e -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 3x -timeout 60m ./e2e ./internal/fleet

dist/%/built: FORCE
	GOOS=$(word 1,$(subst _, ,$*)) GOARCH=$(word 2,$(subst _, ,$*)) $(BUILD) -o dist/$*/ ./cmd/kubeneeds

dist: $(PLATFORMS:%=dist/%/built) # DOWNLOAD_URL is where the archives will be
	VERSION=$(VERSION) DIST=dist PLATFORMS='$(PLATFORMS)' hack/dist.sh

image: $(LINUX:%=dist/%/built)
	go run ./hack/mkimage $(IMAGE) $(foreach p,$(LINUX),$(p:linux_%=%)=dist/$(p)/kubeneeds)
