#!/bin/sh
# Installs the pinned Z3 (program and library) into solvers/installed, from the wheel that Z3's makers publish.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python3 -m pip install --quiet --no-deps --only-binary :all: --require-hashes \
    --requirement "$here/z3-requirements.txt" --target "$scratch"
mkdir -p "$here/installed/bin" "$here/installed/lib"
cp "$scratch"/z3/lib/libz3.* "$here/installed/lib/"
install -m 755 "$scratch/bin/z3" "$here/installed/bin/z3"
"$here/installed/bin/z3" --version
