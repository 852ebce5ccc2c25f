# Each target installs what it needs.
PYTHON := .venv/bin/python
SCANPATH := target/release/scanpath
UNOPTIMISED := $(foreach crate,scanpath scanpath-engine scanpath-io scanpath-models,--config profile.test.package.$(crate).opt-level=0)
RECIPE := recipes/ultrasound
TRAIN := SCANPATH_BINARY=$(SCANPATH) .venv/bin/scanpath-train --work target/ultrasound/work

.PHONY: demo install wheel deb release check-install quick test test-python test-rust test-gpu debug format lint bench bench-long bench-gpu bench-build accuracy endpoint fuzz model study study-descriptions faults docs generated gpu-bundle packages test-packages

demo: release
	$(SCANPATH) synth demo/scan
	$(SCANPATH) run attention demo/scan --out demo
	$(SCANPATH) run overlay demo/scan --out demo
	$(SCANPATH) run ultrasound demo/scan --out demo --tap captions > demo/captions.jsonl
	$(SCANPATH) score demo/captions.jsonl --said demo/scan

install: packages
	cargo install --locked --path .

release: packages
	cargo build --release --locked

wheel: release
	SCANPATH_PACKED=$(abspath $(SCANPATH)) python3 -m pip wheel --quiet --no-deps --wheel-dir dist ./python

deb: release
	scripts/deb $(SCANPATH) dist

check-install: packages
	scripts/check-install

test:
	$(MAKE) --jobs 2 --no-print-directory .venv/ready node_modules/ready debug
	$(MAKE) --jobs 2 --no-print-directory test-python test-rust

quick: debug .venv/ready
	OMP_NUM_THREADS=1 $(PYTHON) -m pytest --numprocesses 2 -m quick

test-python:
	OMP_NUM_THREADS=1 $(PYTHON) -m pytest --numprocesses 3 --dist loadfile

# These use the time in which the Python tests wait, and so does the target that BESIDE names.
# Optimising the Rust tests would take longer than it saves.
test-rust:
	G_DEBUG=fatal-warnings nice cargo test --locked --workspace --lib --no-fail-fast $(UNOPTIMISED)
	nice cargo test --locked --quiet --doc
	$(if $(BESIDE),nice $(MAKE) --no-print-directory $(BESIDE))

test-gpu: debug
	cargo test --locked --workspace --lib $(UNOPTIMISED) -- --ignored

debug: test-packages
	cargo build --locked --bins --examples
	target/debug/scanpath setup

format: .venv/ready node_modules/ready
	cargo fmt --all
	$(PYTHON) -m ruff format
	node_modules/.bin/biome check --write

lint: packages .venv/ready node_modules/ready
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy
	node_modules/.bin/biome ci --error-on-warnings
	node_modules/.bin/tsc

bench: bench-build
	$(PYTHON) -m pip install --quiet -r benches/requirements.txt
	$(PYTHON) benches/run.py $(ONLY)

bench-long: bench-build
	$(PYTHON) benches/run.py growth growth-model growth-python live

bench-gpu: bench-build
	$(SCANPATH) setup --cuda --no-models
	$(PYTHON) -m pip install --quiet cupy-cuda12x
	$(PYTHON) benches/gpu.py
	$(PYTHON) benches/gpu_runs.py

bench-build: test-packages .venv/ready
	cargo build --release --locked --features bench --bins --examples

accuracy: release .venv/ready
	$(PYTHON) recipes/looks/accuracy.py
	$(PYTHON) recipes/looks/captions.py
	$(PYTHON) recipes/looks/surface.py
	$(PYTHON) recipes/privacy/burned_in.py
	$(PYTHON) recipes/privacy/planted_text.py
	$(PYTHON) recipes/privacy/planted_speech.py
	$(PYTHON) recipes/privacy/who_speaks.py

endpoint: debug .venv/ready
	$(PYTHON) -m pip install --quiet 'transformers[serving]' num2words
	SCANPATH_LONG_TESTS=1 $(PYTHON) -m pytest tests/models/test_endpoints.py -k real_server

fuzz: test-packages
	scripts/fuzz

faults: debug .venv/ready
	SCANPATH_LONG_TESTS=1 $(PYTHON) -m pytest -s tests/server/test_delivery.py -k cut_connections
	SCANPATH_LONG_TESTS=1 $(PYTHON) -m pytest --numprocesses 2 tests/running/test_faults.py
	SCANPATH_LONG_TESTS=1 $(PYTHON) -m pytest tests/live/test_live_faults.py

model: release .venv/ready
	$(PYTHON) $(RECIPE)/prepare.py stills like-720p like-1080p like-480p 240p no-gaze
	$(TRAIN) $(RECIPE)/model.yaml --out models/ultrasound
	$(PYTHON) $(RECIPE)/simulated.py

study: release .venv/ready
	$(PYTHON) $(RECIPE)/prepare.py like-720p like-1080p unseen
	$(TRAIN) $(RECIPE)/study.yaml --evaluate --out target/ultrasound/study
	$(PYTHON) $(RECIPE)/landmarks.py target/ultrasound/study/captions-*.jsonl

study-descriptions: release .venv/ready
	$(PYTHON) recipes/descriptions/data_set.py
	$(TRAIN) recipes/descriptions/study.yaml --evaluate --out target/descriptions/study
	for variant in target/descriptions/study/captions-*.jsonl; do \
		echo $$variant; $(SCANPATH) score $$variant --baseline target/descriptions/study/captions-GL.jsonl; done

docs: packages
	cargo run --quiet -- ops > docs/operators.md
	scripts/notebook docs/tutorial-wearer.md > examples/wearer.ipynb

generated: .venv/ready
	$(PYTHON) -m grpc_tools.protoc -Iproto --python_out=python/src --pyi_out=python/src --grpc_python_out=python/src scanpath/v1/scanpath.proto

gpu-bundle: test-packages
	scripts/gpu-bundle

packages:
	@scripts/system-packages

test-packages:
	@scripts/system-packages test

.venv/ready: tests/requirements.txt python/pyproject.toml | test-packages
	scripts/python-environment
	touch $@

node_modules/ready: package-lock.json | test-packages
	npm ci --silent --no-audit --no-fund
	touch $@
