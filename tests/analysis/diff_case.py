"""Runs `syncprof diff` on made-up programs."""

import itertools
import json
import random

from harness import MS, SYNCPROF, US
from program import Program, ProgramCase
from synthetic import meta


def training(speed=1.0, steps=20, project_ns=MS, chunks=4, host_ns=200 * US, wait=False, lines=0):
    """A GPU-bound loop. `speed` scales its times, and `lines` moves it down its file."""
    program = Program()
    for _ in range(steps):
        with program.range("step", 10 + lines):
            program.host(int(host_ns * speed))
            program.copy("HtoD", 1 << 20, 11 + lines, "cudaMemcpyAsync", pinned=True)
            for _ in range(chunks):
                program.launch("normalize", int(20 * US * speed), 12 + lines)
            program.launch("project", int(project_ns * speed), 13 + lines)
            program.launch("blend", int(200 * US * speed), 14 + lines)
            if wait:
                program.synchronize(15 + lines, 0)
    program.synchronize(20 + lines)
    return program


class DiffCase(ProgramCase):
    def setUp(self):
        super().setUp()
        self.names = (f"side{number}" for number in itertools.count())
        self.random = random.Random(0)

    def side(self, *runs, **facts):
        """A folder of runs, each a Program or its rows. `facts` become meta rows."""
        name = next(self.names)
        (self.folder / name).mkdir()
        for number, run in enumerate(runs):
            first, *rest = run.rows() if isinstance(run, Program) else run
            self.write(
                [first, *itertools.starmap(meta, facts.items()), *rest], f"{name}/{number}.csv"
            )
        return name

    def runs(self, count=5, noise=0.005, **options):
        speeds = (self.random.lognormvariate(0, noise) for _ in range(count))
        return self.side(*(training(speed, **options) for speed in speeds))

    def diff(self, *arguments, **options):
        return self.execute(SYNCPROF, "diff", *arguments, **options)

    def compare(self, *arguments, **options):
        """A side may also be one Program."""
        arguments = [self.side(each) if isinstance(each, Program) else each for each in arguments]
        return json.loads(self.diff(*arguments, "--format=json", **options).stdout)

    def told(self, changes):
        return [(c["name"] or c["site"], c["status"], c["phase"]) for c in changes]

    def warned(self, diff):
        return [warning["kind"] for warning in diff["warnings"]]
