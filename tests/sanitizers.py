"""Which sanitizers a build has, and what programs need in order to load its libraries."""

import functools
import os
import re
import subprocess

SYMBOLS = {"address": b"__asan_init", "thread": b"__tsan_read", "undefined": b"__ubsan_handle"}


def sanitizers_in(*files):
    """The symbols that a file imports are near its start."""
    code = b""
    for path in filter(os.path.exists, files):
        with open(path, "rb") as file:
            code += file.read(1 << 18)
    return {name for name, symbol in SYMBOLS.items() if symbol in code}


@functools.cache
def runtime_of(library):
    listing = subprocess.run(["ldd", library], capture_output=True, text=True, check=True).stdout
    return " ".join(re.findall(r"=> (\S+/lib[at]san\.so\S*)", listing))


def with_runtime(env, library, finds_leaks):
    """A program that was built without the sanitizer, such as Python, needs it ahead of libc. It
    goes last, as in a program linked to it, so that the preload still sees who calls."""
    extra = {"ASAN_OPTIONS": f"verify_asan_link_order=0:detect_leaks={int(finds_leaks)}"}
    # A test's own options must not take the place of those that say where reports go.
    options = {
        key: ":".join(filter(None, (each.get(key) for each in (os.environ, extra, env))))
        for key in ("ASAN_OPTIONS", "TSAN_OPTIONS")
    }
    return env | options | {"LD_PRELOAD": f"{env.get('LD_PRELOAD', '')} {runtime_of(library)}"}
