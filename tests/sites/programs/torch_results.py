"""Trains in several ways, and tells all that it can see of them."""

import time

import torch
from torch.profiler import ProfilerActivity, profile, record_function
from torch.utils.data import DataLoader
from torch_model import Net, told


class Samples:
    def __len__(self):
        return 8

    def __getitem__(self, index):
        with record_function("sample"):
            return torch.nn.Tanh()(torch.full((4,), index / 8))


def train(name, wrap=lambda model: model, workers=0):
    torch.manual_seed(0)
    model = Net(name)
    optimizer, run = torch.optim.SGD(model.parameters(), 0.1), wrap(model)
    time.sleep(0.25)  # by when it is seen that the last model's addresses are this one's
    options = {"multiprocessing_context": "fork", "timeout": 60} if workers else {}
    for samples in DataLoader(Samples(), 4, num_workers=workers, **options):
        with record_function("step"):
            optimizer.zero_grad(), run(samples).sum().backward(), optimizer.step()
    told[name] = [weight.tolist() for weight in model.parameters()]


train("eager")
train("forked", workers=2)
with profile(activities=[ProfilerActivity.CPU], record_shapes=True) as profiler:
    train("profiled")
told["events"] = [
    (event.name, event.input_shapes, event.sequence_nr, getattr(event.cpu_parent, "name", None))
    for event in profiler.events()
]
train("compiled", lambda model: torch.compile(model, fullgraph=True))
