# All targets compile alike, and so share one build cache.
export CGO_ENABLED = 0
export GOFLAGS += -trimpath
GO_TEST = go test -count=1 -timeout=15m -parallel=4

.PHONY: build release install dist demo test test-race test-kafka sweep chaos chaos-short lint vulncheck bench bench-more bench-wide bench-memory bench-console bench-endurance

build:
	go build -o bin/windrow ./cmd/windrow

# What users run is optimised by a profile, for which all is compiled again. The tests go without.
RELEASE = -pgo=cmd/windrow/cpu.pgo
release:
	go build $(RELEASE) -o bin/windrow ./cmd/windrow

# It goes where `go install` would put it, or with PREFIX=/usr/local into that folder's bin. The echo expands a ~.
BINDIR = $(shell echo $(if $(PREFIX),$(PREFIX)/bin,$(or $(shell go env GOBIN),$(shell go env GOPATH | cut -d: -f1)/bin)))
install:
	go build $(RELEASE) -ldflags='-s -w' -o "$(DESTDIR)$(BINDIR)/windrow" ./cmd/windrow
	@[ "$$(command -v windrow)" -ef "$(BINDIR)/windrow" ] || echo 'To run it as `windrow`: export PATH="$(BINDIR):$$PATH"'

PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
dist:
	scripts/dist.sh $(PLATFORMS)

demo: build
	bin/windrow demo

test:
	$(GO_TEST) ./...

# The tests of what runs side by side, under the race detector, which needs a C compiler. SQLite is too slow under it.
test-race:
	CGO_ENABLED=1 $(GO_TEST) -race -gcflags='modernc.org/...=-race=false' -run 'Live|Beside|While|Starves|Machines' ./e2e

# The Kafka tests again, against Apache Kafka. It needs Java and Maven.
test-kafka:
	scripts/with-kafka.sh sh -c "$(GO_TEST) -run '^TestKafka' ./ingest ./e2e ./cmd/windrow && $(GO_TEST) -run '^TestBrokerRestart' ./e2e"

# A fault at every call in turn, where `make test` takes a sample.
sweep:
	WINDROW_SWEEP_STRIDE=1 $(GO_TEST) -timeout=2h -v -run '^TestSweep' ./e2e

# Three processes on real servers, under so many faults. It needs what test-kafka does, PostgreSQL and MinIO.
FAULTS ?= 1000
SEED ?= 1
chaos:
	WINDROW_CHAOS_FAULTS=$(FAULTS) WINDROW_CHAOS_SEED=$(SEED) scripts/with-kafka.sh go test -count=1 -timeout=2h -v ./chaos

chaos-short:
	$(MAKE) chaos FAULTS=40

lint:
	go vet ./...
	golangci-lint run ./...

vulncheck:
	go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 ./...

bench: release
	go run ./bench

bench-more: release
	go run ./bench -measure extend
	go run ./bench -measure live
	go run ./bench -measure idle
	go run ./bench -measure history -events 50000000

bench-wide: release
	go test -run '^$$' -bench Wide -benchtime 1x -timeout 1h ./bench -windrow $(CURDIR)/bin/windrow

bench-memory: release
	go run ./bench -memory 1GiB

bench-console:
	go test -run '^$$' -bench Pages -benchtime 5s ./internal/console

# Two years of daily windows on a clock of its own, and then 20 minutes on the real one.
bench-endurance:
	go test -run '^$$' -bench Planning -benchtime 100x ./internal/engine
	go test -run '^$$' -bench Minutes -benchtime 1x -timeout 1h ./internal/engine
	go test -run '^$$' -bench 'TwoYears|Soak' -benchtime 1x -timeout 2h ./e2e
