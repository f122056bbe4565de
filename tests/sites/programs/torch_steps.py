"""Repeats one step for long enough to be known by habit, and then does something else."""

from torch_model import Net, batch, sync

model = Net("net")
for _ in range(600):
    model(batch()).sum().backward()
sync("between")
model(batch()).sum().backward()
