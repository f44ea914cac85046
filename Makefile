# A thin layer over the snnrtl command. Each target sets up what it needs on first use.
PYTHON ?= python3
BIN := .venv/bin
FRAMEWORKS := .venv-frameworks

# Values reach the shell as environment variables, so a file name stays a file name.
export BLOCK CONFIG SEED SEEDS SIMULATOR IMAGE WAV TARGET DEVICE ONLY ROW MINUTES
ONE_BLOCK = $(if $(BLOCK),"$$BLOCK")
RUN = $(ONE_BLOCK) $(if $(SEED),--seed "$$SEED") $(if $(SIMULATOR),--simulator "$$SIMULATOR")
SELECTION = $(RUN) $(if $(CONFIG),--config "$$CONFIG")
CHECK_PYTHON = $(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("snnrtl needs Python 3.11 to 3.14; name one, as in: make sim PYTHON=python3.14")'

define HELP
make sim   [BLOCK=x] [CONFIG=c] [SEED=n]  check the Verilog against the golden models
make waves  BLOCK=x  [CONFIG=c] [SEED=n]  the same, then open the waves in GTKWave
make regress [BLOCK=x] [SEEDS=n]          many seeds and random parameters, with coverage
make prove [BLOCK=x]                      run the formal proofs
make mutate [BLOCK=x]                     grade the benches by planted faults
make signoff [SEEDS=n]                    all three, into the table of docs/verification.md
make synth BLOCK=x [CONFIG=c] [TARGET=t]  area and Fmax on xc7, ecp5 or ice40; or DEVICE=xc7a35t
make demo  [IMAGE=my.png] [WAV=my.wav]    run an image and a sound through the Verilog
make test                                 run the test suite
make test-frameworks                      compile models of four PyTorch frameworks; installs them
make hunt  [MINUTES=n] [SEED=n]           run the property tests on new seeds, for 20 minutes
make lint                                 run ruff, mypy and import-linter
make bench [ONLY=part|ROW=row] [SEED=n]   measure, and rewrite the figures of docs/benchmarks.md
make docs  [BLOCK=x]                      rewrite the tables and diagrams of docs/blocks
make clean                                delete the by-products in build/; your files stay
endef

.PHONY: help sim waves regress prove mutate signoff synth demo test test-frameworks hunt lint bench docs clean

help:
	@: $(info $(HELP))

sim: .venv/.runtime
	@$(BIN)/snnrtl sim $(SELECTION)

waves: .venv/.runtime
	@$(BIN)/snnrtl sim $(SELECTION) --view

regress: .venv/.runtime
	@$(BIN)/snnrtl regress $(RUN) $(if $(SEEDS),--seeds "$$SEEDS")

prove mutate: .venv/.runtime
	@$(BIN)/snnrtl $@ $(ONE_BLOCK)

signoff: override BLOCK =
signoff: SEEDS ?= 100
signoff: regress prove
	@$(BIN)/snnrtl mutate; graded=$$?; \
	$(BIN)/python -m snnrtl.flows.reports.signoff docs/verification.md && exit $$graded

synth: .venv/.runtime
	@$(BIN)/snnrtl synth $(ONE_BLOCK) $(if $(CONFIG),--config "$$CONFIG") $(if $(TARGET),--target "$$TARGET") $(if $(DEVICE),--device "$$DEVICE") $(if $(SEEDS),--seeds "$$SEEDS")

demo: .venv/.dev
	@$(BIN)/python examples/demo.py $(if $(IMAGE),--image="$$IMAGE") $(if $(WAV),--wav="$$WAV")

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --dist worksteal

# A model is trained once in each process, so its tests stay together.
test-frameworks: $(FRAMEWORKS)/.installed
	$(FRAMEWORKS)/bin/pytest tests/frameworks --numprocesses auto --maxprocesses 4 --dist loadgroup

hunt: .venv/.dev
	SNNRTL_LONG="$${MINUTES:-20}:$$SEED" $(BIN)/pytest -m hunt --numprocesses 2 -rA

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

BENCH_NEEDS_TORCH = $(filter frameworks snn7,$(ONLY) $(ROW))
bench: $(if $(BENCH_NEEDS_TORCH),$(FRAMEWORKS)/.installed,.venv/.bench)
	@$(if $(BENCH_NEEDS_TORCH),$(FRAMEWORKS)/bin,$(BIN))/python benchmarks/main.py $(if $(ONLY),--only "$$ONLY") $(if $(ROW),--row "$$ROW") $(if $(SEED),--seed "$$SEED")

docs: .venv/.runtime
	@$(BIN)/python -m snnrtl.flows.reports.block_pages docs $(ONE_BLOCK)

clean: .venv/.runtime
	@rm -f build/demo.png
	@$(BIN)/python -m snnrtl.flows.system.clean

.venv/.runtime: pyproject.toml requirements.txt
	@$(CHECK_PYTHON)
	@echo "Setting up .venv" >&2
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@$(BIN)/python -m compileall -q snnrtl rtl tb models  # each simulation starts new processes
	@: > $@

.venv/.dev .venv/.bench: .venv/.%: .venv/.runtime requirements-%.txt
	@echo "Adding requirements-$*.txt to .venv" >&2
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement requirements-$*.txt
	@: > $@

$(FRAMEWORKS)/.installed: pyproject.toml requirements.txt requirements-frameworks.txt
	@$(CHECK_PYTHON)
	@echo "Setting up $(FRAMEWORKS), with PyTorch" >&2
	@$(PYTHON) -m venv $(FRAMEWORKS)
	@$(FRAMEWORKS)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --requirement requirements-frameworks.txt --editable .
	@: > $@
