#!/usr/bin/env bash
# Gets what is missing, builds and runs the benchmark. See tests/bench/run.sh --help.
set -euo pipefail
# shellcheck source=tests/setup.sh
source "$(dirname "$0")/../setup.sh"

# shellcheck disable=SC2119 # its arguments are options for CMake
build_with_tests
get_browser || say "could not get Chromium, so html_page cannot run"
export SYNCPROF_BUILD=$build PYTHONDONTWRITEBYTECODE=1
export PYTHONPATH=$root/tests:$root/tests/gpu${PYTHONPATH:+:$PYTHONPATH}
exec python3 "$root/tests/bench/bench.py" "$@"
