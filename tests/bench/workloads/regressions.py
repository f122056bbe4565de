"""A training loop in which host and GPU both matter, and three ways to make it worse.

Usage: regressions.py same|slower|wait|launches
"""

import sys

import torch

change = sys.argv[1]
steps = 60
torch.manual_seed(0)
torch.set_num_threads(1)
layers = torch.nn.Linear(1024, 2048), torch.nn.ReLU(), torch.nn.Linear(2048, 16)
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
inputs = torch.randn(2048, 1024, device="cuda")
logits = torch.randn(44_000 if change == "slower" else 40_000, 8192, device="cuda")
batches = torch.empty(steps, 2048, 16).pin_memory()

for step in range(steps):
    with torch.cuda.nvtx.range("step"):
        target = batches[step].normal_().cuda(non_blocking=True)
        for chunk in inputs.chunk(32 if change == "launches" else 16):
            chunk.clamp_(-3, 3)
        loss = torch.nn.functional.mse_loss(model(inputs), target)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        scores = logits.softmax(dim=1)
        if change == "wait":
            loss.item()
    if step % 20 == 19:
        torch.cuda.synchronize()
torch.cuda.synchronize()
