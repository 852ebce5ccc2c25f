# Each target installs what it needs.
PYTHON := .venv/bin/python
SCANPATH := target/release/scanpath

.PHONY: demo install test lint bench docs gpu-bundle packages test-packages

demo: packages
	cargo build --release --locked
	$(SCANPATH) synth demo/scan
	$(SCANPATH) run attention demo/scan --out demo
	$(SCANPATH) run caption demo/scan --out demo

install: packages
	cargo install --locked --path .

test: test-packages .venv/ready
	cargo build --locked
	target/debug/scanpath setup
	cargo test --locked
	$(PYTHON) -m pytest

lint: packages .venv/ready
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings
	cargo clippy --locked --no-default-features -- -D warnings
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy

bench: test-packages .venv/ready
	cargo build --release --locked --features bench --bins --examples
	$(PYTHON) benches/run.py

docs: packages
	cargo run --quiet -- ops > docs/operators.md

gpu-bundle: test-packages
	scripts/gpu-bundle

packages:
	@scripts/system-packages

test-packages:
	@scripts/system-packages test

.venv/ready: tests/requirements.txt | test-packages
	python3 -m venv .venv
	$(PYTHON) -m pip install --quiet -r tests/requirements.txt
	touch $@
