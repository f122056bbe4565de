"""Trains for a while, and gets slower half-way: `long_job.py SECONDS [loader|kernels]`.

It prints when that was, in seconds since the epoch.
"""

import sys
import time

import torch
import torchvision

SECONDS, FAULT = float(sys.argv[1]), sys.argv[2:]
has_slowed = False


class Batches(torch.utils.data.IterableDataset):
    def __iter__(self):
        images = torch.randn(64, 3, 224, 224).pin_memory()
        labels = torch.randint(1000, (64,)).pin_memory()
        while True:
            if has_slowed and FAULT == ["loader"]:
                time.sleep(0.02)
            yield images, labels


model = torchvision.models.resnet50().cuda().to(memory_format=torch.channels_last)
optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
table = torch.ones(1 << 30, device="cuda")
began = None
for images, labels in torch.utils.data.DataLoader(Batches(), batch_size=None):
    images, labels = images.cuda(non_blocking=True), labels.cuda(non_blocking=True)
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.bfloat16):
        loss = torch.nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    table[: 1 << (30 if has_slowed and FAULT == ["kernels"] else 10)].cumsum_(0).sin_()
    loss.item()
    began = began or time.time()
    if not has_slowed and time.time() > began + SECONDS / 2:
        has_slowed = True
        print(time.time(), flush=True)
    if time.time() > began + SECONDS:
        break
