"""The PyTorch workloads, as a worker that runs one step at a time. See workers.py."""

import contextlib
import functools
import os
import sys
import time

import torch
import torchvision


def tiny_tensors():
    x, weight, bias = torch.randn(3, 64, device="cuda")

    def step():
        for _ in range(300):
            torch.relu(x * weight + bias)

    return step


def encoder():
    layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).cuda().half().eval()
    tokens = torch.randn(1, 128, 512, device="cuda").half()

    @torch.inference_mode()
    def step():
        for _ in range(5):
            model(tokens)

    return step


def training(model, optimizer, inputs, labels):
    def step():
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        optimizer.step()

    return step


def images_and_labels(count):
    images = torch.randn(count, 3, 224, 224, device="cuda")
    return images, torch.randint(1000, (count,), device="cuda")


def resnet():
    model = torchvision.models.resnet50().cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
    return training(model, optimizer, *images_and_labels(32))


def swin():
    model = torchvision.models.swin_t().cuda()
    return training(model, torch.optim.AdamW(model.parameters()), *images_and_labels(8))


@functools.cache
def step_of(name):
    return {f.__name__: f for f in (tiny_tensors, encoder, resnet, swin)}[name]()


def timed(step):
    """The first part is not timed: it wakes the CPU, and gets the GPU back from the last worker."""
    for _ in range(50):
        torch.cuda.synchronize()
    torch.cuda._sleep(1)  # also marks where a step begins in a list of kernels
    torch.cuda.synchronize()
    began_ns = time.perf_counter_ns()
    step()
    torch.cuda.synchronize()
    return time.perf_counter_ns() - began_ns


def main():
    commands, answers, *options = sys.argv[1:]
    # Starting and stopping torch.profiler, and processing its records, are not timed.
    around = torch.profiler.profile if "--torch-profiler" in options else contextlib.nullcontext
    with open(commands) as commands, open(answers, "w", buffering=1) as answers:
        for command in commands:
            if command.strip() == "start":
                torch.manual_seed(0)
                torch.cuda.synchronize()
                print(os.getpid(), file=answers)
                continue
            step = step_of(command.strip())
            with around():
                took_ns = timed(step)
            print(took_ns, file=answers)


if __name__ == "__main__":
    main()
