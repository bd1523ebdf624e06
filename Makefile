MNC := $(CURDIR)/target/release/mnc
LINTERS := target/linters/bin
PEERS := bench/.venv/bin
ORACLES := target/oracles/bin
COCOTB := target/cocotb/bin
PYTHON := target/python/bin
PACKAGERS := target/packagers/bin
DIFFERENTIAL := cargo test --locked --workspace --test differential -- --nocapture

.PHONY: build demo bitstream dist wheel vscode docs bench lint setup setup-dist setup-test fuzz fuzz-programs fuzz-parsers
.PHONY: test test-python test-axi test-cases test-glibc test-install test-maned test-models test-oracles

build: setup
	cargo build --release --locked --package mnc --bin mnc

# Works in a copy of the example, so that the checkout stays clean.
demo: build
	rm -rf target/demo && cp -r examples/digits target/demo
	cd target/demo && "$(MNC)" build digits.mnd -o digits --verify --deny-wrap \
	    --freeze w1,b1,w2,b2 --shape 'x=?x64' --range x=0..16
	cd target/demo && ./digits --in x=@test_images.csv | cut -c -100
	cd target/demo && "$(MNC)" run score.mnd

# The same classifier as a circuit, verified in simulation and then routed for an iCE40 HX8K.
bitstream: build setup-test
	cd examples/digits && "$(MNC)" build digits.mnd --emit hw -o "$(CURDIR)/target/digits" --verify \
	    --freeze w1,b1,w2,b2 --shape x=1x64 --range x=0..16
	$(MAKE) -C target/digits pnr

dist: wheel
	scripts/dist "$(MNC)" target/dist

test: lint
	cargo test --locked --workspace
	$(MAKE) test-python

wheel: build $(PACKAGERS)/installed
	PATH="$(CURDIR)/$(PACKAGERS):$$PATH" scripts/wheel "$(MNC)" target/wheel

# Tests a wheel as installed. The first line builds its compiler as `cargo test` does.
test-python: setup-test $(PYTHON)/installed
	cargo test --locked --workspace --test command --no-run
	MNC_WHEEL_COMPILER="$(CURDIR)/target/debug/mnc" \
	    $(PYTHON)/pip install --quiet --no-deps --no-build-isolation --force-reinstall ./bindings/python
	printf '%s\n' tests/models tests/reference bindings/python | \
	    MNC="$(CURDIR)/target/debug/mnc" xargs -n 1 -P 2 $(PYTHON)/pytest -q -p no:cacheprovider

# Optional, since it is slow: every case on every target.
test-cases: setup-test
	MNC_TEST_EVERY_CASE=1 cargo test --locked --workspace --test command --test differential -- conformance the_op_cases

# More than six hours of one core.
fuzz: fuzz-programs fuzz-parsers

# Each count is for one test. Workers have two encodings, and circuits four tests.
fuzz-programs: setup-test
	MNC_TEST_PROGRAMS=20000 $(DIFFERENTIAL) native::
	MNC_TEST_PROGRAMS=5000 $(DIFFERENTIAL) ranges:: expansion:: formatting::
	MNC_TEST_PROGRAMS=2500 $(DIFFERENTIAL) workers::
	MNC_TEST_PROGRAMS=1000 $(DIFFERENTIAL) freestanding::generated
	MNC_TEST_PROGRAMS=250 $(DIFFERENTIAL) circuits::

fuzz-parsers: setup
	tests/fuzz/run

docs: setup
	MNC_TEST_UPDATE_DOCS=1 $(DIFFERENTIAL) targets:: standard:: codes::

# Optional, since it installs Maned's closed engine.
test-maned: build $(PEERS)/installed
	$(PEERS)/python tests/oracles/maned_client.py "$(MNC)"

# Optional: the circuits' ports under an outside driver.
test-axi: build setup-test $(COCOTB)/installed
	MNC="$(MNC)" $(COCOTB)/pytest -q -p no:cacheprovider tests/axi

# Downloads two files from Hugging Face, of 96 MB together.
test-oracles: build $(ORACLES)/installed
	MNC="$(MNC)" $(ORACLES)/pytest -s -p no:cacheprovider tests/oracles

# Downloads 2.3 GB of models from Hugging Face. TINY is a folder with those of MLPerf Tiny.
test-models: build setup-test $(PYTHON)/installed
	$(PYTHON)/pip install --quiet --requirement tests/published/requirements.txt
	MNC="$(MNC)" MNC_TINY_MODELS="$(abspath $(TINY))" $(PYTHON)/pytest -s -p no:cacheprovider tests/published

# Optional, since it builds mnc twice.
test-install: dist
	PATH="$(CURDIR)/$(PACKAGERS):$$PATH" tests/install/wheel target/wheel/*.whl
	tests/install/run target/dist

# Optional. ROOT is a folder with the files of glibc 2.28, such as a copy of Debian 10.
test-glibc: build
	tests/install/glibc "$(MNC)" "$(ROOT)"

# Needs Node.js 20 and npm.
vscode:
	mkdir -p target
	cd tools/vscode && npm ci --silent && npm test && npm run package -- --out "$(CURDIR)/target/maned.vsix"

lint: setup-test $(LINTERS)/installed
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
	$(LINTERS)/ruff check
	$(LINTERS)/ruff format --check
	$(LINTERS)/mypy --strict bench examples scripts bindings/python/src bindings/python/hatch_build.py

# BENCH passes flags on, as in `make bench BENCH="--section peers --only matmul_1024"`.
# TINY is as for test-models. Other models are downloaded, and kept with their builds in target/bench.
bench: build setup-test $(PEERS)/installed
	$(PEERS)/python -m bench --mnc "$(MNC)" $(if $(TINY),--tiny "$(TINY)") $(BENCH)

setup:
	scripts/setup

setup-dist:
	scripts/setup dist

setup-test:
	scripts/setup test

$(PYTHON)/installed: bindings/python/requirements.txt
$(LINTERS)/installed: scripts/linters.txt
$(PEERS)/installed: bench/requirements.txt
$(COCOTB)/installed: tests/axi/requirements.txt
$(ORACLES)/installed: tests/oracles/requirements.txt
$(PACKAGERS)/installed: scripts/packagers.txt
%/bin/installed: | setup-dist
	python3 -m venv $*
	$*/bin/pip install --quiet --no-compile --requirement $^
	touch $@
