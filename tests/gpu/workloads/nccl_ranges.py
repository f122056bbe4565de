"""Two ranks of real NCCL, for torchrun. To share one GPU, each claims a host of its own."""

import os

import torch
import torch.distributed as dist

STEPS = 20

os.environ["NCCL_HOSTID"] = f"host{os.environ['RANK']}"
os.environ |= {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
torch.cuda.set_device(0)
dist.init_process_group("nccl")
values = torch.ones(1 << 16, device="cuda")
for _ in range(STEPS):
    with torch.cuda.nvtx.range("step"):
        dist.all_reduce(values, op=dist.ReduceOp.AVG)
        with torch.cuda.nvtx.range("update"):
            values.add_(1)
torch.cuda.synchronize()
dist.destroy_process_group()
