"""Uses a build as scripts do, and lists what they can rely on, as one fact a line.

Run on the build of a release, it prints that release's interface.txt.
"""

import csv
import json
import os
import re
import shlex
import sys
from pathlib import Path

from harness import BUILD, LIBRARY, MS, ROOT, SYNCPROF, US, Trace

sys.path += [str(ROOT / "tests" / folder) for folder in ("analysis", "preload")]
from doctor_case import DoctorCase  # noqa: E402
from fake_case import FakeCase  # noqa: E402
from fake_cuda import Cuda  # noqa: E402
from program import doing, loop  # noqa: E402
from synthetic import as_csv  # noqa: E402

RELEASES = Path(__file__).resolve().parent
VERBS = "run", "report", "diff", "timeline", "watch", "doctor"
FORMATS = "text", "json", "csv", "markdown", "html"
TABLES = [
    *("split", "findings", "ranges", "timers", "kernels", "copies", "waits", "sites", "calls"),
    *("other_calls", "ranks", "steps", "interludes", "loops", "idle"),
    *("phases", "modules", "operators", "bursts", "lines"),
]
METRICS = [
    *("steady", "host_code", "launch_overhead", "waiting", "transfers", "allocation", "profiler"),
    *("gpu_busy", "gpu_idle", "launches", "copies", "bytes", "waits", "allocations"),
    *("kernel:project", "wall", "warmup", "before_cuda", "after_gpu"),
    *("step", "mean_step", "slow_steps", "between_steps", "around_loop", "teardown"),
]

TRACE = "traces/q5_nvtx_range.csv"
OUTPUTS = "-o out", "--output out"
FILTERS = [
    *("--from 0.4s", "--to 200ms", "--skip-warmup", "--range forward"),
    *("--step 2", "--step 2-3 --per forward"),
]
# Each of these options changes what the command before it prints.
OPTIONS = {
    f"report {TRACE}": [
        *OUTPUTS,
        *FILTERS,
        *(f"--format {name}" for name in FORMATS[1:]),
        *(f"--table {name}" for name in TABLES),
        *("--name forward", "--sort count", "--limit 1"),
    ],
    "report traces/pytorch_q5_nvtx_range.csv": ["--limit all"],
    "report traces/pytorch_idle.csv": ["--format folded"],
    "report traces/pytorch_idle.csv --format folded": [
        f"--weight {name}" for name in ("launch_overhead", "waiting", "idle")
    ],
    "diff runs/before runs/slower": [
        *OUTPUTS,
        *(f"--format {name}" for name in FORMATS[1:]),
        *("--per step", "--limit all", "--fail-above 5", "--fail-above 50"),
        *(f"--fail-above {name}=1000" for name in METRICS),
    ],
    f"timeline {TRACE}": [*OUTPUTS, *FILTERS],
}
COMMANDS = [
    *(f"{verb} {flag}".strip() for verb in ("", *VERBS) for flag in ("-h", "--help", "--frob")),
    *("--version", "frob", *VERBS[:-2]),
    *(f"{verb} missing.csv" for verb in ("report", "timeline", "diff runs/before")),
    *(f"{verb} {TRACE} -o /dev/full" for verb in ("report", "timeline", f"diff {TRACE}")),
    f"report {TRACE} --format text",
    f"report {TRACE} --format folded --weight gpu",
    "diff runs/before runs/same --format text --limit 1 --per step --fail-above outside=1000",
    *("run true", "run -- sh -c 'exit 7'", "run sh -c 'kill $$'", "run ./missing", f"run {TRACE}"),
    "run --repeat 2 -o repeats true",
    "doctor -o no/t.csv",
    f"watch {TRACE} --format json --interval 2s --hang-after 1min",
    *(f"watch {path} --once" for path in (TRACE, "missing.csv")),
]
DOCTOR_OPTIONS = "--timeout 60 -o t.csv true", "--output t.csv"
RUN_OPTIONS = [
    *("", "-o t.csv", "--output t.%r.csv", "--sample 0", "--sample 7", "--sample auto"),
    *("--no-sites", "--clocks", "--no-clocks", "-q", "--quiet"),
    *("--context", "--no-context", "--idle", "--no-idle", "--timing events", "--timing cupti"),
    *("--window profiler", "--window range:step", "--window signal:USR1"),
    *("--delay 1.5min", "--duration 30s", "--max-size 500M"),
    *("--every 60s", "--keep 50M", "--no-report"),
]
REPEAT_OPTIONS = "--repeat 2", "--repeat 1 --append"
# With the meta rows that show each one's effect.
VARIABLES = {
    "SYNCPROF_SAMPLE=7 SYNCPROF_CLOCKS=1 SYNCPROF_JOB=a.1": "sample clocks job sites",
    "SYNCPROF_SAMPLE=auto SYNCPROF_SITES=0 SYNCPROF_QUIET=1": "sample sites clocks",
    "SYNCPROF_WINDOW=range:step SYNCPROF_MAX_SIZE=1M": "window max_size sample",
    "SYNCPROF_CONTEXT=1 SYNCPROF_IDLE=1": "context idle",
    "SYNCPROF_TIMING=cupti SYNCPROF_CUPTI=none": "timing",
    "SYNCPROF_DELAY=1us SYNCPROF_DURATION=2h": "delay_ns duration_ns",
    "SYNCPROF_EVERY=1h SYNCPROF_DURATION=3599.99s": "every_ns duration_ns",
    "SYNCPROF_KEEP=50M": "keep part",
    "SYNCPROF_OUTPUT=t.%r%%.csv RANK=1 WORLD_SIZE=2": "rank ranks",
    "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=3": "rank ranks",
    "PMIX_RANK=2 SLURM_STEP_NUM_TASKS=3": "rank ranks",
    "PMI_RANK=3 PMI_SIZE=4": "rank ranks",
    "SLURM_PROCID=4 SLURM_STEP_NUM_TASKS=5": "rank ranks",
}
# Faults that no recorded trace has, for the evidence of their findings.
PROGRAMS = {
    "item.csv": doing(("launch", "work", 50 * US, 1), ("item", 2), ("host", 50 * US)),
    "queue.csv": doing(("launch", "work", MS, 1)),
}
REPORTS = "traces", "runs/torchrun", *PROGRAMS
DIFFS = [
    *(f"runs/before runs/{name}" for name in ("slower", "wait", "launches")),
    "runs/before runs/slower --per step --fail-above 50 --fail-above kernel:project=50",
    "runs/torchrun runs/torchrun",
    "traces/q4_hidden_wait.csv traces/q4_hidden_wait_fixed.csv",
    "traces/pytorch_q3_tiny_launches.csv traces/pytorch_q3_tiny_launches_fixed.csv",
]
# They have one shape, and which of them a change is in is a result, not the interface.
LISTS_OF_CHANGES = r"diff\.(causes|effects|warmup|ranks|unchanged)\[]"
JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}


def one_launch():
    cu = Cuda().start()
    cu.launch(cu.kernel(), MS)
    cu.cuCtxSynchronize()


def keys_in(value, path):
    """Every key, and apart its type: any value may be null, for not measured."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from keys_in(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from keys_in(inner, f"{path}[]")
    elif value is not None:
        yield f"{path}: {JSON_TYPES[type(value)]}"


class Interface(FakeCase):
    TOPICS = "symbol", "exit", "flag", "variable", "json", "column"

    def setUp(self):
        super().setUp()
        for name in "traces", "runs":
            (self.folder / name).symlink_to(ROOT / "samples" / name)

    def syncprof(self, words, *more, status=0, **options):
        return self.execute(SYNCPROF, *shlex.split(words), *more, status=status, **options)

    def facts(self, topic):
        return {f"{topic} {fact}" for fact in getattr(self, f"{topic}_facts")()}

    def symbol_facts(self):
        lines = self.execute("nm", "--dynamic", "--defined-only", LIBRARY).stdout.splitlines()
        return (line.split()[-1] for line in lines)

    def exit_facts(self):
        for command in COMMANDS:
            yield f"{command}: {self.syncprof(command, status=None).returncode}"

    def flag_facts(self):
        for command, options in OPTIONS.items():
            plain = self.syncprof(command).stdout
            for option in options:
                done = self.syncprof(f"{command} {option}", status=None)
                effect = "no effect" if done.stdout == plain else "an effect"
                yield f"{command} {option}: {effect}, exit {done.returncode}"
        for column in self.header(f"report {TRACE}")[1:]:
            if self.syncprof(f"report {TRACE} --sort {column}", status=None).returncode == 0:
                yield f"report --sort {column}"
        for option in RUN_OPTIONS:
            printed = self.syncprof(f"run {option} env").stdout.replace(f"{self.folder}/", "")
            for setting in re.findall(r"(?m)^SYNCPROF_(?!JOB).*", printed):
                yield f"run {option}: {setting}"
        for option in REPEAT_OPTIONS:
            program = BUILD / "tests" / "loader" / "three_routes"
            self.syncprof(f"run {option} -o repeats", program, env=self.environment())
            names = sorted(os.listdir(self.folder / "repeats"))
            yield f"run {option}: " + re.sub(r"\.\d+\.", ".PID.", " ".join(names))
        for option in DOCTOR_OPTIONS:
            done = self.syncprof(f"doctor {option}", env=DoctorCase.environment(self), status=None)
            yield f"doctor {option}: exit {done.returncode}"

    def variable_facts(self):
        for settings, keys in VARIABLES.items():
            trace = self.profile(one_launch, env=dict(each.split("=") for each in settings.split()))
            trace.path.unlink()
            name = trace.path.name.replace(str(trace.rows[0].pid), "PID")
            effects = [f"{key}={trace.meta.get(key)}" for key in keys.split()]
            yield f"{settings}: {name} {' '.join(effects)}{'' if self.done.stderr else ' silent'}"

    def json_facts(self):
        for name, turn in PROGRAMS.items():
            (self.folder / name).write_text(as_csv(loop(1000, turn).rows()))
        traces = [shlex.quote(str(path)) for path in RELEASES.glob("*/*.csv.gz")]
        for verb, inputs in {
            "report --format json": [*REPORTS, *traces],
            "diff --format json": DIFFS,
            "watch --once --format json": [TRACE, "runs/torchrun"],
            "timeline": [TRACE, "traces/q2_wrong_timer.csv", "runs/torchrun", *traces],
        }.items():
            for words in inputs:
                printed = json.loads(self.syncprof(f"{verb} {words}").stdout)
                for fact in keys_in(printed, verb.split()[0]):
                    yield re.sub(LISTS_OF_CHANGES, "diff.CHANGES[]", fact)
                if "schema" in printed:
                    yield f"{verb} has schema {printed['schema']}"

    def header(self, command):
        return next(csv.reader(self.syncprof(f"{command} --format csv").stdout.splitlines()))

    def column_facts(self):
        """With their places, for scripts that count."""
        self.run_program(one_launch)
        trace = Trace(self.traces()[0])
        yield from (f"name, on a meta row: {key}" for key in trace.meta)
        headers = {"trace": trace.rows[0].columns}
        headers["report"] = self.header(f"report {TRACE}")
        headers["diff"] = self.header(f"diff {TRACE} {TRACE}")
        headers |= {table: self.header(f"report {TRACE} --table {table}") for table in TABLES}
        for name, header in headers.items():
            yield from (f"{name} {place:02} {column}" for place, column in enumerate(header, 1))


if __name__ == "__main__":
    for topic in Interface.TOPICS:
        case = Interface()
        case.setUp()
        facts = case.facts(topic)
        implied = {fact.rpartition(": ")[0] for fact in facts}
        print(*sorted(facts - implied), sep="\n")
        case.doCleanups()
