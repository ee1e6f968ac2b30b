# Pass flags with ARGS, as in: make train ARGS="--data mine.jsonl"
# TORCH=cpu installs the CPU build of torch, which is several GB smaller on Linux.
PYTHON ?= python3
TORCH ?= default
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu
BUNDLE ?= build/bundle

BIN := .venv/bin
INSTALLED := .venv/.installed
SIDECAR := build/piicrf-sidecar
RUNTIME := build/libonnxruntime.$(if $(filter Darwin,$(shell uname)),dylib,so)
RUNTIME_WHEEL := .venv/lib/python3*/site-packages/onnxruntime
ARCHIVE = dist/piicrf-$(shell go env GOOS)-$(shell go env GOARCH).tar.gz
GO_TEST := cd go && ONNXRUNTIME_SHARED_LIBRARY_PATH="$(CURDIR)/$(RUNTIME)" go test
STATICCHECK := honnef.co/go/tools/cmd/staticcheck@v0.8.2
# The demo never replaces an earlier model, which may have taken most of an hour.
DEMO := $(if $(wildcard build/checkpoint build/checkpoint.run/checkpoints build/bundle),build/demo,build)
DEMO_TEXT := Hi, I am Maria Keller. Call me on 415-555-0132 or write to maria.keller@example.com about release 2.4.1.

.PHONY: demo install corpora train quantize small sidecar serve dist test test-all lint golden bench go-tools
.NOTPARALLEL:

demo: sidecar
	$(BIN)/piicrf train --preset quick --restart --out $(DEMO)/checkpoint $(ARGS)
	$(BIN)/piicrf quantize --checkpoint $(DEMO)/checkpoint --out $(DEMO)/bundle
	@echo "$(DEMO_TEXT)"
	@echo "$(DEMO_TEXT)" | $(SIDECAR) redact --bundle $(DEMO)/bundle

install: $(INSTALLED)

corpora: $(INSTALLED)
	$(BIN)/piicrf corpora $(if $(CORPORA_URL),--url $(CORPORA_URL)) $(ARGS)

train: $(INSTALLED)
	$(BIN)/piicrf train $(ARGS)

quantize: $(INSTALLED)
	$(BIN)/piicrf quantize $(ARGS)

small: $(INSTALLED)
	$(BIN)/piicrf train --preset small --out build/small/checkpoint $(ARGS)
	$(BIN)/piicrf quantize --checkpoint build/small/checkpoint --out build/small/bundle

sidecar: go-tools $(RUNTIME)
	cd go && CGO_ENABLED=1 go build -o ../$(SIDECAR) ./cmd/piicrf-sidecar

serve: sidecar
	$(SIDECAR) serve --bundle $(BUNDLE) $(ARGS)

dist: sidecar
	deploy/pack.sh $(SIDECAR) $(RUNTIME) $(RUNTIME_WHEEL) "$(BUNDLE)" $(ARCHIVE)

test: PYTEST_ONLY := -m "not slow"
test: GO_TEST_ONLY := -short
# A worker takes whole files, so that it makes their fixtures once, and has one thread, since two PyTorch pools collide.
test test-all: sidecar
	HF_HUB_OFFLINE=1 OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(PYTEST_ONLY) $(ARGS)
	$(GO_TEST) $(GO_TEST_ONLY) ./...
	$(if $(GO_TEST_ONLY),,$(GO_TEST) -race ./gateway)

lint: go-tools $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	@test -z "$$(gofmt -l go)" || { gofmt -l go; echo "Run: gofmt -w go"; exit 1; }
	cd go && go vet ./... && go test -count=1 -run TestLayers . && go run $(STATICCHECK) ./...

golden: $(INSTALLED)
	$(BIN)/python tests/goldens.py go/testdata

bench: sidecar
	$(BIN)/python bench/speed/speed.py --bundle $(BUNDLE) $(ARGS)

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || \
		{ echo "piicrf needs Python 3.11 or newer. Install it, and name it if need be: make PYTHON=python3.12"; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || \
		{ echo "Python lacks its venv module. On Debian and Ubuntu: apt install python3-venv"; exit 1; }
	$(PYTHON) -m venv .venv
	$(if $(filter cpu,$(TORCH)),$(BIN)/pip install torch --index-url $(TORCH_CPU_INDEX))
	$(BIN)/pip install -e ".[train,dev]"
	touch $@

# The Python wheel holds the ONNX Runtime library that Go needs.
$(RUNTIME): $(INSTALLED)
	mkdir -p build
	rm -f $@
	cp $(RUNTIME_WHEEL)/capi/libonnxruntime.*.* $@

go-tools:
	@command -v go >/dev/null || { echo "The sidecar needs Go. Install it from https://go.dev/dl/"; exit 1; }
	@command -v $$(go env CC) >/dev/null || \
		{ echo "The sidecar needs a C compiler. Run: apt install gcc, or on macOS: xcode-select --install"; exit 1; }
