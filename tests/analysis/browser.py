"""Starts the Chromium that browser.sh gets, for the tests, the benchmark and the picture."""

import contextlib
import importlib.util
import os
import shutil
import sys
import tempfile
from pathlib import Path

from harness import ROOT

UNPACKED = ROOT / ".deps" / "root"
UNPACKED_CHROMIUM = UNPACKED / "usr" / "lib" / "chromium" / "chromium"
# Resolves once what has been asked for is on the screen.
NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"

sys.path.append(str(ROOT / ".deps" / "browser"))


def why_no_browser():
    if not (shutil.which("chromium") or UNPACKED_CHROMIUM.exists()):
        return "Chromium"
    return None if importlib.util.find_spec("playwright") else "Playwright"


def unpacked_options(scratch):
    """An unpacked Chromium must be told where its libraries and fonts are."""
    fonts = scratch / "fonts.conf"
    folders = "".join(f"<dir>{root}/usr/share/fonts</dir>" for root in (UNPACKED, ""))
    fonts.write_text(f"<fontconfig>{folders}<cachedir>{scratch}</cachedir></fontconfig>")
    libraries = [*UNPACKED.glob("**/lib/*-linux-gnu"), *UNPACKED.glob("usr/lib/*/pulseaudio")]
    settings = {"LD_LIBRARY_PATH": ":".join(map(str, libraries)), "FONTCONFIG_FILE": str(fonts)}
    return {"executable_path": UNPACKED_CHROMIUM, "env": dict(os.environ) | settings}


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        # The scripts put the unpacked one's launcher on the PATH, where it cannot work.
        if UNPACKED_CHROMIUM.exists():
            options = unpacked_options(Path(scratch))
        else:
            options = {"executable_path": shutil.which("chromium")}
        with contextlib.closing(playwright.chromium.launch(**options)) as browser:
            yield browser
