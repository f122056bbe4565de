# What the web page's tests and linters need. To be sourced after samples/setup.sh.
# shellcheck shell=bash disable=SC2154

have_browser() {
    [[ -d $deps/browser/playwright ]] && { have chromium || [[ -x $prefix/lib/chromium/chromium ]]; }
}

# Chromium, and Playwright to drive it. Offline, the tests that use them skip.
get_browser() {
    if [[ ! -d $deps/browser/playwright ]]; then
        say "getting Playwright"
        python3 -m pip install -q --no-warn-conflicts --disable-pip-version-check \
            --only-binary=:all: --target "$deps/browser" playwright || return
    fi
    # In a subshell, since `get` exits when it fails.
    have_browser || (get chromium chromium && get fonts-dejavu-core dejavu-sans-fonts) || return
    have_browser
}

# Deno is one program that formats, lints and type-checks. analysis/html/web/deno.json has the rules.
# It is pinned, since a new one would judge unchanged code differently.
lint_web_page() (
    local version=2.9.8
    local deno=$deps/deno-$version/bin/deno
    if [[ ! -x $deno ]]; then
        say "getting Deno"
        python3 -m pip install -q --disable-pip-version-check --only-binary=:all: \
            --target "$deps/deno-$version" "deno==$version" || exit
    fi
    export DENO_NO_UPDATE_CHECK=1 DENO_DIR=$deps/deno-$version/cache
    cd "$root/analysis/html/web" && "$deno" fmt --check && "$deno" lint && "$deno" check -q ./*.js
)
