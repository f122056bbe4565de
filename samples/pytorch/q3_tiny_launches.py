"""My loop over tiny tensors is hundreds of times slower than the batched form.

Finding: launch-bound. Each of the loop's kernels costs the host several times the microsecond that
it runs for, and the GPU is mostly idle.
"""

import argparse
import time

import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", nargs="?", type=int, default=1000, help="how many tensors")
    parser.add_argument("--fixed", action="store_true", help="scale them all in one launch")
    args = parser.parse_args()
    if args.count < 1:
        parser.error("count must be at least 1")

    batch = torch.ones(args.count, 32, device="cuda")
    vectors = batch.unbind()
    vectors[0].mul_(1.0)  # warm up
    torch.cuda.synchronize()

    start = time.perf_counter()
    if args.fixed:
        batch.mul_(2.0)
    else:
        for vector in vectors:
            vector.mul_(2.0)
    torch.cuda.synchronize()
    print(f"scaled {args.count} tensors in {(time.perf_counter() - start) * 1e3:.3f} ms")


if __name__ == "__main__":
    main()
