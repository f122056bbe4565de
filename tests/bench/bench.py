"""Measures syncprof's overhead and accuracy, and prints the tables of docs/ as Markdown."""

import argparse
import contextlib
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import accuracy
import advice
import bounded
import clock
import context_cost
import diffs
import gzip_cost
import html_page
import import_speed
import kills
import known_answers
import long_job
import many_ranks
import memory
import overhead
import own_cost
import report_speed
import timeline_speed
import workers

PARTS = {
    "own_cost": own_cost,
    "overhead": overhead,
    "context_cost": context_cost,
    "accuracy": accuracy,
    "clock": clock,
    "memory": memory,
    "long_job": long_job,
    "gzip_cost": gzip_cost,
    "kills": kills,
    "diffs": diffs,
    "report_speed": report_speed,
    "bounded": bounded,
    "import_speed": import_speed,
    "known_answers": known_answers,
    "timeline_speed": timeline_speed,
    "many_ranks": many_ranks,
    "html_page": html_page,
    "advice": advice,
}
NEED_NOTHING = "own_cost", "gzip_cost", "kills", "bounded", "many_ranks", "timeline_speed"
ON_PUBLIC_TRACES = "import_speed", "known_answers"


def at_least(least):
    def whole_number(text):
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return whole_number


def read_options():
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default all")
    names = ", ".join(workers.WORKLOADS)
    add("--workloads", nargs="+", choices=workers.WORKLOADS, metavar="NAME", help=names)
    names = f"of overhead: {', '.join(overhead.COLUMNS)}"
    add("--tools", nargs="+", choices=overhead.COLUMNS, metavar="NAME", help=names)
    add("--rounds", type=at_least(1), default=31, help="turns of each overhead worker (31)")
    add("--workers", type=at_least(1), default=3, help="workers, or runs, of each tool (3)")
    add(
        "--seconds",
        type=at_least(1),
        default=60,
        help="of a clock run; long_job has 5 times it (60)",
    )
    add("--millions", type=at_least(2), default=10, help="millions of rows in long traces (10)")
    add("--pairs", type=at_least(1), default=20, help="unchanged pairs of sides in diffs (20)")
    add("--megabytes", type=at_least(1), default=1000, help="size of import_speed's trace (1000)")
    add("--trace", type=Path, metavar="FILE", help="of report_speed: this one, not made-up ones")
    add(
        "--public",
        type=Path,
        metavar="FOLDER",
        help="others' traces: see docs/internals/accuracy.md",
    )
    add("--keep", type=Path, metavar="FOLDER", help="a new folder for the traces and step times")
    add("--cases", nargs="+", metavar="NAME", help="of advice: programs or groups of them")
    add("--no-score", action="store_true", help="of advice: only record")
    add("--score", type=Path, metavar="FOLDER", help="of advice: only score these kept traces")
    add("--syncprof", type=Path, metavar="FILE", help="of advice: score this build of the command")
    options = parser.parse_args()
    if "savings" in options.parts:  # the part of advice that came first
        options.parts = ["advice" if part == "savings" else part for part in options.parts]
        options.cases = options.cases or [case.name for case in advice.cases.CASES if case.saving]
    known = [*advice.cases.GROUPS, *(case.name for case in advice.cases.CASES)]
    if unknown := set(options.cases or ()) - set(known):
        parser.error(f"no case is called {unknown.pop()}; there are {', '.join(known)}")
    for folder in options.score, options.public:
        if folder and not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    if options.trace and not options.trace.is_file():
        parser.error(f"{options.trace} is not a file")
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is called {unknown.pop()}; there are {', '.join(PARTS)}")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} already exists")
    usual = [part for part in PARTS if options.public or part not in ON_PUBLIC_TRACES]
    options.parts = [part for part in PARTS if part in (options.parts or usual)]
    names = dict.fromkeys(options.workloads or workers.WORKLOADS)
    options.workloads = [workers.WORKLOADS[name] for name in names]
    return options


def succeeds(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


def what_is_missing(part, options):
    """Asked in processes of their own, so that this one never holds the GPU."""
    if part in NEED_NOTHING:
        return None
    if part == "advice" and options.score:
        return None
    if part in ON_PUBLIC_TRACES and not options.public:
        return "--public FOLDER"
    if part == "known_answers":
        return None
    if part == "import_speed":
        has_hta = succeeds("python3", "-c", "import hta.trace_analysis")
        return None if has_hta else "HolisticTraceAnalysis in python3"
    if part == "html_page":
        return html_page.browser.why_no_browser()
    if part == "report_speed":
        has_peers = succeeds("python3", "-c", "import duckdb, pandas")
        return None if has_peers else "DuckDB and pandas in python3"
    if not succeeds(sys.executable, "-c", "import gpu_case; exit(gpu_case.why_no_gpu())"):
        return "a GPU"
    if part == "advice":
        return advice.what_is_missing(options)
    if not workers.LOOP_WORKER[0].exists():
        return "nvcc"
    if part == "accuracy" and not workers.CUPTI.env["CUDA_INJECTION64_PATH"].exists():
        return "CUPTI"
    uses_torch = part in ("overhead", "context_cost", "accuracy") and any(
        workload.program == workers.TORCH_WORKER for workload in options.workloads
    )
    uses_torch |= part == "long_job"
    if part == "diffs" and not succeeds("python3", "-c", "import torch"):
        return "PyTorch in python3"
    probe = "import importlib.util as u; exit(not u.find_spec('torchvision'))"
    if uses_torch and not succeeds("python3", "-c", probe):
        return "PyTorch and torchvision in python3, or --workloads without them"
    return None


def main():
    options = read_options()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped"))  # so that the workers end too
    status = 0
    with contextlib.ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for part in options.parts:
            if missing := what_is_missing(part, options):
                print(f"{part} was not measured: it needs {missing}", file=sys.stderr)
                status = 1
            else:
                PARTS[part].run(options, folder.resolve() / part)
    return status


if __name__ == "__main__":
    sys.exit(main())
