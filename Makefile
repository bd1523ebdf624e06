MNC := $(CURDIR)/target/release/mnc
LINTERS := target/linters/bin
PEERS := bench/.venv/bin

.PHONY: build demo test test-maned lint bench setup setup-test

build: setup
	cargo build --release --locked --package mnc

# Works in a copy of the example, so that the checkout stays clean.
demo: build
	rm -rf target/demo && cp -r examples/digits target/demo
	cd target/demo && "$(MNC)" build digits.mnd -o digits --verify --deny-wrap \
	    --freeze w1,b1,w2,b2 --shape 'x=?x64' --range x=0..16
	cd target/demo && ./digits --in x=@test_images.csv | cut -c -100
	cd target/demo && "$(MNC)" run score.mnd

test: lint
	cargo test --locked --workspace

# Optional, since it installs Maned's closed engine.
test-maned: build $(PEERS)/installed
	$(PEERS)/python tests/oracles/maned_client.py "$(MNC)"

lint: setup-test $(LINTERS)/installed
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
	$(LINTERS)/ruff check
	$(LINTERS)/ruff format --check
	$(LINTERS)/mypy --strict bench examples

# BENCH passes flags on, as in `make bench BENCH="--section peers --only matmul_1024"`.
bench: build $(PEERS)/installed
	$(PEERS)/python -m bench --mnc "$(MNC)" $(BENCH)

setup:
	scripts/setup

setup-test:
	scripts/setup test

$(LINTERS)/installed: scripts/linters.txt
$(PEERS)/installed: bench/requirements.txt
%/bin/installed: | setup-test
	python3 -m venv $*
	$*/bin/pip install --quiet --requirement $^
	touch $@
