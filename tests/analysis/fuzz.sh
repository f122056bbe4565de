#!/usr/bin/env bash
# Fuzzes `report` under ASan and UBSan: tests/analysis/fuzz.sh FOLDER [SECONDS]
# The build, the corpus and any failing input stay in FOLDER. Needs clang and its runtime libraries.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
folder=${1:?usage: fuzz.sh FOLDER [SECONDS]}

cmake -S "$root" -B "$folder" -DSYNCPROF_TESTS=ON "-DCMAKE_C_COMPILER=${CC:-clang}" \
    "-DCMAKE_PREFIX_PATH=$root/.deps/root/usr" --log-level=WARNING \
    "-DCMAKE_C_FLAGS=-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
cmake --build "$folder" --target fuzz_report
mkdir -p "$folder/corpus"
PYTHONPATH=$root/tests python3 -B "$root/tests/analysis/resaving.py" "$folder/corpus"
"$folder/tests/analysis/fuzz_report" "$folder/corpus" "-max_total_time=${2:-600}" -max_len=8192 \
    -timeout=10 -close_fd_mask=2 -print_final_stats=1 "-artifact_prefix=$folder/"
