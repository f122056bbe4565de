"""Trains ResNet-50 from random weights for a few steps, with repeatable results."""

import torch
import torchvision

torch.manual_seed(0)
torch.use_deterministic_algorithms(True, warn_only=True)

model = torchvision.models.resnet50(weights=None).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
for _ in range(3):
    images = torch.randn(16, 3, 224, 224).pin_memory().cuda(non_blocking=True)
    labels = torch.randint(1000, (16,)).cuda()
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    print(loss.item())
print(model.conv1.weight.sum().item())
