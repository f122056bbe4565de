"""Records three loops, each behind earlier work, and prints what their reports and events say."""

import json

import syncprof
import torch

x = torch.rand(4096, 4096, device="cuda")
start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
for turns in 10, 20, 30:
    for _ in range(5):
        (x @ x).relu()
    start.record()
    with syncprof.record() as recording:
        for _ in range(turns):
            (x @ x).relu()
    end.record()
    report = recording.report()
    end.synchronize()
    figures = {"turns": turns, "steps": report.verdict.steps, "events_ms": start.elapsed_time(end)}
    figures["exec_ms"] = report.totals.kernel_exec.total_ns / 1e6
    figures["warnings"] = [warning.message for warning in report.warnings]
    print(json.dumps(figures | {"verdict": report.verdict.message}))
