"""Trains ResNet-18 on augmented images, and the GPU is mostly idle.

Finding: the DataLoader decodes and augments each batch on the main thread, while the GPU waits.
With --workers it does that in other processes.
"""

import argparse
import io
import time

import torch
import torchvision
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

BATCH = 64
CLASSES = 100


class Photos(Dataset[tuple[torch.Tensor, int]]):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count, self.jpeg = count, io.BytesIO()
        Image.effect_mandelbrot((320, 240), (-2, -1, 1, 1), 50).save(self.jpeg, "JPEG")
        self.augment = transforms.Compose(
            [transforms.RandomResizedCrop(128), transforms.RandomHorizontalFlip()]
        )

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        photo = Image.open(io.BytesIO(self.jpeg.getvalue())).convert("RGB")
        return transforms.functional.to_tensor(self.augment(photo)), index % CLASSES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=0, help="of the DataLoader")
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--slow-after", type=int, help="wait 50 ms for each batch after this step")
    args = parser.parse_args()

    loader = DataLoader(Photos(args.steps * BATCH), BATCH, num_workers=args.workers)
    model = torchvision.models.resnet18(num_classes=CLASSES).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for step, (images, labels) in enumerate(loader, 1):
        if args.slow_after and step > args.slow_after:
            time.sleep(0.05)
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images.cuda()), labels.cuda())
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            print(f"step {step}: loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
