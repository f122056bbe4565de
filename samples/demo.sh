#!/usr/bin/env bash
# Builds syncprof, profiles a sample and shows the report. With no GPU it reports a recorded trace.
# Usage: samples/demo.sh [SAMPLE]     SAMPLE is a name like q4_hidden_wait, the default
set -euo pipefail
# shellcheck source=samples/setup.sh
source "$(dirname "$0")/setup.sh"

sample=${1:-q4_hidden_wait}
[[ $# -le 1 && -f $root/samples/$sample.cu ]] ||
    fail "choose one of: $(cd "$root/samples" && basename -s .cu q*.cu | xargs)"

report_recorded_trace() {
    say "$1, so this is samples/traces/$sample.csv, recorded earlier on a real GPU"
    cd "$root"
    exec "$build/syncprof" report "samples/traces/$sample.csv"
}

configure -DSYNCPROF_WERROR=OFF
build_all
nvidia-smi -L 2>/dev/null | grep GPU >/dev/null || report_recorded_trace "there is no GPU here"
grep -q '^NVCC:.*NOTFOUND' "$build/CMakeCache.txt" &&
    report_recorded_trace "there is no nvcc to build the sample"

cmake --build "$build" --target "$sample" >&2
say "syncprof run -o $sample.csv -- samples/$sample"
cd "$build"
./syncprof run --quiet -o "$sample.csv" -- "samples/$sample"
