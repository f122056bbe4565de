"""Trains ResNet-50 for SECONDS. Half-way its loader gets slower, and it prints the time of day."""

import sys
import time

import torch
import torchvision

SECONDS = float(sys.argv[1])
has_slowed = False


class Batches(torch.utils.data.IterableDataset):
    def __iter__(self):
        images = torch.randn(64, 3, 224, 224).pin_memory()
        labels = torch.randint(1000, (64,)).pin_memory()
        while True:
            if has_slowed:
                time.sleep(0.03)
            yield images, labels


model = torchvision.models.resnet50().cuda().to(memory_format=torch.channels_last)
optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
began = None
for images, labels in torch.utils.data.DataLoader(Batches(), batch_size=None):
    images, labels = images.cuda(non_blocking=True), labels.cuda(non_blocking=True)
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.bfloat16):
        loss = torch.nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    loss.item()
    began = began or time.time()
    if not has_slowed and time.time() > began + SECONDS / 2:
        has_slowed = True
        print(time.time(), flush=True)
    if time.time() > began + SECONDS:
        break
