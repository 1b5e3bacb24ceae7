# Every target does its own set-up. Tests and lints build in Cargo's `dev` profile, so they never
# touch the release binary. `--workspace` gives both programs the same features, so they share a build.

FEATURES ?= $(shell scripts/accelerator.sh)
CARGO_FLAGS = --release --locked --workspace $(if $(FEATURES),--features yoke-cli/$(FEATURES))
# Without their default feature, the two programs have no llama.cpp. The crate yoke-local still does.
TEST_FLAGS = --locked --workspace --no-default-features
TARGET ?= $(or $(CARGO_TARGET_DIR),$(CURDIR)/target)
YOKE = $(TARGET)/release/yoke
VENV = $(TARGET)/venv
NODE_MODULES = tests/interop/node_modules
SDK_MODULES = sdk/typescript/node_modules
PACKAGING = $(TARGET)/packaging
# What the packages hold: the build for this machine, or with FROM=dist the one for any CPU.
FROM ?= build
PACKAGED = $(if $(filter build,$(FROM)),$(YOKE),$(TARGET)/dist/yoke-*.tar.gz)
PYTHON ?= python3
# The commit whose public API must keep working.
RELEASE = a13aa40
WEATHER = What is the weather in Banja Luka today? I need the temperature in celsius.

# The task reaches the shell as a variable, so that none of it is read as code.
unexport TASK
export YOKE_TASK := $(value TASK)

.PHONY: run build fleet install dist wheel npm docs models test lint
.PHONY: test-rust test-interop test-sdk test-workday test-fleet test-reference test-release
.PHONY: test-harbor test-tau test-llama-server test-api test-platforms fuzz

run: build
	$(YOKE) pull
ifeq ($(value TASK),)
	$(YOKE) run --config examples/weather/yoke.toml "$(WEATHER)" < /dev/null
else
	$(YOKE) run -- "$$YOKE_TASK"
endif

build:
	@scripts/install-packages.sh build
	cargo build $(CARGO_FLAGS) --bin yoke

fleet:
	@scripts/install-packages.sh build
	cargo build $(CARGO_FLAGS) --bins

install: build
	install -d "$${CARGO_HOME:-$$HOME/.cargo}/bin"
	install $(YOKE) "$${CARGO_HOME:-$$HOME/.cargo}/bin/yoke"

dist:
	@scripts/install-packages.sh build
	scripts/dist.sh $(TARGET)/dist

wheel: $(FROM) $(PACKAGING)/.ready
	$(PACKAGING)/bin/python scripts/package.py wheel $(PACKAGED) $(TARGET)/dist

npm: $(FROM) $(SDK_MODULES)/.ready
	python3 scripts/package.py npm $(PACKAGED) $(TARGET)/dist

$(PACKAGING)/.ready:
	python3 -m venv $(PACKAGING)
	$(PACKAGING)/bin/pip install --quiet --disable-pip-version-check 'hatchling>=1.27' wheel
	touch $@

docs: build
	$(YOKE) reference > docs/commands.md
	$(YOKE) serve --schema > sdk/protocol.json

# Refreshes the model catalogue from the latest LiteLLM and genai-prices.
models:
	rm -rf $(TARGET)/models
	python3 -m venv $(TARGET)/models
	$(TARGET)/models/bin/pip install --quiet --disable-pip-version-check genai-prices
	$(TARGET)/models/bin/pip download --quiet --disable-pip-version-check --no-deps -d $(TARGET)/models litellm
	$(TARGET)/models/bin/python scripts/refresh_models.py $(TARGET)/models/litellm-*.whl > $(TARGET)/models/listed.jsonl
	mv $(TARGET)/models/listed.jsonl crates/model/src/facts/listed.jsonl

test: lint test-rust test-interop test-sdk test-workday

$(VENV)/.ready: tests/interop/requirements.txt
	@scripts/install-packages.sh build test
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

%/node_modules/.ready: %/package.json
	@scripts/install-packages.sh npm
	cd $* && npm install --no-audit --no-fund --no-package-lock --loglevel=error
	touch $@

lint: $(VENV)/.ready $(SDK_MODULES)/.ready
	cargo fmt --all --check
	git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
	git ls-files -z '*.cpp' | xargs -0 cppcheck --quiet --error-exitcode=1 --enable=warning,performance,portability
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	scripts/type-check.sh $(VENV)/bin/mypy
	$(SDK_MODULES)/.bin/biome ci --error-on-warnings
	$(SDK_MODULES)/.bin/tsc --noEmit -p sdk/typescript
	cargo clippy --locked --workspace --all-targets --features yoke-fuzz/targets -- -D warnings
	cargo clippy $(TEST_FLAGS) --all-targets -- -D warnings

test-rust:
	@scripts/install-packages.sh build test
	TRIALS=200 cargo test $(TEST_FLAGS)

test-interop: build $(VENV)/.ready $(NODE_MODULES)/.ready
	YOKE_BIN=$(YOKE) $(VENV)/bin/pytest -q tests/interop

# The clients, and their packages in fresh projects. The last tests run the default model.
test-sdk: build $(VENV)/.ready $(PACKAGING)/.ready $(SDK_MODULES)/.ready
	YOKE_BIN=$(YOKE) PACKAGING_PYTHON=$(PACKAGING)/bin/python $(VENV)/bin/pytest -q tests/sdk

# Everyday commands inside and outside the sandbox, less those that need a registry or a rarer toolchain.
test-workday: build $(VENV)/.ready
	$(VENV)/bin/python bench/workday/run.py --quick $(YOKE)

# Temporal takes long to optimise, so this tests a `dev` build of yoke-fleet.
test-fleet: build $(VENV)/.ready
	cargo build $(TEST_FLAGS) --all-targets
	@scripts/install-from-conda.sh temporal temporalio-cli $(TARGET)/temporal
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r tests/fleet/requirements.txt
	PATH="$(TARGET)/temporal/bin:$$PATH" YOKE_BIN=$(YOKE) \
		YOKE_FLEET_BIN=$(TARGET)/debug/yoke-fleet $(VENV)/bin/pytest -q tests/fleet

# Each API of a real llama-server. Apart from `test`, since the server and the model are gigabytes.
test-llama-server: build $(VENV)/.ready
	@scripts/install-from-conda.sh llama-server 'llama.cpp=*=cpu*' $(TARGET)/llama
	PATH="$(TARGET)/llama/bin:$$PATH" YOKE_BIN=$(YOKE) $(VENV)/bin/pytest -q tests/llama_server

# Harbor and τ³-bench drive yoke. Apart from `test`, since each is large and needs Python 3.12 or 3.13.
test-harbor: build
	$(PYTHON) -m venv $(TARGET)/harbor
	$(TARGET)/harbor/bin/pip install --quiet --disable-pip-version-check -r tests/harbor/requirements.txt
	YOKE_BIN=$(YOKE) $(TARGET)/harbor/bin/pytest -q tests/harbor

test-tau: build
	$(PYTHON) -m venv $(TARGET)/tau
	$(TARGET)/tau/bin/pip install --quiet --disable-pip-version-check -r tests/tau/requirements.txt \
		"$${TAU2_CHECKOUT:?set it to a checkout of sierra-research/tau2-bench}"
	YOKE_BIN=$(YOKE) $(TARGET)/tau/bin/pytest -q tests/tau

# That programs written against the release still compile. Apart from `test`, since it builds that too.
test-api:
	@scripts/install-packages.sh build test
	scripts/check-api.sh $(RELEASE) $(TARGET)

test-platforms:
	scripts/check-platforms.sh $(TARGET)

# An hour in all. `make fuzz PARSERS=patch SECONDS_EACH=60` tries one parser for a minute.
fuzz:
	@scripts/install-packages.sh build
	scripts/fuzz.sh $(TARGET) $(or $(SECONDS_EACH),600) $(PARSERS)

# Conversion and inference against `transformers`. Apart from `test`, since PyTorch is gigabytes.
test-reference: build $(VENV)/.ready
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r tests/reference/requirements.txt
	YOKE_BIN=$(YOKE) $(VENV)/bin/pytest -q -s tests/reference

# Each way to install, outside the checkout. Apart from `test`, since each is a build of its own.
test-release: dist
	scripts/check-installs.sh $(TARGET) archive git crates
