"""Long-lived processes, each under one tool, that run a step when told to.

A worker is given two named pipes. It reads a command from the first, and answers on the second with
the nanoseconds that the step took. The first command is `start`: it creates its CUDA context, and
answers with its process id.
"""

import contextlib
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from gpu_case import JUDGE, LOSSES, find_nsys, meta_rows
from harness import BUILD, LIBRARY, full_environment

PROGRAMS = BUILD / "tests" / "bench"
TORCH_WORKER = "python3", Path(__file__).resolve().parent / "workloads" / "torch_worker.py"
LOOP_WORKER = (PROGRAMS / "loop_worker",)
PATIENCE_S = 300


class Workload(NamedTuple):
    title: str
    program: tuple
    command: str
    held_out: bool = False  # a check on accuracy, which no tuning has looked at
    is_shape: bool = False  # events do not time its kernels one by one, so it has no accuracy


def loop(title, kernel_ns, threads, launches):
    title = f"{title} kernels, {threads} thread{'s' * (threads > 1)}"
    return Workload(title, LOOP_WORKER, f"{kernel_ns} {threads} {launches}")


def shape(title, command):
    return Workload(title, LOOP_WORKER, command, is_shape=True)


# A step takes at most 50 ms: the machine's speed changes too much during a longer round.
WORKLOADS = {
    "tiny": Workload("Loop of tiny tensors", TORCH_WORKER, "tiny_tensors"),
    "encoder": Workload("Transformer encoder, batch 1", TORCH_WORKER, "encoder"),
    "resnet": Workload("ResNet-50 training, batch 32", TORCH_WORKER, "resnet"),
    "swin": Workload("Swin-T training, batch 8 (held out)", TORCH_WORKER, "swin", held_out=True),
    "empty": loop("Empty", 0, 1, 4000),
    "10us": loop("10 us", 10_000, 1, 1000),
    "100us": loop("100 us", 100_000, 1, 100),
    "empty8": loop("Empty", 0, 8, 600),
    "10us8": loop("10 us", 10_000, 8, 800),
    "100us8": loop("100 us", 100_000, 8, 100),
    "streams": shape("500 us kernels, 16 streams", "streams"),
    "dependent": shape("Dependent launches of 50 us", "dependent"),
    "graph": shape("Graph of 400 kernels of 3 us", "graph"),
}


class Tool(NamedTuple):
    env: dict = {}
    prefix: tuple = ()
    options: tuple = ()
    warms_up_in_window: bool = False


def syncprof(sample, explaining=False, timing="events", window=""):
    """`explaining` adds context and idle time, as `run` does."""
    settings = {"SYNCPROF_SAMPLE": sample, "SYNCPROF_OUTPUT": "trace.csv", "SYNCPROF_QUIET": 1}
    settings |= dict.fromkeys(("SYNCPROF_CONTEXT", "SYNCPROF_IDLE"), int(explaining))
    settings |= {"SYNCPROF_TIMING": timing, "SYNCPROF_WINDOW": window}
    return Tool({"LD_PRELOAD": LIBRARY} | settings)


def take_meta_rows(path):
    """By key, from a trace that is too large to parse or keep. Removes the file."""
    meta = meta_rows(path)
    path.unlink()
    return meta


def dropped_work(meta):
    """What the trace lost, in words. Empty if nothing."""
    lost = [f"{key}={meta[key]}" for key in LOSSES if int(meta.get(key, 0))]
    return " ".join(lost if "end" in meta else [*lost, "cut short"])


def nsys():
    """None if it is not installed."""
    path = find_nsys()
    options = "-t", "cuda,nvtx", "-s", "none", "--cuda-graph-trace=node", "-o", "nsys"
    return path and Tool(prefix=(path, "profile", *options))


PLAIN = Tool()
TORCH_PROFILER = Tool(options=("--torch-profiler",))
TORCH_PROFILER_WITH_STACKS = Tool(options=("--torch-profiler", "--with-stack"))
CUPTI = Tool({"CUDA_INJECTION64_PATH": JUDGE})


def output_of(command, folder, env, **options):
    """Runs one of the benchmark's own programs to its end."""
    program, *arguments = command
    words = [PROGRAMS / program, *map(str, arguments)]
    return subprocess.check_output(words, env=full_environment(env), cwd=folder, **options)


class Worker:
    def __init__(self, program, tool, folder):
        self.folder, self.tool = folder, tool
        folder.mkdir(parents=True)
        pipes = folder / "commands", folder / "answers"
        for pipe in pipes:
            os.mkfifo(pipe)
        # Opened both ways, so that neither open waits for a worker that failed to start.
        self.commands, self.answers = (os.open(pipe, os.O_RDWR) for pipe in pipes)
        with open(folder / "log", "w") as log:
            self.process = subprocess.Popen(
                [*tool.prefix, *program, *pipes, *tool.options],
                env=full_environment({"PYTHONHASHSEED": 0, "OMP_NUM_THREADS": 1} | tool.env),
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.pid = None  # of the program, which a tool may have started as its child

    def family(self, pid=None):
        """The ids of its threads and of its descendants' threads."""
        for task in Path(f"/proc/{pid or self.process.pid}/task").glob("*"):
            yield int(task.name)
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if int(stat.read_text().rpartition(")")[2].split()[1]) == (pid or self.process.pid):
                    yield from self.family(int(stat.parent.name))

    def pin(self, main_core, other_cores):
        """Cores differ in speed, so the threads that take turns to launch all get the same one."""
        for thread in self.family():
            with contextlib.suppress(OSError):
                is_backward = Path(f"/proc/{thread}/comm").read_text().startswith("pt_autograd")
                launches = thread == self.pid or is_backward
                os.sched_setaffinity(thread, [main_core] if launches else other_cores)

    def send(self, command):
        os.write(self.commands, f"{command}\n".encode())

    def receive(self):
        deadline = time.monotonic() + PATIENCE_S
        while not select.select([self.answers], [], [], 0.2)[0]:
            if self.process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{self.folder.name} did not answer:\n{(self.folder / 'log').read_text()}")
        return int(os.read(self.answers, 64))

    def step(self, command):
        self.send(command)
        return self.receive()

    def resident_bytes(self):
        """Now, and at its peak."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return [1024 * int(status.partition(key)[2].split()[0]) for key in ("VmRSS:", "VmHWM:")]

    def finish(self):
        """Lets it end by itself, so that its trace is whole."""
        os.close(self.commands)
        if self.process.wait(PATIENCE_S):
            sys.exit(f"{self.folder.name} failed:\n{(self.folder / 'log').read_text()}")

    def kill(self):
        for thread in list(self.family()) if self.process.poll() is None else []:
            with contextlib.suppress(ProcessLookupError):
                os.kill(thread, signal.SIGKILL)
        self.process.wait()


@contextlib.contextmanager
def started(workloads, tools, folder, warm_up=2):
    """A worker for each of `tools`, warmed up on `workloads` and pinned to the same cores."""
    (program,) = {workload.program for workload in workloads}
    cores = sorted(os.sched_getaffinity(0))
    workers = {}
    try:
        for key, tool in tools.items():
            name = "-".join(map(str, key)) if isinstance(key, tuple) else key
            workers[key] = Worker(program, tool, folder / name)
        for worker in workers.values():
            worker.pid = worker.step("start")  # in turn: calibration needs the GPU to itself
        windowed = [worker for worker in workers.values() if worker.tool.warms_up_in_window]
        for worker in windowed:
            worker.step("open")
        for workload in workloads * warm_up:
            for worker in workers.values():
                worker.send(workload.command)
            for worker in workers.values():
                worker.receive()
        for worker in windowed:
            worker.step("shut")
        for worker in workers.values():
            worker.pin(cores[-1], cores[:-1] or cores)
        yield workers
    finally:
        for worker in workers.values():
            worker.kill()


def by_program(workloads):
    """`workloads` in groups that one worker can run."""
    programs = dict.fromkeys(workload.program for workload in workloads)
    return [[each for each in workloads if each.program == program] for program in programs]
