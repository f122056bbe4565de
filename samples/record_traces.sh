#!/usr/bin/env bash
# Records a trace of every sample, plain and --fixed, CUDA and PyTorch. Needs a GPU.
set -euo pipefail

fail() {
    echo "record_traces.sh: $*" >&2
    exit 2
}

[[ $# -eq 2 ]] || fail "usage: samples/record_traces.sh BUILD_DIR OUT_DIR"
[[ -f $1/libsyncprof.so ]] || fail "$1 has no libsyncprof.so; run: cmake --build $1"
sources=$(dirname "$(realpath "$0")")
build=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")

# record NAME FOLDER COMMAND...
# The traces are published, so they must not name this machine: the command is relative to FOLDER,
# the host's name, in the last cell of its row, is replaced, and paths lose the checkout's and the
# build's folders.
record() {
    local trace=$out/$1.csv folder=$2
    shift 2
    echo "== $*" >&2
    rm -f "$trace"
    (cd "$folder" && "$build/syncprof" run --quiet -o "$trace" -- "$@" >/dev/null)
    [[ -s $trace ]] || fail "$* left no trace"
    sed -i -E '/^[0-9]*,meta,,host,/ s/[^,]*$/example/' "$trace"
    python3 - "$trace" "$build/" "${sources%samples}" <<'END'
import pathlib, sys, urllib.parse
trace = pathlib.Path(sys.argv[1])
text = trace.read_text()
for folder in sys.argv[2:]:
    for form in folder, urllib.parse.quote(folder), urllib.parse.quote(folder, safe=""):
        text = text.replace(form, "")
trace.write_text(text)
END
    grep -q ',host,.*,example$' "$trace" || fail "$trace has no host row to replace"
}

# record_forms SOURCE NAME FOLDER COMMAND...
record_forms() {
    local source=$1 name=$2
    shift 2
    record "$name" "$@"
    if grep -q -e '"--fixed"' "$source"; then
        record "${name}_fixed" "$@" --fixed
    fi
}

for source in "$sources"/q*.cu; do
    sample=$(basename "$source" .cu)
    [[ -x $build/samples/$sample ]] ||
        fail "$sample is not built; run: cmake --build $1 --target samples"
    record_forms "$source" "$sample" "$build/samples" "./$sample"
done

python3 -c 'import torch' || fail "python3 has no PyTorch; only the CUDA samples were recorded"
for source in "$sources"/pytorch/q*.py; do
    sample=$(basename "$source" .py)
    record_forms "$source" "pytorch_$sample" "$sources/pytorch" python3 "$sample.py"
done
