#!/usr/bin/env bash
# Installs the release wheel and tarball outside the checkout, with no network, and profiles a
# PyTorch sample with each on a real GPU.
# Usage: tests/install/check_on_gpu.sh [FOLDER]     FOLDER is release.sh's, by default dist/
set -euo pipefail
# shellcheck source=samples/setup.sh
source "$(dirname "$0")/../../samples/setup.sh"

packages=$(realpath "${1:-$root/dist}")
wheel=("$packages"/syncprof-*-manylinux_*_"$(uname -m)".whl)
tarball=("$packages"/syncprof-*-linux-"$(uname -m)".tar.gz)
[[ -f ${wheel[*]} && -f ${tarball[*]} ]] ||
    fail "$packages must have one wheel and one tarball for this machine; run packaging/release.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$root/samples/pytorch/q4_hidden_wait.py" .

# check_trace SYNCPROF TRACE
check_trace() {
    "$1" report "$2" --format json | python3 -c '
import json, sys
found = [f["message"] for f in json.load(sys.stdin)["findings"] if f["kind"] == "hidden_sync"]
sys.exit(not any("q4_hidden_wait.py:" in message for message in found))' ||
        fail "$2 does not show the hidden wait at its line"
    grep '^[0-9]*,meta,,calibration,' "$2" || true
}

# check_prefix PREFIX
check_prefix() {
    say "$1: syncprof run"
    "$1/bin/syncprof" run -q -o "$1.csv" -- python3 q4_hidden_wait.py
    check_trace "$1/bin/syncprof" "$1.csv"
    say "$1: LD_PRELOAD"
    SYNCPROF_OUTPUT=$1.bare.csv LD_PRELOAD=$PWD/$1/lib/libsyncprof.so python3 q4_hidden_wait.py
    check_trace "$1/bin/syncprof" "$1.bare.csv"
}

# With the pip that is here, since Ubuntu ships the one for virtualenvs apart.
python3 -m venv --without-pip venv
if ! python3 -m pip --version >/dev/null; then
    venv/bin/python -m ensurepip >/dev/null
    venv/bin/python -m pip install -q --no-index "${wheel[0]}"
else
    python3 -m pip --python venv/bin/python install -q --no-index "${wheel[0]}"
fi
check_prefix venv

mkdir tarball
tar xf "${tarball[0]}" -C tarball --strip-components=1
check_prefix tarball
say "both packages found the hidden wait"
