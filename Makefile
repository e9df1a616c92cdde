BIN := .venv/bin
UV := .tools/bin/uv
PACKAGES := model language proto worker agent orchestrator gateway cli
FLEET_TESTS := $(addprefix tests/,availability deploy fleet gateway operations trust)
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: chaos differential load demo test test-full test-parts test-fleets bench lint environment test-environment

demo: environment
	@scripts/install-packages rabbitmq-server ruby
	@python scripts/demo.py

test: lint test-environment
	@$(MAKE) --no-print-directory --keep-going --jobs=2 test-parts test-fleets MARKS="not slow"

test-full: lint test-environment
	pytest

# Tests of whole fleets mostly wait, so they run beside those of the parts.
test-parts:
	pytest -m "$(MARKS)" $(addprefix --ignore=,$(FLEET_TESTS))

test-fleets:
	pytest -m "$(MARKS)" $(FLEET_TESTS)

bench: environment
	@scripts/install-packages rabbitmq-server ruby puppet-agent ruby-puppet-resource-api ruby-deep-merge
	python -m benchmarks.compiling $(BENCH)

chaos: test-environment
	python -m tests.availability.chaos $(if $(SEED),--seed $(SEED)) $(if $(FAULTS),--faults $(FAULTS))

differential: environment
	@scripts/install-packages debootstrap iproute2
	nice -n 19 python -m tests.differential $(DIFFERENTIAL)

load: environment
	@scripts/install-packages rabbitmq-server postgresql
	python -m benchmarks.load $(LOAD)

lint: environment
	ruff check .
	ruff format --check .
	mypy
	lint-imports

environment: $(UV)
	@$(UV) sync --quiet --locked --all-extras --compile-bytecode
	@$(BIN)/python -m compileall -q $(PACKAGES)

test-environment: environment
	@scripts/install-packages $$(grep -v '^#' scripts/debian-packages.txt)

$(UV):
	@python3 -c 'import ensurepip' 2>/dev/null || scripts/install-packages python3-venv
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
