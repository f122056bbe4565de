"""The host clock says hundreds of milliseconds for this step and events say 3. Which is right?

Finding: the stopwatch started with the products of `prepare` outstanding, and the synchronize that
ends the step waited for them. Only the one product of `solve` is the step's own.
"""

import argparse
import time

import torch

SIZE = 4096


def prepare(tall: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    for _ in range(25):
        tall = tall @ weights
    return tall


def solve(tall: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return tall[:SIZE] @ weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fixed", action="store_true", help="let earlier work finish first")
    args = parser.parse_args()

    weights = torch.eye(SIZE, device="cuda")
    tall = torch.ones(8 * SIZE, SIZE, device="cuda")
    begin = torch.cuda.Event(enable_timing=True)  # type: ignore[no-untyped-call, unused-ignore]
    end = torch.cuda.Event(enable_timing=True)  # type: ignore[no-untyped-call, unused-ignore]
    # Warm up: a first launch loads its kernel, which can itself wait for the GPU.
    solve(tall @ weights, weights)
    torch.cuda.synchronize()

    tall = prepare(tall, weights)
    if args.fixed:
        torch.cuda.synchronize()

    start = time.perf_counter()
    begin.record()
    solve(tall, weights)
    end.record()
    end.synchronize()
    host_ms = (time.perf_counter() - start) * 1e3
    print(f"solve: {host_ms:.2f} ms by the host clock, {begin.elapsed_time(end):.2f} ms by events")


if __name__ == "__main__":
    main()
