"""Whether the advice is true, on programs whose fault is known: see docs/internals/advice.md."""

import subprocess
import sys

from harness import SYNCPROF

from . import cases, record, tables


def chosen(options):
    """The cases that --cases names, by themselves or by their groups."""
    names = set(options.cases or cases.GROUPS)
    return [case for case in cases.CASES if names & {case.name, case.group}]


def recordings(options):
    return list(dict.fromkeys(each for case in chosen(options) for each in case.recordings))


def what_is_missing(options):
    """Of what the programs need, beside a GPU."""
    for each in recordings(options):
        if each.is_native and not record.command(each)[0].exists():
            return f"nvcc and the libraries of {each.source}, or --cases without it"
    modules = sorted({name for each in recordings(options) for name in each.framework.modules})
    probe = f"import importlib.util as u; print(*(m for m in {modules} if not u.find_spec(m)))"
    absent = subprocess.check_output(["python3", "-c", probe], text=True).split()
    return f"{', '.join(absent)} in python3, or --cases without them" if absent else None


def run(options, folder):
    if not options.score:
        record.record_all(recordings(options), folder)
    if options.no_score:
        return
    if tables.print_all(chosen(options), options.score or folder, options.syncprof or SYNCPROF):
        sys.exit("advice: some programs have no recording; --keep keeps their logs")
