"""Makes html.png: a finding in a recorded trace, and its moment on the timeline.

Run it after tests/run.sh, which builds the command and gets the browser.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path += [str(ROOT / "tests"), str(ROOT / "tests" / "analysis")]

import browser  # noqa: E402
from harness import SYNCPROF  # noqa: E402

TRACE = "samples/traces/pytorch_q5_nvtx_range.csv"
MARGIN = 8

with tempfile.TemporaryDirectory() as folder, browser.chromium() as chromium:
    path = Path(folder) / "report.html"
    options = "--format=html", "--table=findings", "--limit=1", f"--output={path}"
    subprocess.run([str(SYNCPROF), "report", TRACE, *options], cwd=ROOT, check=True)
    page = chromium.new_page(viewport={"width": 1040, "height": 900})
    page.goto(path.as_uri())
    page.get_by_role("button", name="Show").click()
    page.mouse.move(0, 0)
    page.evaluate("document.activeElement.blur()")
    page.evaluate(browser.NEXT_FRAME)
    first, last = (page.locator(each).bounding_box() for each in (".finding", ".legend"))
    top = first["y"] - MARGIN
    clip = {
        "x": first["x"] - MARGIN,
        "y": top,
        "width": first["width"] + 2 * MARGIN,
        "height": last["y"] + last["height"] + MARGIN - top,
    }
    page.screenshot(path=ROOT / "docs" / "html.png", clip=clip)
