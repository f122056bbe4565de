"""Makes labelled calls in each way that has a context of its own."""

import contextlib
import functools
import threading

import torch
from torch.profiler import record_function
from torch.utils.checkpoint import checkpoint
from torch_model import Net, batch, mark, sync


class Other(Net):
    pass


class Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        sync("function")
        return x.clone()

    @staticmethod
    def backward(ctx, gradient):
        sync("function back")
        return gradient


class Custom(torch.nn.Module):
    def forward(self, x):
        return Function.apply(x)


class Optimizer(torch.optim.Optimizer):
    def step(self):
        sync("optimizer")


@record_function("decorated")
def decorated():
    sync("decorated")


def forward_in_step(model, barrier):
    barrier.wait()
    losses.append(model(batch()).sum())


def call_in_step(layer, x):
    barrier.wait()
    return layer(x)


models = [Net("plain"), Net("kept"), Net("quiet"), Net("stored"), Custom()]
plain, kept, quiet, stored, custom = models
sync("outside")
mark(torch.ones(1), "outer")
for _ in range(2):
    plain(batch()).sum().backward()
custom(batch()).sum().backward()

loss = kept(batch()).sum()
loss.backward(retain_graph=True), loss.backward()

stored.layers[1].linear.weight.register_post_accumulate_grad_hook(lambda _: sync("gradient"))
stored(batch()).sum().backward()

with torch.no_grad():
    quiet(batch())

for name, reentrant in ("reentrant", True), ("recomputed", False):
    models.append(Net(name, functools.partial(checkpoint, use_reentrant=reentrant)))
    for index, block in enumerate([] if reentrant else models[-1].layers):
        block.linear.register_forward_pre_hook(lambda *_, index=index: sync(f"before {index}"))
    models[-1](batch()).sum().backward()

losses, barrier = [], threading.Barrier(2)
pair = Net("first", call_in_step), Other("second", call_in_step)
threads = [threading.Thread(target=forward_in_step, args=(model, barrier)) for model in pair]
[thread.start() for thread in threads], [thread.join() for thread in threads]
sum(losses).backward()

for _ in range(20):
    with contextlib.suppress(ValueError):
        mark(torch.ones(1), "fails")
sync("after failing")

with record_function("step"):
    sync("in step")
    with contextlib.suppress(ValueError), record_function("part"):
        sync("in part")
        raise ValueError
    decorated()
    Optimizer(plain.parameters(), {}).step()
sync("after step")
