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

    return lambda: torch.relu(x * weight + bias), 400


def encoder():
    layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).cuda().half().eval()
    tokens = torch.randn(1, 128, 512, device="cuda").half()

    return torch.inference_mode()(lambda: model(tokens)), 6


def training(model, optimizer, inputs, labels):
    def iteration():
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        optimizer.step()

    return iteration, 1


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
def workload_named(name):
    """A function, and how many calls of it make a step."""
    return {f.__name__: f for f in (tiny_tensors, encoder, resnet, swin)}[name]()


def timed(iteration, count):
    """The first part is not timed: it wins the GPU and the caches back from the last worker."""
    torch.cuda._sleep(1)  # also marks where a step begins in a list of kernels
    for _ in range(count // 3):
        iteration()
    torch.cuda.synchronize()
    began_ns = time.perf_counter_ns()
    for _ in range(count):
        iteration()
    torch.cuda.synchronize()
    return time.perf_counter_ns() - began_ns


def main():
    commands, answers, *options = sys.argv[1:]
    # Starting and stopping torch.profiler, and processing its records, are not timed.
    profile = functools.partial(torch.profiler.profile, with_stack="--with-stack" in options)
    around = profile if "--torch-profiler" in options else contextlib.nullcontext
    with open(commands) as commands, open(answers, "w", buffering=1) as answers:
        for command in commands:
            if command.strip() == "start":
                torch.manual_seed(0)
                torch.cuda.synchronize()
                print(os.getpid(), file=answers)
                continue
            workload = workload_named(command.strip())
            with around():
                took_ns = timed(*workload)
            print(took_ns, file=answers)


if __name__ == "__main__":
    main()
