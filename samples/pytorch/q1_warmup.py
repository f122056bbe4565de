"""Whichever step I time first takes hundreds of milliseconds and the other a few, in either order.

Finding: the first step paid for one-time start-up (CUDA, the context, cuBLAS, first launches).
In steady state the two steps take the same few milliseconds.
"""

import argparse
import time

import torch

SIZE = 4096


def encode() -> None:
    x = torch.ones(SIZE, SIZE, device="cuda")
    torch.relu(x @ x)


def decode() -> None:
    x = torch.ones(SIZE, SIZE, device="cuda")
    torch.sigmoid(x @ x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--swap", action="store_true", help="time the steps in the other order")
    parser.add_argument("--fixed", action="store_true", help="run both once before timing them")
    args = parser.parse_args()
    steps = [decode, encode] if args.swap else [encode, decode]

    if args.fixed:
        for step in steps:
            step()
        torch.cuda.synchronize()

    for batch in range(1, 5):
        for step in steps:
            start = time.perf_counter()
            step()
            torch.cuda.synchronize()
            print(f"batch {batch}: {step.__name__} {(time.perf_counter() - start) * 1e3:7.2f} ms")


if __name__ == "__main__":
    main()
