PYTHON ?= python3
BIN := .venv/bin
BENCH := .venv-bench/bin/python
TRAPLINE_DATA ?= ../shared/data

.PHONY: setup bench-setup bench demo test lint

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt \
		--editable '.[device,server,postgres,s3]' --group dev
	$(BIN)/python -m compileall -q shared device server models deploy
	touch $@

# The peers want torch and OpenCV's desktop build, so they get an environment of their own.
# ultralytics (AGPL) only writes the YOLO peer's file, for which it needs none of its extras.
bench-setup: .venv-bench/installed

.venv-bench/installed: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet torch==2.13.0 --editable '.[device,server,postgres,train]' \
		--requirement benchmarks/requirements.txt
	.venv-bench/bin/pip install --quiet --no-deps ultralytics torchvision
	touch $@

demo: setup
	$(BIN)/trapline demo

test: setup
	$(BIN)/pytest -q -n 2

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# About an hour. The proofs and the load test are run by hand, as their pages say.
bench: bench-setup
	$(BENCH) benchmarks/detection.py $(TRAPLINE_DATA)
	$(BENCH) benchmarks/detection_scores.py $(TRAPLINE_DATA)
	$(BENCH) benchmarks/counting/cost.py $(TRAPLINE_DATA)
	$(BENCH) benchmarks/commands.py
	$(BENCH) -m benchmarks.duct.speed
	$(BENCH) benchmarks/trap_start.py $(firstword $(wildcard $(TRAPLINE_DATA)/sticky-pi/val/*.jpg))
	$(BENCH) -m benchmarks.fleet.ingest_rate
	$(BENCH) -m benchmarks.fleet.backlog
	$(BENCH) benchmarks/identification/speed.py
	$(BENCH) benchmarks/identification/server.py
	$(BENCH) benchmarks/imports.py
	$(BENCH) benchmarks/browsing.py runs/fleet
	$(BENCH) benchmarks/exports.py runs/fleet
