PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PEERS := .venv-peers

.PHONY: run test test-slow lint wheel-check reproduce speed speed-quality speed-busy speed-wide speed-methods peer-check gpu-check install constraints

run: install  ## train and test the hybrid on the built-in graph; or give settings as ARGS="data=kinship"
	$(BIN)/python -m kgbench $(or $(ARGS),model=hybrid)

test: install  ## run the tests; those on public data run too if KGBENCH_DATA is set
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist loadfile --no-loadscope-reorder -m "not slow" $(ARGS)

test-slow: install  ## run the rest: most notebooks, kills, and more cases of several processes
	$(MAKE) test ARGS="-m slow $(ARGS)"

lint: install  ## check style, layers and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

wheel-check: install  ## build a wheel and run it outside the checkout
	bash .ci/wheel-check $(BIN)/python

reproduce: install  ## test a paper's claims and write its page: PAPER=kbat; CLAIMS="1 2" picks some
	$(BIN)/python experiments/reproduce.py $(PAPER) $(ARGS) --claims $(CLAIMS)

speed: install $(PEERS)/installed  ## time kgbench beside its peers; ARGS=--short takes a few minutes
	$(BIN)/python experiments/speed/benchmark.py --peer-python $(PEERS)/bin/python $(ARGS)

speed-quality: install $(PEERS)/installed  ## plot MRR against seconds beside PyKEEN; ARGS="--only kgbench" is quick
	$(BIN)/python experiments/speed/quality.py --peer-python $(PEERS)/bin/python $(ARGS)

speed-busy: install  ## time training beside a busy core, two at once, and under a CPU quota
	$(BIN)/python experiments/speed/busy.py $(ARGS)

speed-wide: install  ## time every model with every sampler, and every command, on small and large graphs
	$(BIN)/python experiments/speed/wide.py $(ARGS)

peer-check: install $(PEERS)/installed  ## ask PyKEEN afresh for the scores and ranks that the tests compare with
	$(PEERS)/bin/python tests/models/baselines/ask_pykeen.py
	$(BIN)/python -m pytest -q tests/models/baselines/test_pykeen.py

speed-methods: install  ## time SNRI, DSKG, PASSLEAF and R-GCN beside their baselines; ARGS=snri picks one
	$(BIN)/python experiments/speed/methods.py $(ARGS)

gpu-check:  ## check every model on a GPU, offline, in the virtual environment or else in PYTHON; ARGS=--rehearse needs none
	PYTHONPATH=experiments$${PYTHONPATH:+:$$PYTHONPATH} $(or $(wildcard $(BIN)/python),$(PYTHON)) -m gpu.check $(ARGS)

install: $(VENV)/installed  ## create the virtual environment, with pinned versions

constraints:  ## pin what the virtual environment holds now
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet $(PIP_ARGS) --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q kgbench
	touch $@

$(PEERS)/installed: experiments/speed/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	touch $@
