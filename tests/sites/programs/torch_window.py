"""Warms up while the window is shut, and then opens it twice."""

from torch_model import Net, batch, cuda, labels, sync

model = Net("net")
for _ in range(2):
    recorded = len(labels)
    model(batch()).sum().backward()
    del labels[recorded:]
    cuda.cuProfilerStart()
    sync("opened")
    model(batch()).sum().backward()
    cuda.cuProfilerStop()
