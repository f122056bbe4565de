#!/usr/bin/env bash
# Gets what is missing, builds and runs every test. Arguments go to ctest: tests/run.sh -L preload
set -euo pipefail
# shellcheck source=tests/setup.sh
source "$(dirname "$0")/setup.sh"

build_with_tests
cd "$build"
ctest --output-on-failure --no-tests=error --parallel "$(nproc)" "$@"
