"""A model whose own operator calls the fake driver, so that PyTorch needs no GPU."""

import atexit
import ctypes
import json
import threading

import torch
from torch import nn

cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
labels, in_turn, told = [], threading.Lock(), {}
atexit.register(lambda: print(json.dumps(told | {"labels": labels})))


def sync(label):
    with in_turn:
        labels.append(label)
        cuda.cuCtxSetCurrent(context), cuda.cuCtxSynchronize()


@torch.library.custom_op("test::mark", mutates_args=())
def mark(x: torch.Tensor, label: str) -> torch.Tensor:
    sync(label)
    if label == "fails":
        raise ValueError(label)
    if label == "outer":
        mark(x, "inner"), sync("outer again")
    return x * 2


def remember_label(ctx, inputs, output):
    ctx.label = inputs[1]


mark.register_fake(lambda x, label: torch.empty_like(x))
mark.register_autograd(
    lambda ctx, gradient: (mark(gradient, f"{ctx.label} back"), None), setup_context=remember_label
)


class Attention(nn.Module):
    def __init__(self, label):
        super().__init__()
        self.label = label

    def forward(self, x):
        return mark(x, self.label)


class Block(nn.Module):
    def __init__(self, label):
        super().__init__()
        self.linear, self.attention = nn.Linear(4, 4, bias=False), Attention(label)

    def forward(self, x):
        return self.attention(self.linear(x))


class Net(nn.Module):
    """Its calls are labelled `NAME 0` and `NAME 1`, and in the backward pass `NAME 1 back`."""

    def __init__(self, name, call=lambda layer, x: layer(x)):
        super().__init__()
        self.layers, self.call = nn.ModuleList(Block(f"{name} {i}") for i in range(2)), call

    def forward(self, x):
        for layer in self.layers:
            x = self.call(layer, x)
        return x


def batch():
    return torch.ones(2, 4, requires_grad=True)
