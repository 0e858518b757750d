PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header

.PHONY: demo test test-torch lint bench soak upgrade lock

demo: .venv/server.stamp
	$(BIN)/bratscore demo --data .demo

# The tests start hundreds of processes, which would each compile the source where Python is told
# to write no bytecode.
test: .venv/dev.stamp .venv-peers/stamp
	scripts/install-servers
	$(BIN)/python -m compileall -q scoring_core services migrations
	$(BIN)/python -m scoring_core.segmentation.warming
	$(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

test-torch:
	scripts/install-torch
	.tools/torch/bin/python -m pytest --noconftest tests/torch/test_training.py

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev.stamp .venv-peers/stamp
	scripts/install-servers
	scripts/install-torch
	$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/dev.stamp
	$(BIN)/python -m tests.deploy.soak $(ARGS)

upgrade: .venv/dev.stamp
	$(BIN)/python -m tests.deploy.upgrade $(ARGS)

lock: .venv/dev.stamp
	$(COMPILE) pyproject.toml requirements/dev.in --all-extras -o requirements/dev.txt
	$(COMPILE) pyproject.toml --extra server -c requirements/dev.txt --no-annotate -o requirements/server.txt
	$(COMPILE) requirements/build.in -c requirements/dev.txt --no-annotate -o requirements/build.txt
	$(COMPILE) requirements/peers.in -o requirements/peers.txt

.venv/server.stamp: requirements/server.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) --require-hashes -r requirements/server.txt
	$(BIN)/python $(INSTALL) --no-deps -e .
	touch $@

.venv/dev.stamp: .venv/server.stamp requirements/dev.txt
	$(BIN)/python $(INSTALL) --require-hashes -r requirements/dev.txt
	touch $@

# The peers do not install on every Python. Their tests then skip, or fail in CI.
.venv-peers/stamp: requirements/peers.txt
	$(PYTHON) -m venv .venv-peers
	-.venv-peers/bin/python $(INSTALL) --require-hashes -r requirements/peers.txt && touch $@
