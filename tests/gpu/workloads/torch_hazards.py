"""PyTorch programs that interposers are known to break. Each prints what it can observe."""

import multiprocessing
import os
import sys

import torch
import torch.distributed as dist


def all_reduce():
    store = dist.FileStore(f"store.{os.getpid()}", 1)
    dist.init_process_group("nccl", store=store, rank=0, world_size=1)
    values = torch.arange(1 << 20, device="cuda", dtype=torch.float64)
    for _ in range(50):
        dist.all_reduce(values)
        dist.all_reduce(values, op=dist.ReduceOp.AVG)
        values += 1
    print(values.sum().item())
    dist.destroy_process_group()


def beside_torch_profiler():
    values = torch.ones(1 << 20, device="cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        for _ in range(100):
            values.add_(1)
        torch.cuda.synchronize()
    kernels = [e for e in profiler.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    print(len(kernels), values[0].item())


def work(count):
    values = torch.ones(8, device="cuda")
    for _ in range(count):
        values.add_(1)
    print(values[0].item(), flush=True)


def workers():
    for count, mode in enumerate(["fork", "spawn", "forkserver"], 101):
        worker = multiprocessing.get_context(mode).Process(target=work, args=(count,))
        worker.start()
        worker.join()
        print(mode, worker.exitcode, flush=True)
    total = torch.zeros(1, device="cuda")
    data = torch.utils.data.TensorDataset(torch.arange(256.0))
    for (batch,) in torch.utils.data.DataLoader(data, 8, num_workers=4, pin_memory=True):
        total += batch.cuda(non_blocking=True).sum()
    print(total.item())


def pool():
    with multiprocessing.get_context("fork").Pool(4) as workers:
        workers.map(work, [100] * 8, 1)


def device_assert():
    try:
        print(torch.ones(4, device="cuda")[torch.tensor([9], device="cuda")].item())
    except RuntimeError as error:
        print(str(error).splitlines()[0])
        sys.exit(5)


def steps():
    model = torch.nn.Linear(4096, 4096, device="cuda")
    batch = torch.randn(4096, 4096, device="cuda")
    for step in range(40):
        if step == 10:
            torch.cuda.profiler.start()
        if step == 20:
            torch.cuda.profiler.stop()
        with torch.cuda.nvtx.range(f"step {step}"):
            loss = model(batch).square().mean()
            loss.backward()
            loss.item()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
