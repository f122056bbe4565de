"""How often `diff` cries wolf, and whether it names three planted regressions."""

import itertools
import json
import subprocess
from pathlib import Path

from figures import print_table
from harness import BUILD, SYNCPROF, full_environment

PROGRAMS = {
    "GPU-bound": (BUILD / "samples" / "regressions", "heavy"),
    "Host-bound": (BUILD / "samples" / "regressions", "light"),
    "PyTorch": ("python3", Path(__file__).resolve().parent / "workloads" / "regressions.py"),
}
RUNS = 5
GATES = "steady=5", "gpu_busy=5", "kernel:{kernel}=5", "waits=0", "launches=5"
PLANTED = {
    "slower": ("A kernel 10% slower", "kernel"),
    "wait": ("A wait in each step", "waits"),
    "launches": ("A line's launches doubled", "launches"),
}


def record(folder, *command):
    """All of a side's runs in a row, as a user makes them, so that drift counts against us."""
    words = [SYNCPROF, "run", "--quiet", "--repeat", str(RUNS), "-o", folder, "--", *command]
    subprocess.run(words, env=full_environment({}), capture_output=True, check=True)
    return folder


def diff(old, new):
    kernel = "SoftMax" if old.parent.name == "PyTorch" else "project"
    words = [
        SYNCPROF,
        "diff",
        old,
        new,
        *(f"--fail-above={gate.format(kernel=kernel)}" for gate in GATES),
        "--format=json",
    ]
    return json.loads(subprocess.run(words, capture_output=True).stdout)


def trips(diffs, *metrics):
    failed = ({g["metric"] for g in each["gates"] if g["result"] == "failed"} for each in diffs)
    return sum(bool(each & set(metrics)) for each in failed)


def alarms(pairs):
    diffs = [diff(*pair) for pair in pairs]
    widest = max(abs(each["totals"]["steady"]["change_percent"]) for each in diffs)
    return [
        len(diffs),
        trips(diffs, "steady"),
        trips(diffs, "gpu_busy", "kernel", "waits", "launches"),
        sum(bool(each["causes"]) for each in diffs),
        f"{widest:.1f}",
    ]


def catches(sides, changed, metric):
    diffs = [diff(side, changed) for side in sides]
    firsts = [f"{c['table']}, {c['phase']}, {c['site']}" for d in diffs for c in d["causes"][:1]]
    commonest = max(firsts, key=firsts.count, default="")
    changes = [each["totals"]["steady"]["change_percent"] for each in diffs]
    return [
        commonest,
        f"{firsts.count(commonest)} of {len(diffs)}",
        f"{min(changes):+.1f} to {max(changes):+.1f}",
        trips(diffs, "steady"),
        trips(diffs, metric),
    ]


def judge(folder):
    unchanged, planted = [], []
    for name in (name for name in PROGRAMS if (folder / name).exists()):
        sides = sorted((folder / name).glob("same*"))
        unchanged.append([name, "No run used twice", *alarms(zip(sides[::2], sides[1::2]))])
        unchanged.append([name, "Every ordered pair", *alarms(itertools.permutations(sides, 2))])
        for change, (title, metric) in PLANTED.items():
            planted.append([title, name, *catches(sides, folder / name / change, metric)])
    print_table(
        f"Unchanged against unchanged, {RUNS} runs a side",
        ["Program", "Pairs", "Diffs", "`steady` trips", "Others trip", "Any cause", "Widest, %"],
        unchanged,
    )
    print_table(
        "A planted regression against each unchanged side",
        [
            "Change",
            "Program",
            "Ranked first",
            "In",
            "Steady state, %",
            "`steady` trips",
            "Its own trips",
        ],
        planted,
    )


def run(options, folder):
    # PyTorch takes twenty times as long to start.
    for name in PROGRAMS:
        pairs = max(options.pairs // 10, 1) if name == "PyTorch" else options.pairs
        for number in range(2 * pairs):
            record(folder / name / f"same{number:02}", *PROGRAMS[name], "same")
        for change in PLANTED:
            record(folder / name / change, *PROGRAMS[name], change)
    judge(folder)
