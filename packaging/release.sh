#!/usr/bin/env bash
# Builds the tarball, the .deb and the wheel, which run on glibc 2.28 and later.
# Usage: packaging/release.sh [PROCESSOR [FOLDER]]     By default this machine's, into dist/
set -euo pipefail
# shellcheck source=packaging/toolchain.sh
source "$(dirname "$0")/toolchain.sh"

[[ $# -le 2 ]] || fail "usage: packaging/release.sh [x86_64|aarch64 [FOLDER]]"
processor=${1:-$(uname -m)}
packages=$(realpath -m "${2:-$root/dist}")
work=$(realpath -m "$build/release/$processor")
have cmake || fail "there is no cmake; install CMake 3.18 or later"
get_toolchain "$processor"
# Flags meant for this machine, such as -march=native, must not reach other people's.
unset CFLAGS CPPFLAGS LDFLAGS CMAKE_ARGS CPATH C_INCLUDE_PATH LIBRARY_PATH LD_RUN_PATH
umask 022

say "building the wheel in $work"
SKBUILD_BUILD_DIR=$work \
    SKBUILD_CMAKE_TOOLCHAIN_FILE=$toolchains/$processor/toolchain.cmake \
    SKBUILD_WHEEL_TAGS=py3-none-manylinux_${oldest_glibc/./_}_$processor \
    python3 -m pip wheel -q --disable-pip-version-check --no-deps -w "$packages" "$root"
[[ -f $work/preload/spin_kernel.fatbin ]] ||
    say "there is no nvcc, so these packages leave the calibration kernel for the driver to compile"

say "packing the same programs as a tarball and a .deb"
cmake -S "$root" -B "$work" -USKBUILD -DCMAKE_INSTALL_LIBDIR=lib \
    "-DCPACK_DEBIAN_PACKAGE_DEPENDS=libc6 (>= $oldest_glibc)" >/dev/null
rm -rf "$work/packages"
cpack --config "$work/CPackConfig.cmake" -B "$work/packages" >/dev/null
cp "$work"/packages/syncprof* "$packages"
say "the packages are in $packages"
