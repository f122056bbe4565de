"""A compiled layer, forward and backward. Small whole numbers are exact under any tuning."""

import torch


@torch.compile(fullgraph=True)
def layer(x, weights):
    return torch.relu(x @ weights + 1).sum(dim=1)


torch.manual_seed(0)
weights = torch.randint(-2, 3, (128, 128)).float().cuda().requires_grad_()
for _ in range(5):
    total = layer(torch.randint(-2, 3, (256, 128)).float().cuda(), weights).sum()
    total.backward()
    print(total.item(), weights.grad.double().sum().item())
