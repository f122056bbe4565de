"""Each sample, run as a user would run it, gets its answer on the first screen."""

import json

from answers import SAMPLES, Answers
from gpu_case import TIMEOUT_S, GpuCase
from harness import BUILD, SYNCPROF, main


class InCuda(Answers, GpuCase):
    suffix = ".cu"

    def command(self, sample):
        return (self.built(BUILD / "samples" / sample),)

    def report_on(self, sample, *options):
        trace = f"{sample}{''.join(options)}.csv"
        command = *self.command(sample), *options
        done = self.execute(SYNCPROF, "run", "-q", "-o", trace, "--", *command, timeout=TIMEOUT_S)
        report = json.loads(self.execute(SYNCPROF, "report", "--format=json", trace).stdout)
        ranges = self.execute(SYNCPROF, "report", "--table=ranges", trace).stdout
        return done.stdout[done.stdout.index("Verdict") :] + ranges, report


class InPyTorch(InCuda):
    suffix = ".py"

    def command(self, sample):
        return self.python_workload(SAMPLES / "pytorch" / f"{sample}.py", "torch")


if __name__ == "__main__":
    main()
