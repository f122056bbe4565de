#!/usr/bin/env bash
# Gets what is missing, builds and runs every test. Arguments go to ctest: tests/run.sh -L preload
set -euo pipefail
# shellcheck source=samples/setup.sh
source "$(dirname "$0")/../samples/setup.sh"

have_python() {
    python3 -c 'import ctypes, sys, unittest; sys.exit(sys.version_info < (3, 9))' 2>/dev/null
}

use_unpacked_python() {
    local folder
    export PATH=$prefix/bin:$PATH
    for folder in "$deps"/root/{usr/,}{lib/*-linux-gnu,lib64}; do
        [[ -d $folder ]] && export LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    done
    hash -r
    have_python
}

have_python || use_unpacked_python || {
    get python3 python3
    use_unpacked_python || fail "the tests need Python 3.9 or later"
}
have_header cmocka.h || get libcmocka-dev libcmocka-devel

configure_and_build -DSYNCPROF_TESTS=ON "-DSYNCPROF_WERROR=${SYNCPROF_WERROR:-OFF}" \
    "-DPython3_EXECUTABLE=$(python3 -c 'import sys; print(sys.executable)')"
cd "$build"
ctest --output-on-failure --no-tests=error --parallel "$(nproc)" "$@"
