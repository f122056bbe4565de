# What the tests of the loader and of the hook table need. To be sourced after samples/setup.sh.
# shellcheck shell=bash disable=SC2154

# get_headers_of_cuda RELEASE WHEEL
get_headers_of_cuda() {
    local folder=$deps/cuda-headers/$1
    [[ -d $folder/nvidia ]] && return
    say "getting the headers of CUDA $1"
    python3 -m pip install -q --no-deps --disable-pip-version-check --only-binary=:all: \
        --target "$folder" "$2==$1.*"
}

have_jemalloc() {
    compgen -G "/usr/lib*/libjemalloc.so.2" || compgen -G "/usr/lib/*/libjemalloc.so.2" ||
        compgen -G "$prefix/lib*/libjemalloc.so.2" || compgen -G "$prefix/lib/*/libjemalloc.so.2"
} >/dev/null

# Fails if anything is still missing. The tests that need it then skip.
get_loader_test_needs() {
    local known status=0
    known=$(sed -n 's/^#define KNOWN_CUDA_VERSION //p' "$root/format/known_version.h")
    get_headers_of_cuda 12.0 nvidia-cuda-runtime-cu12 || status=1
    get_headers_of_cuda 12.9 nvidia-cuda-runtime-cu12 || status=1
    get_headers_of_cuda "$((known / 1000)).$((known % 1000 / 10))" nvidia-cuda-runtime || status=1
    have_jemalloc || (get libjemalloc2 jemalloc) || status=1
    return "$status"
}
