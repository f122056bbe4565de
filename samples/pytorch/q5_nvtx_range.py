"""I want the GPU time of my NVTX range, with the kernels that the backward thread launched.

Finding: each `step` range lasts about a millisecond on the host and owns many times that on the
GPU. Most of it was launched by the autograd thread, which opened no range.
"""

import argparse
import time

import torch
from torch import nn
from torch.cuda import nvtx

WIDTH = 4096


def train_step(model: nn.Module, batch: torch.Tensor, wait: bool) -> None:
    model.zero_grad()
    with nvtx.range("forward"):
        loss = model(batch).square().mean()
        if wait:
            torch.cuda.synchronize()
    with nvtx.range("backward"):
        loss.backward()
        if wait:
            torch.cuda.synchronize()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fixed", action="store_true", help="synchronize before each range ends")
    args = parser.parse_args()

    model = nn.Sequential(*(nn.Linear(WIDTH, WIDTH, device="cuda") for _ in range(3)))
    batch = torch.randn(WIDTH, WIDTH, device="cuda")
    train_step(model, batch, args.fixed)  # warm up
    torch.cuda.synchronize()

    for step in range(1, 5):
        start = time.perf_counter()
        with nvtx.range("step"):
            train_step(model, batch, args.fixed)
        print(f"step {step}: {(time.perf_counter() - start) * 1e3:.2f} ms")
        torch.cuda.synchronize()


if __name__ == "__main__":
    main()
