#!/usr/bin/env bash
# Gets what is missing, builds, and runs every test but those of tests/release.sh.
#     tests/run.sh [--quick] [CTEST_ARGUMENT...]
# --quick runs the analysis, preload, sites, python and released tests, less any that need a tool.
set -euo pipefail
# shellcheck source=tests/setup.sh
source "$(dirname "$0")/setup.sh"

# shellcheck disable=SC2119 # its arguments are options for CMake
build_with_tests
if [[ ${1:-} == --quick ]]; then
    export SYNCPROF_TEST_QUICK=1
    set -- -L '^(analysis|preload|sites|python|released)$' "${@:2}"
else
    get_data_tools || say "could not get them, so the examples that use them are not tested"
    get_browser || say "could not get Chromium, so the web page is not opened"
    get_perfetto || say "could not get it, so Perfetto does not check the timelines"
    get_loader_test_needs || say "jemalloc or the headers of other CUDA releases are missing; their tests skip"
fi
cd "$build"
ctest "${ctest_options[@]}" "$@"
