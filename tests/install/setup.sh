# What the tests of the release packages need. To be sourced.
# shellcheck shell=bash source=packaging/toolchain.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../packaging/toolchain.sh"

get_release_test_tools() {
    local processor
    for processor in x86_64 aarch64; do
        get_toolchain "$processor"
        # The loader tests are Python programs, and this one runs on the oldest glibc.
        get_from_conda "$toolchains/$processor/python" "$processor" python=3.12
    done
    have qemu-aarch64 || have qemu-aarch64-static || get qemu-user-static qemu-user-static-aarch64
}
