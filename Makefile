# `make test` installs the pinned Z3 into solvers/installed and runs every test with every feature.

Z3 := $(CURDIR)/solvers/installed
WITH_Z3 := Z3_NO_PKG_CONFIG=1 Z3_SYS_Z3_VERSION=5.5.0 Z3_LIBRARY_PATH_OVERRIDE="$(Z3)/lib" \
	LD_LIBRARY_PATH="$(Z3)/lib$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}"

.PHONY: test lint build z3 bench peers scale

test: z3
	$(WITH_Z3) SPECODELIC_REQUIRE_Z3=1 cargo test --locked --all-features

lint: z3
	cargo fmt --check
	$(WITH_Z3) cargo clippy --locked --all-features --all-targets -- --deny warnings

# A release build with Z3 in process. It finds the library in solvers/installed.
build: z3
	$(WITH_Z3) cargo rustc --locked --release --features z3 --bin specodelic -- -C link-arg=-Wl,-rpath,"$(Z3)/lib"

z3: solvers/installed/bin/z3

solvers/installed/bin/z3: solvers/z3-requirements.txt
	solvers/install-z3.sh

bench:
	cargo bench

scale: build
	benches/scale.py

peers: z3
	cargo build --release
	benches/peers.py
