# What the tests and the benchmark need beyond the product. To be sourced.
# shellcheck shell=bash source=samples/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../samples/setup.sh"
# shellcheck source=tests/analysis/browser.sh
source "$root/tests/analysis/browser.sh"
# shellcheck source=tests/analysis/perfetto.sh
source "$root/tests/analysis/perfetto.sh"
# shellcheck source=tests/loader/setup.sh
source "$root/tests/loader/setup.sh"

# Many tests sleep for much of their time, so one more runs at once than there are cores.
# shellcheck disable=SC2034 # for the scripts that source this
ctest_options=(--output-on-failure --no-tests=error --parallel "$(($(nproc) + 1))")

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

# For the examples in docs/reference/ranks.md, and the Python package. Offline, their tests skip.
get_data_tools() {
    [[ -d $deps/python/duckdb && -d $deps/python/xdist ]] && return
    say "getting DuckDB, pandas and pytest"
    python3 -m pip install -q --no-warn-conflicts --disable-pip-version-check --only-binary=:all: \
        --upgrade --target "$deps/python" duckdb pandas pytest pytest-xdist
}

configure_with_tests() {
    have_python || use_unpacked_python || {
        get python3 python3
        use_unpacked_python || fail "the tests need Python 3.9 or later"
    }
    have_header cmocka.h || get libcmocka-dev libcmocka-devel

    configure -DSYNCPROF_TESTS=ON "-DSYNCPROF_WERROR=${SYNCPROF_WERROR:-OFF}" \
        "-DPython3_EXECUTABLE=$(python3 -c 'import sys; print(sys.executable)')" "$@"
}

build_with_tests() {
    configure_with_tests "$@"
    build_all
}
