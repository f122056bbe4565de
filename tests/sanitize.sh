#!/usr/bin/env bash
# Runs the tests that need no GPU on builds with sanitizers, and fails on any report by any process.
#     tests/sanitize.sh [address|thread [CTEST_ARGUMENTS...]]
# `address` includes UBSan. Each has a folder of its own inside the build folder.
set -euo pipefail
# shellcheck source=tests/setup.sh
source "$(dirname "$0")/setup.sh"

builds=$build

# Nothing that nvcc compiles runs here, so only its headers are wanted.
if have nvcc; then
    CUDA_HOME=${CUDA_HOME:-$(dirname "$(realpath "$(command -v nvcc)")")/..}
    export CUDA_HOME
fi

# Older runtimes cannot cope with the address randomization of newer kernels.
launcher=(setarch "$(uname -m)" -R)
"${launcher[@]}" true 2>/dev/null || launcher=(env)

# Reports go to files, so that none is lost with a child's stderr or exit status. Beside ASan, UBSan
# puts only its summary there. Tests send SIGSEGV on purpose, and ask for more memory than there is.
send_reports_to() {
    local options="log_path='$1/report':handle_segv=0:allocator_may_return_null=1"
    rm -rf "$1"
    mkdir -p "$1"
    export ASAN_OPTIONS=$options
    export UBSAN_OPTIONS=$options:print_summary=1:print_stacktrace=1
    export TSAN_OPTIONS=$options:atexit_sleep_ms=0:die_after_fork=0
}

# must_find FAULT PATTERN: a clean run means something only if a fault would have been reported.
must_find() {
    send_reports_to "$build/reports"
    SYNCPROF_BUILD=$build PYTHONPATH=$root/tests "${launcher[@]}" \
        python3 -B "$root/tests/stress/plant_fault.py" "$1"
    grep -rqE "$2" "$build/reports" || fail "a planted fault in the preload went unseen: $1"
    say "a planted fault in the preload was found: $1"
}

# run_tests LABELS CTEST_ARGUMENTS...
run_tests() {
    local status=0
    send_reports_to "$build/reports"
    (cd "$build" && "${launcher[@]}" ctest "${ctest_options[@]}" -L "^($1)\$" "${@:2}") || status=1
    say "skipped for the sanitizer's sake:"
    sed -n "s/^\(test_[^ ]*\) .* skipped .sanitizer: \(.*\).$/  \1: \2/p" \
        "$build/Testing/Temporary/LastTest.log" >&2
    # ASan's remarks on fibers, and on the threads that a forked child lacks, are no reports.
    if grep -rhv -e 'fully support makecontext' -e 'Running thread [0-9]* was not suspended' \
        "$build/reports" >&2; then
        say "the sanitizer made the reports above, which are in $build/reports"
        status=1
    fi
    return $status
}

# build_with SANITIZERS: with little optimization, which would take longer than it saves.
# Warnings are for the plain build to judge: with TSan, gcc gives one for every fence.
build_with() {
    build=$builds/sanitize-${1%%,*}
    build_with_tests -DNVCC=OFF -DSYNCPROF_LTO=OFF -DSYNCPROF_WERROR=OFF \
        "-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O1 -g1" \
        "-DCMAKE_C_FLAGS=-fsanitize=$1 -fno-sanitize-recover=all -fno-omit-frame-pointer"
}

address() {
    build_with address,undefined
    must_find address 'SUMMARY: AddressSanitizer: heap-buffer-overflow .*preload/'
    must_find undefined 'SUMMARY: UndefinedBehaviorSanitizer: .*preload/'
    run_tests 'analysis|preload|sites|released|stress' "$@"
}

thread() {
    build_with thread
    must_find thread 'SUMMARY: ThreadSanitizer: data race .*preload/'
    run_tests 'preload|sites|stress|threads' "$@"
}

case ${1:-} in
address | thread) "$@" ;;
"")
    address "$@"
    thread "$@"
    ;;
*) fail "usage: tests/sanitize.sh [address|thread [CTEST_ARGUMENTS...]]" ;;
esac
