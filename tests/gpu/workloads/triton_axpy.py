"""Launches one Triton kernel 20 times."""

import torch
import triton
import triton.language as tl

COUNT = 10_000


@triton.jit
def axpy(x, y, factor, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < count
    total = factor * tl.load(x + index, mask=inside) + tl.load(y + index, mask=inside)
    tl.store(y + index, total, mask=inside)


x = torch.arange(COUNT, dtype=torch.float32).cuda()
y = torch.zeros_like(x)
for step in range(20):
    axpy[(triton.cdiv(COUNT, 256),)](x, y, float(step), COUNT, BLOCK=256)
print(y.cpu().double().sum().item())
