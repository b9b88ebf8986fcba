# Each target does its own set-up. Go is the only thing to install first.

CONTROLLER_GEN := go tool -modfile=tools/programs/controller-gen/go.mod controller-gen
GOLANGCI_LINT  := go tool -modfile=tools/programs/golangci-lint/go.mod golangci-lint
SANDBOX        := go run ./tools/cmd/sandbox
LINK_PLUGIN    := ln -sf runhub bin/kubectl-runhub && ln -sf runhub bin/kubectl_complete-runhub
UNIT_PACKAGES  := $$(go list ./... | grep -v /integration)

# Compiling is quicker with no debug information and fewer collections. These are also the flags of
# `make dist`, so every target finds the packages that another has compiled.
ifeq ($(MAKELEVEL),0)
export GOFLAGS := $(shell go env GOFLAGS) -trimpath -tags=netgo,osusergo -gcflags=all=-dwarf=false
endif
export GOGC    ?= 400

# One for each checkout: a shared cache replays findings under the paths of another, which may be gone.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache

.DEFAULT_GOAL := help
.PHONY: help build bench dist test test-unit test-simulation soak-simulation test-integration test-kinds test-versions race contention fuzz soak-sandbox soak lint generate verify sandbox sandbox-down demo sandbox-programs sandbox-downloads

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-18s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build the programs into bin/
	go build -o bin/ ./cmd/...
	$(LINK_PLUGIN)

dist: ## Build a release into dist/; VERSION, PLATFORMS and DIST are optional
	go run ./tools/cmd/dist --version='$(VERSION)' --platforms='$(PLATFORMS)' --out='$(or $(DIST),dist)'

test: test-unit test-simulation test-integration ## Run every test

test-unit: ## Run the tests that need no cluster; PACKAGES is optional
	go test -race $(or $(PACKAGES),$(UNIT_PACKAGES))

# A history has one goroutine, so the race detector would only slow it down.
test-simulation: ## Play random histories to the hub, under faults; SEED and HISTORIES are optional
	RUNHUB_SEED=$(SEED) RUNHUB_HISTORIES=$(or $(HISTORIES),2000) go test -count=1 -v -timeout=2h ./hub/internal/simulation

soak-simulation: ## Play 100,000 histories; SEED is optional
	$(MAKE) test-simulation HISTORIES=100000

test-integration: ## Run the built hub against sandboxes of its own; RUN selects tests
	$(SANDBOX) install --trainer appwrapper
	go test -race -count=1 -timeout=45m -parallel=32 -run='$(RUN)' $$(go list ./... | grep /integration)

test-kinds: ## Run every kind of job through real MultiKueue, each under its real operator
	$(SANDBOX) install appwrapper kuberay lws mpi-operator training-operator
	RUNHUB_OPERATORS=all go test -race -count=1 -timeout=45m -parallel=32 ./integration -run TestKinds

test-versions: ## Run the suites that use real Kueue on its oldest supported release, then on the newest
	for release in v0.17 ''; do \
		RUNHUB_KUEUE=$$release $(SANDBOX) install --trainer && \
		RUNHUB_KUEUE=$$release go test -race -count=1 -timeout=45m -parallel=32 ./integration -run TestFleet/real || exit; \
	done

# The providers' tests probe every 10 ms with real timeouts, which trip when seven other packages share the cores.
race: RACE = go test -race -count=$(or $(COUNT),50) -shuffle=on -short -parallel=64 -timeout=30m
race: ## Run the unit tests 50 times, or COUNT times, in random order, with the race detector
	$(RACE) -p=8 $$(printf '%s\n' $(UNIT_PACKAGES) | grep -v '/providers$$')
	$(RACE) ./providers

contention: ## Benchmark each shared structure from 1, 8 and 64 goroutines; BENCHTIME is optional
	go test -p=1 -run='^$$' -bench=Contention -benchtime=$(or $(BENCHTIME),200ms) $$(grep -rl --include='*_test.go' '^func BenchmarkContention' . | xargs dirname | sort -u)

# Only our own packages are instrumented: `go test -fuzz` would compile every dependency again.
fuzz: ## Run each fuzzer for FUZZTIME, 15s by default; FUZZFLAGS go to the test binary
	@grep -r --include=fuzz_test.go -o '^func Fuzz[A-Za-z]*' cmd hub internal providers spoke | while IFS=': ' read -r file _ name; do \
		echo "$$name in $${file%/*}"; \
		go test -C "$${file%/*}" -vet=off -timeout=0 -run='^$$' -gcflags='runhub.dev/runhub/...=-d=libfuzzer' -args -test.fuzz="^$$name\$$" \
			-test.fuzztime=$(or $(FUZZTIME),15s) -test.fuzzcachedir='$(CURDIR)/bin/fuzz-cache' $(FUZZFLAGS) || exit; \
	done

soak-sandbox: build ## Run the hub and spokes under faults, on a sandbox of their own; SEED and DURATION are optional
	go run ./tools/cmd/chaos --seed=$(or $(SEED),0) --duration=$(or $(DURATION),10m)

soak: ## Run soak-simulation, then soak-sandbox
	$(MAKE) soak-simulation
	$(MAKE) soak-sandbox

lint: ## Run go vet and golangci-lint
	go vet ./...
	$(GOLANGCI_LINT) run

generate: ## Regenerate the CRDs, the deep-copy code, the charts' and the fleet package's copies, and the docs' tables
	$(CONTROLLER_GEN) object crd paths=./hub/api/... paths=./spoke/api/... output:crd:dir=config/crd
	go run ./tools/cmd/charts
	go run ./tools/cmd/docs

verify: ## Check that the generated files and go.mod are current
	go mod tidy -diff
	@fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && \
	for side in hub spoke; do \
		$(CONTROLLER_GEN) object crd paths=./$$side/api/... output:crd:dir="$$fresh/crd" output:object:dir="$$fresh/$$side" || exit; \
	done && diff -ru config/crd "$$fresh/crd" && \
	diff -u hub/api/v1alpha1/zz_generated.deepcopy.go "$$fresh/hub" && diff -u spoke/api/v1alpha1/zz_generated.deepcopy.go "$$fresh/spoke" || \
	{ echo 'Generated files are out of date: run make generate'; exit 1; }
	go run ./tools/cmd/charts -check
	go run ./tools/cmd/docs -check

bench: build ## Measure the hub and the spoke against their baselines, into .bench/; BENCH takes flags
	go build -o bin/ ./tools/cmd/bench ./hub/internal/history/seed
	env -u GOGC bin/bench $(BENCH)

# A fleet to look at needs no fast programs, and they compile much sooner without optimization.
demo sandbox sandbox-down: export RUNHUB_UNOPTIMIZED := 1
demo sandbox sandbox-down: export GOFLAGS := $(GOFLAGS) '-gcflags=all=-dwarf=false -N -l'

sandbox-programs:
	@test -e bin/sandbox || echo 'The first run compiles runhub, Kueue, JobSet, etcd and kwok. That takes 3 to 6 minutes on two cores.'
	go build -o bin/ $(PROGRAMS) ./tools/cmd/sandbox

# Listing a program's packages downloads them. A failure here shows again, with its cause, in the build.
sandbox-downloads:
	-@for program in etcd kueue jobset kwok; do go list -C tools/programs/$$program -e -deps -tags=exclude_scheduler_library tool; done >/dev/null 2>&1

sandbox: ## Start a manager and two workers in the background, without a hub; TRAINER=1 adds Kubeflow Trainer
	@$(MAKE) --no-print-directory -j2 sandbox-programs sandbox-downloads
	@bin/sandbox up $(if $(TRAINER),--trainer)

sandbox-down: ## Stop the sandbox
	@$(SANDBOX) down

demo: ## Start the sandbox and the hub, and run some jobs; FULL=1 also shows export and a repair
	@$(MAKE) --no-print-directory -j2 sandbox-programs sandbox-downloads PROGRAMS=./cmd/...
	@$(LINK_PLUGIN)
	@bin/sandbox demo bin/runhub $(if $(FULL),--full)
