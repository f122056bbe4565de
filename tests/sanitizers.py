"""Which sanitizers a build has, and what programs need in order to load its libraries."""

import functools
import re
import subprocess

SYMBOLS = {"address": b"__asan_init", "thread": b"__tsan_read", "undefined": b"__ubsan_handle"}


def sanitizers_in(*files):
    code = b"".join(file.read_bytes() for file in files if file.exists())
    return {name for name, symbol in SYMBOLS.items() if symbol in code}


@functools.cache
def runtime_of(library):
    listing = subprocess.run(["ldd", library], capture_output=True, text=True, check=True).stdout
    return " ".join(re.findall(r"=> (\S+/lib[at]san\.so\S*)", listing))


def with_runtime(env, library, finds_leaks):
    """A program that was built without the sanitizer, such as Python, needs it ahead of libc. It
    goes last, as in a program linked to it, so that the preload still sees who calls."""
    options = f"verify_asan_link_order=0:detect_leaks={int(finds_leaks)}"
    return env | {
        "LD_PRELOAD": f"{env.get('LD_PRELOAD', '')} {runtime_of(library)}",
        "ASAN_OPTIONS": f"{env.get('ASAN_OPTIONS', '')}:{options}",
    }
