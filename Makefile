VERSION  := $(shell cat cmd/pinchpoint/VERSION)
REVISION ?= $(shell git describe --always --dirty=-modified --abbrev=40 --exclude='*' 2>/dev/null)
DIST     ?= dist
TOOLS    := $(or $(PINCHPOINT_TEST_TOOLS),/opt/pinchpoint-test)
TAGS     := integration,lab,bench,soak

# Property tests draw the same cases on every run. RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1

SOAK_TIME ?= 20m
FUZZ_TIME ?= 2m
FUZZ_DIRS ?= internal

BUILD := CGO_ENABLED=0 go build -trimpath -ldflags='-s -w -X github.com/prometheus/common/version.Revision=$(REVISION)'
NFPM  := go tool -modfile=deploy/packaging/go.mod nfpm

# Tests that start servers run as root. They are compiled as you, and share your modules.
SUDO      := $(if $(filter 0,$(shell id -u)),,sudo -EH)
ROOT_TEST := go test -count=1 -exec '$(SUDO) env "PATH=$(PATH):/usr/sbin:/sbin" "GOMODCACHE=$(shell go env GOMODCACHE)"'

.PHONY: build deps test unit race integration lab bench bench-scale demo soak fuzz lint bpf generate deb dist clean FORCE

build: ## Build bin/pinchpoint
	$(BUILD) -o bin/pinchpoint ./cmd/pinchpoint

deps: ## Install what the tests need
	test/install.sh
	test/install-vm.sh

test: deps unit integration ## Install what the tests need, and run them

unit: ## Run the tests that need neither root nor servers
	go test ./...

race: deps ## Run those tests under the race detector
	CGO_ENABLED=1 go test -race ./...

# test/timing measures time, so no other package runs beside it.
integration: deps ## Run the built binary against real servers, and its kernel side on Linux 6.1 too
	$(ROOT_TEST) -tags integration -p 1 -timeout 30m -v ./test/integration ./test/timing ./internal/analysis/report

lab: deps ## Cause each bottleneck for real, and check the verdict
	$(ROOT_TEST) -tags lab -timeout 60m -v ./test/lab

# With no package named, go test prints the tables and not each test's log.
BENCH = cd test/bench && $(ROOT_TEST) -tags bench -timeout 60m

bench: deps ## Compare CPU and memory with other exporters; ONLY=sockets runs one row
	@$(BENCH) -run '^TestPeers$$/$(ONLY)'

bench-scale: deps ## Time the rest, at the usual size and at ten times that
	@$(BENCH) -run '^TestScale$$/$(ONLY)'

demo: deps ## Run one fault of the lab, and keep its report
	@mkdir -p $(DIST)/demo
	@PINCHPOINT_LAB_KEEP=$(abspath $(DIST))/demo $(ROOT_TEST) -tags lab -run '^TestDemo$$' ./test/lab
	@cat $(DIST)/demo/demo.txt
	@echo "Report: $(DIST)/demo/demo.html"

soak: deps ## Fail all that the exporter watches, for SOAK_TIME, with and without the race detector
	PINCHPOINT_SOAK_DURATION=$(SOAK_TIME) $(ROOT_TEST) -tags soak -parallel 2 -timeout 0 -v ./test/soak

fuzz: ## Fuzz each parser for FUZZ_TIME, one at a time
	@grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' $(FUZZ_DIRS) | sort | while IFS=': ' read -r file _ target; do \
		echo "$$file: $$target"; \
		nice go test "./$${file%/*}" -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 2s -parallel 1 || exit; \
	done

# golangci-lint's cache holds absolute paths. Shared with another checkout, it would report that one's files.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint
lint: ## Lint all Go and JavaScript
	test/install.sh $(if $(shell command -v npm),,npm)
	go vet -tags $(TAGS) ./...
	PATH="$(TOOLS)/golangci-lint/bin:$$PATH" golangci-lint run ./...
	npm ci --prefix test/js --no-audit --no-fund
	npm run --prefix test/js check

BPF_DIR ?= .

bpf: ## Compile the eBPF program, and rewrite its Go types. It needs clang 14
	cd internal/host/timing && go tool bpf2go -go-package timing -output-dir $(BPF_DIR) -target bpfel -tags linux \
		-cc clang-14 -strip llvm-strip-14 kernel bpf/timing.c -- -Wall -Werror

generate: ## Rewrite the rules, dashboards, references and man page
	go generate ./...

deb: $(DIST)/pinchpoint_$(VERSION)_amd64.deb ## Build the amd64 .deb

ARCHIVES := $(foreach arch,amd64 arm64,$(foreach kind,deb rpm tar.gz,pinchpoint_$(VERSION)_$(arch).$(kind)))

dist: $(addprefix $(DIST)/,$(ARCHIVES)) ## Build .deb, .rpm and .tar.gz for amd64 and arm64
	cd $(DIST) && sha256sum $(ARCHIVES) >SHA256SUMS

clean:
	rm -rf bin dist .cache

# The stage is the tarball's content, and what nfpm.yaml picks from.
STAGE = $(DIST)/stage/$*/pinchpoint-$(VERSION)
PACKAGE = STAGE=$(STAGE) ARCH=$* VERSION=$(VERSION) $(NFPM) package --config deploy/packaging/nfpm.yaml --target $@

.PRECIOUS: $(DIST)/stage/%
$(DIST)/stage/%: FORCE
	rm -rf $@
	mkdir -p $(STAGE)/completion
	GOOS=linux GOARCH=$* $(BUILD) -o $(STAGE)/pinchpoint ./cmd/pinchpoint
	go run -trimpath ./cmd/pinchpoint --completion-script-bash >$(STAGE)/completion/bash
	go run -trimpath ./cmd/pinchpoint --completion-script-zsh >$(STAGE)/completion/zsh
	gzip -9n <deploy/packaging/pinchpoint.1 >$(STAGE)/pinchpoint.1.gz
	cp -R LICENSE docs deploy/packaging/flags $(addprefix deploy/,systemd prometheus postgres nginx) $(STAGE)
	mkdir $(STAGE)/dashboards
	cp dashboards/*.json $(STAGE)/dashboards
	chmod -R u=rwX,go=rX $(STAGE)

$(DIST)/pinchpoint_$(VERSION)_%.deb: $(DIST)/stage/%
	$(PACKAGE)

$(DIST)/pinchpoint_$(VERSION)_%.rpm: $(DIST)/stage/%
	$(PACKAGE)

$(DIST)/pinchpoint_$(VERSION)_%.tar.gz: $(DIST)/stage/%
	tar --create --gzip --owner=0 --group=0 --sort=name --file $@ --directory $< pinchpoint-$(VERSION)
