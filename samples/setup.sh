# shellcheck shell=bash
# Sourced by samples/demo.sh, tests/setup.sh and packaging/: gets what a build needs, and builds.
# Nothing is installed on the system, so none of it needs root: packages are unpacked in .deps/.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${SYNCPROF_BUILD:-$root/build}
deps=${SYNCPROF_DEPS:-$root/.deps}
prefix=$deps/root/usr
export PATH=$PATH:$prefix/bin

say() {
    echo "== $*" >&2
}

fail() {
    echo "${0##*/}: $*" >&2
    exit 2
}

have() {
    command -v "$1" >/dev/null
}

# With package lists of our own, since the system's may be missing and only root can renew them.
unpack_debian_package() {
    local apt=(apt-get -qq -o "Dir::State::Lists=$deps/lists" -o "Dir::Cache=$deps/cache"
        -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)") package
    mkdir -p "$deps/cache/archives/partial"
    if [[ ! -e $deps/lists/updated ]]; then
        mkdir -p "$deps/lists/partial"
        # One unreachable source fails the update, though the others may have the package.
        "${apt[@]}" update 2>"$deps/update.log" && touch "$deps/lists/updated"
    fi
    "${apt[@]}" install --download-only --reinstall --no-install-recommends -y "$1" >/dev/null ||
        return
    for package in "$deps"/cache/archives/*.deb; do
        dpkg -x "$package" "$deps/root" && rm "$package" || return
    done
}

unpack_rpm_package() {
    local package
    mkdir -p "$deps/rpms"
    dnf -q download --resolve --arch "$(uname -m),noarch" --destdir "$deps/rpms" "$1" || return
    for package in "$deps"/rpms/*.rpm; do
        rpm2cpio "$package" | (cd "$deps/root" && cpio -idu --quiet) && rm "$package" || return
    done
}

# get DEBIAN_NAME RPM_NAME
get() {
    say "getting $1"
    mkdir -p "$deps/root"
    if have apt-get; then
        unpack_debian_package "$1"
    else
        have dnf && unpack_rpm_package "$2"
    fi || fail "could not get $1 ($2 on RPM systems); install it and run this again"
}

have_header() {
    echo "#include <$1>" | "${CC:-cc}" -I "$prefix/include" -E -x c - >/dev/null 2>&1
}

have_cuda_headers() {
    local folder
    have nvcc || have_header cuda.h && return
    for folder in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda /opt/cuda; do
        [[ -f $folder/include/cuda.h ]] && return
    done
    return 1
}

# NVIDIA publishes the headers on PyPI, in a few megabytes.
get_cuda_headers() {
    export CUDA_HOME=$deps/cuda/nvidia/cu13
    [[ -f $CUDA_HOME/include/cuda.h ]] && return
    say "getting the CUDA headers"
    python3 -m pip install -q --no-deps --target "$deps/cuda" 'nvidia-cuda-runtime==13.0.*' ||
        fail "could not get the CUDA headers; install the CUDA toolkit, or set CUDA_HOME"
}

# The package's libz.so is a link to the system's library, which leads nowhere once unpacked here.
unpacked_zlib() {
    local library
    [[ -f $prefix/include/zlib.h ]] || return 1
    for library in "$prefix"/lib/*-linux-gnu/libz.a /usr/lib64/libz.so.1; do
        [[ -f $library ]] && echo "$library" && return
    done
    return 1
}

# configure CMAKE_OPTIONS...
configure() {
    have "${CC:-cc}" || fail "there is no C compiler; install gcc"
    have cmake || fail "there is no cmake; install CMake 3.18 or later"
    have_header uthash.h || get uthash-dev uthash-devel
    have_header zlib.h || get zlib1g-dev zlib-devel
    local zlib
    zlib=$(unpacked_zlib) && set -- "-DZLIB_LIBRARY=$zlib" "$@"
    have_cuda_headers || get_cuda_headers
    cmake -S "$root" -B "$build" "-DCMAKE_PREFIX_PATH=$prefix" --log-level=WARNING \
        -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF "$@" >/dev/null
}

build_all() {
    say "building in $build"
    cmake --build "$build" --parallel "$(nproc)" >&2
}
