#!/usr/bin/env bash
# Installs releases of PyTorch, one at a time, and runs tests/sites/test_torch.py on each.
#     tests/torch_releases.sh RELEASE[:PYTHON]...      such as 2.7.1 or 2.11.0:python3.12
# It needs a build with the tests, as tests/run.sh leaves it, and 6 GB of disk, but no GPU.
set -euo pipefail
# shellcheck source=tests/setup.sh
source "$(dirname "$0")/setup.sh"

(($#)) || fail "usage: tests/torch_releases.sh RELEASE[:PYTHON]..."
[[ -d $build/tests/fake ]] || fail "$build has no tests; run tests/run.sh first"
environment=$build/torch-release
trap 'rm -rf "$environment"' EXIT

# install RELEASE PYTHON
install() {
    "$2" -m venv --clear "$environment" || return
    if have uv; then
        uv pip install -q --python "$environment" "torch==$1" numpy
    else
        "$environment/bin/pip" install -q --no-compile --disable-pip-version-check "torch==$1" numpy
    fi
}

status=0
for each; do
    release=${each%%:*} python=python3
    [[ $each == *:* ]] && python=${each#*:}
    outcome=passed
    install "$release" "$python" &&
        SYNCPROF_TEST_TORCH_PYTHONS=$environment/bin/python SYNCPROF_BUILD=$build \
            PYTHONPATH=$root/tests python3 -B "$root/tests/sites/test_torch.py" ||
        outcome=FAILED status=1
    say "PyTorch $release on $("$python" -V): $outcome"
done
exit $status
