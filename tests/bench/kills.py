"""Random kills of a program that floods a compressed or rotating trace. It needs no GPU."""

import random
import shutil
import sys
from collections import Counter

from figures import print_table
from harness import ROOT

sys.path.append(str(ROOT / "tests" / "stress"))
import killed_files  # noqa: E402

KILLS = {"Compressed parts": 120, "Plain parts": 40, "One compressed file": 40}
RATE = 700_000
LATEST_SECONDS = 0.5


def run(options, folder):
    """Fails at the first file that cannot be read."""
    chance, rows = random.Random(1), []
    for mode, kills in KILLS.items():
        counts = Counter()
        for number in range(kills):
            place = folder / mode / str(number)
            killed_files.kill_after(place, mode, RATE, chance.uniform(0, LATEST_SECONDS))
            counts += killed_files.check(place, mode)
            if not options.keep:
                shutil.rmtree(place)
        rows.append([mode, kills, counts["parts"] or "-", counts["files"], counts["torn"]])
    print_table(
        f"SIGKILL at a random time, at {RATE:,} launches a second; parts are under --keep 1M",
        ["Trace", "Kills", "Parts made", "Files left, all read", "Of those, cut inside a write"],
        rows,
    )
