#!/usr/bin/env bash
# Runs the formatters, linters and type checkers. It builds nothing.
#     tests/lint.sh [--deep]
set -euo pipefail
# shellcheck source=tests/setup.sh
source "$(dirname "$0")/setup.sh"
cd "$root"

# The paths that clang-tidy's analyzer follows through a loop never run out, so its time is in
# proportion to this limit on each function. --deep is its own default, and takes five minutes.
case ${1:-} in
"") analyzer_nodes=25000 ;;
--deep) analyzer_nodes=225000 ;;
*) fail "usage: tests/lint.sh [--deep]" ;;
esac

# Versions are pinned where a new one would judge unchanged code differently.
if ! { have clang-format-14 && have clang-tidy-14 && have shellcheck; }; then
    apt-get -qq update
    apt-get -qq install -y clang-format-14 clang-tidy-14 shellcheck
fi
tools=$deps/linters
if [[ ! -x $tools/bin/ruff ]]; then
    say "getting ruff and mypy"
    python3 -m venv "$tools"
    "$tools/bin/pip" install -q --no-compile --disable-pip-version-check mypy==2.5.0 ruff==0.17.8 pytest
fi

say "clang-format"
git ls-files -z '*.c' '*.h' '*.cu' '*.cuh' | xargs -0 clang-format-14 --dry-run --Werror

say "shellcheck"
git ls-files -z '*.sh' '*.bash' .ci/run | xargs -0 shellcheck --external-sources

say "deno"
lint_web_page

say "ruff and mypy"
"$tools/bin/ruff" check .
"$tools/bin/ruff" format --check .
git ls-files -z '*.py' ':!tests' | xargs -0 "$tools/bin/mypy" --strict --ignore-missing-imports

say "clang-tidy"
# shellcheck disable=SC2119 # its arguments are options for CMake
configure_with_tests
cmake --build "$build" --target web_page
# It refuses the tuning flags that only gcc has.
mkdir -p "$build/tidy"
sed -E 's/ -(mstringop-strategy=[a-z_]+|fno-fat-lto-objects)//g' "$build/compile_commands.json" \
    >"$build/tidy/compile_commands.json"
sed -n 's/^ *"file": "\(.*\.c\)",\?$/\1/p' "$build/compile_commands.json" | sort -u |
    xargs -d '\n' -n 4 -P "$(nproc)" clang-tidy-14 -p "$build/tidy" --quiet \
        --extra-arg={-Xclang,-analyzer-config,-Xclang,"max-nodes=$analyzer_nodes"} 2>&1 |
    sed '/^[0-9]* warnings\? generated\.$/d'
