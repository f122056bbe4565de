#!/usr/bin/env bash
# For SYNCPROF_FETCH: unpacks the distribution's package in $SYNCPROF_DEPS/root, with no root.
# Usage: fetch.sh uthash|zlib     For zlib, $SYNCPROF_DEPS/libz then leads to the library.
set -euo pipefail
# shellcheck source=samples/setup.sh
source "$(dirname "$0")/../samples/setup.sh"

case ${1:-} in
uthash) get uthash-dev uthash-devel ;;
zlib)
    get zlib1g-dev zlib-devel
    ln -sf "$(unpacked_zlib)" "$deps/libz"
    ;;
*) fail "choose uthash or zlib" ;;
esac
