#!/usr/bin/env bash
# Builds the release packages and tests them on glibc 2.28, and on aarch64 under qemu. Run it when
# packaging changes, and before a release. Arguments go to ctest.
set -euo pipefail
# shellcheck source=packaging/toolchain.sh
source "$(dirname "$0")/../packaging/toolchain.sh"

for processor in x86_64 aarch64; do
    get_toolchain "$processor"
    # The loader tests are Python programs, and this one runs on the oldest glibc.
    get_from_conda "$toolchains/$processor/python" "$processor" python=3.12
done
have qemu-aarch64 || have qemu-aarch64-static || get qemu-user-static qemu-user-static-aarch64
exec "$root/tests/run.sh" -C release -L '^release$' "$@"
