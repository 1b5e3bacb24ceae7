# `make run` and `make test` do all their own set-up. They share one release build, because
# llama.cpp takes minutes to compile.

FEATURES ?= $(shell scripts/accelerator.sh)
CARGO_FLAGS = --release --locked $(if $(FEATURES),--features yoke-cli/$(FEATURES))
TARGET ?= $(or $(CARGO_TARGET_DIR),$(CURDIR)/target)
YOKE = $(TARGET)/release/yoke
VENV = $(TARGET)/venv
WEATHER = What is the weather in Banja Luka today? I need the temperature in celsius.

# The task reaches the shell as a variable, so that none of it is read as code.
unexport TASK
export YOKE_TASK := $(value TASK)

.PHONY: run build install test lint test-rust test-interop test-reference

run: build
	$(YOKE) pull
ifeq ($(value TASK),)
	$(YOKE) run --config examples/weather/yoke.toml "$(WEATHER)" < /dev/null
else
	$(YOKE) run -- "$$YOKE_TASK"
endif

build:
	@scripts/install-packages.sh build
	cargo build $(CARGO_FLAGS) --workspace

install: build
	install -d "$${CARGO_HOME:-$$HOME/.cargo}/bin"
	install $(YOKE) "$${CARGO_HOME:-$$HOME/.cargo}/bin/yoke"

test: test-interop lint test-rust

$(VENV)/.ready: tests/interop/requirements.txt
	@scripts/install-packages.sh build test
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

lint: $(VENV)/.ready
	cargo fmt --all --check
	cargo clippy $(CARGO_FLAGS) --workspace --all-targets -- -D warnings
	cargo clippy --release --locked -p yoke-cli --no-default-features -- -D warnings
	git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	for folder in bench bench/tasks bench/tasks/tools examples/cinema; do \
		MYPYPATH=tests/interop $(VENV)/bin/mypy --strict --ignore-missing-imports \
			--follow-imports=silent $$folder/*.py || exit 1; \
	done

test-rust:
	@scripts/install-packages.sh build test
	cargo test $(CARGO_FLAGS) --workspace

test-interop: build $(VENV)/.ready
	YOKE_BIN=$(YOKE) $(VENV)/bin/pytest -q tests/interop

# Conversion and inference against `transformers`. Apart from `test`, since PyTorch is gigabytes.
test-reference: build $(VENV)/.ready
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r tests/reference/requirements.txt
	YOKE_BIN=$(YOKE) $(VENV)/bin/pytest -q -s tests/reference
