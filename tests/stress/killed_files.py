"""Kills a program that floods its trace, and checks the files that it leaves."""

import json
import signal
import subprocess
import sys
import time
from collections import Counter

from harness import BUILD, LIBRARY, ROOT, SYNCPROF, full_environment

sys.path.append(str(ROOT / "tests" / "preload"))
from trace_files import members  # noqa: E402

FLOOD = BUILD / "tests" / "stress" / "flood"
KEEP = 1 << 20
# The trace's name, and SYNCPROF_KEEP.
MODES = {"Compressed parts": ("t.csv.gz", KEEP), "Plain parts": ("t.csv", KEEP)}
MODES["One compressed file"] = "t.csv.gz", 0


def start(folder, mode, rate, env=None):
    name, keep = MODES[mode]
    folder.mkdir(parents=True)
    env = {"LD_PRELOAD": LIBRARY, "SYNCPROF_OUTPUT": name, "SYNCPROF_KEEP": keep} | (env or {})
    return subprocess.Popen([FLOOD, str(rate), "60000"], cwd=folder, env=full_environment(env))


def kill_after(folder, mode, rate, seconds):
    """From when the trace has begun."""
    with start(folder, mode, rate) as victim:
        try:
            while victim.poll() is None and not any(map(has_begun, folder.glob("t.*"))):
                time.sleep(0.001)
            time.sleep(seconds)
        finally:
            victim.kill()
    assert victim.returncode == -signal.SIGKILL, victim.returncode


def has_begun(path):
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return True


def warnings(path):
    done = subprocess.run([SYNCPROF, "report", "--format=json", path], capture_output=True)
    assert done.returncode == 0, (path, done.stderr)
    return {each["kind"] for each in json.loads(done.stdout)["warnings"]}


def check(folder, mode):
    """Counts the `files`, those that are `torn` inside a write, and the `parts` ever made."""
    paths, counts = sorted(folder.glob("t.*")), Counter()
    assert paths, folder
    if keep := MODES[mode][1]:
        assert sum(path.stat().st_size for path in folder.iterdir()) <= keep, folder
        numbers = [int(path.name.split(".")[1].removeprefix("part")) for path in paths]
        assert numbers == list(range(numbers[0], numbers[-1] + 1)), paths
        counts["parts"] = numbers[-1]
    for path in paths:
        text, rest = path.read_bytes(), b""
        if path.suffix == ".gz":
            texts, rest = members(text)
            assert all(each.endswith(b"\n") for each in texts), path
            text = b"".join(texts)
        is_torn = bool(rest) or not text.endswith(b"\n")
        is_whole = not is_torn and b",meta,,end," in text[-100:]
        assert b",meta,,origin," in text and (is_whole or path == paths[-1]), path
        found = warnings(path)
        assert "lost_rows" not in found and (is_whole or "cut_short" in found), (path, found)
        counts.update(files=1, torn=is_torn)
    warnings(folder)
    return counts
