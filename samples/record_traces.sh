#!/usr/bin/env bash
# Records what samples/ keeps: traces/, of Q1 to Q5 in each form and of idle time; runs/, for
# diffs; or guide/, for the manual. Needs a GPU.
set -euo pipefail

fail() {
    echo "record_traces.sh: $*" >&2
    exit 2
}

[[ $# -eq 2 || ($# -eq 3 && $3 =~ ^--(runs|guide)$) ]] ||
    fail "usage: samples/record_traces.sh BUILD_DIR OUT_DIR [--runs|--guide]"
[[ -f $1/libsyncprof.so ]] || fail "$1 has no libsyncprof.so; run: cmake --build $1"
sources=$(dirname "$(realpath "$0")")
build=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")

# The traces are published, so they must not name this machine: the host's name, in the last cell of
# its row, is replaced, and paths lose the checkout's, the build's and Python's folders.
anonymize() {
    sed -i -E '/^[0-9]*,meta,,host,/ s/[^,]*$/example/' "$1"
    python3 - "$1" "$build/" "${sources%samples}" <<'END'
import pathlib, sys, urllib.parse
trace = pathlib.Path(sys.argv[1])
text = trace.read_text()
for folder in *sys.argv[2:], f"{sys.prefix}/":
    for form in folder, urllib.parse.quote(folder), urllib.parse.quote(folder, safe=""):
        text = text.replace(form, "")
trace.write_text(text)
END
    grep -q ',host,.*,example$' "$1" || fail "$1 has no host row to replace"
}

# record NAME FOLDER COMMAND...     The command is relative to FOLDER. Flags of `run` may lead it.
record() {
    local trace=$out/$1.csv folder=$2
    shift 2
    echo "== $*" >&2
    rm -f "$trace"
    (cd "$folder" && "$build/syncprof" run --quiet -o "$trace" "$@" >/dev/null)
    [[ -s $trace ]] || fail "$* left no trace"
    anonymize "$trace"
}

# record_runs NAME COUNT FOLDER COMMAND...
record_runs() {
    local runs=$out/$1 count=$2 folder=$3 trace
    shift 3
    echo "== $*" >&2
    rm -f "$runs"/*.csv.gz
    (cd "$folder" && "$build/syncprof" run --quiet --repeat "$count" -o "$runs" -- "$@" >/dev/null)
    for trace in "$runs"/*.csv; do
        anonymize "$trace"
        gzip -9 --no-name "$trace"
    done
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

if [[ ${3:-} == --guide ]]; then
    cd "$sources/pytorch"
    record train . python3 train.py
    record train_workers . python3 train.py --workers 8
    record serve . python3 serve.py
    record serve_graph . --timing cupti python3 serve.py --graph
    record long_job . --every 2s --duration 300ms python3 train.py --workers 8 --steps 900 \
        --slow-after 700
    gzip -9 --force --no-name "$out"/*.csv
    exit
fi

if [[ $# -eq 3 ]]; then
    record_runs before 5 "$build/samples" ./regressions heavy same
    for change in same slower wait launches; do
        record_runs "$change" 5 "$build/samples" ./regressions heavy "$change"
    done
    record_runs torchrun 1 "$sources/pytorch" torchrun --standalone --nproc-per-node 2 \
        straggler.py --slow 1
    exit
fi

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
record pytorch_idle "$sources/../tests/gpu/workloads" python3 idlers.py io
