"""Loops of different make, none annotated: `loops.py NAME [OPTION]`.

Each prints how many steps it took and their median, by its own clock. One that knows when
its last step ended returns that time.
"""

import itertools
import json
import os
import queue
import random
import statistics
import sys
import tempfile
import threading
import time

OPTIONS = sys.argv[2:]
starts_ns = []


def tick():
    starts_ns.append(time.perf_counter_ns())


def mlp(*widths):
    from torch import nn

    pairs = [(nn.Linear(a, b), nn.GELU()) for a, b in itertools.pairwise(widths)]
    return nn.Sequential(*itertools.chain(*pairs))


def encoder(width, layers):
    from torch import nn

    layer = nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True)
    return nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)


def lightning():
    """Three epochs, each with a validation and a checkpoint. `pin` pins the batches."""
    import lightning
    import torch
    import torchvision

    class Classifier(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = torchvision.models.resnet18(num_classes=10)
            self.extra = torch.randn(16 << 20, pin_memory="pin" in OPTIONS)

        def training_step(self, batch, _):
            tick()
            prior = self.extra.to(self.device, non_blocking=True).mean()
            loss = torch.nn.functional.cross_entropy(self.net(batch[0]) + prior, batch[1])
            self.log("loss", loss)
            return loss

        def validation_step(self, batch, _):
            self.log("accuracy", (self.net(batch[0]).argmax(1) == batch[1]).float().mean())

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters())

    def loader(count):
        data = torch.randn(count, 3, 64, 64), torch.randint(10, (count,))
        return torch.utils.data.DataLoader(torch.utils.data.TensorDataset(*data), 32, num_workers=2)

    with tempfile.TemporaryDirectory() as folder:
        trainer = lightning.Trainer(
            max_epochs=3, devices=1, default_root_dir=folder, enable_progress_bar=False
        )
        trainer.fit(Classifier(), loader(32 * 25), loader(32 * 8))


def accumulation():
    """An optimizer step for every four batches."""
    import torch

    net = encoder(512, 4).cuda()
    optimizer = torch.optim.AdamW(net.parameters())
    batches = [torch.randn(16, 128, 512) for _ in range(8)]
    for i in range(160):
        if i % 4 == 0:
            tick()
        with torch.autocast("cuda", torch.bfloat16):
            loss = net(batches[i % 8].cuda()).square().mean() / 4
        loss.backward()
        if i % 4 == 3:
            torch.nn.utils.clip_grad_norm_(net.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
    torch.cuda.synchronize()
    return time.perf_counter_ns()


def graph_network():
    """No two batches have the same numbers of nodes and edges."""
    import torch
    from torch_geometric import data, loader, nn

    def graph():
        nodes = random.randint(20, 3000)
        edges = torch.randint(nodes, (2, nodes * random.randint(2, 12)))
        return data.Data(torch.randn(nodes, 64), edges, y=torch.randint(4, (1,)))

    batches = loader.DataLoader([graph() for _ in range(236)], 8, shuffle=True)
    convolutions = torch.nn.ModuleList(nn.GCNConv(64, 64) for _ in range(5))
    net = torch.nn.ModuleList([convolutions, torch.nn.Linear(64, 4)]).cuda()
    optimizer = torch.optim.Adam(net.parameters())
    for _ in range(4):
        total = 0.0
        for batch in batches:
            tick()
            batch = batch.to("cuda")
            x = batch.x
            for convolution in convolutions:
                x = convolution(x, batch.edge_index).relu()
            scores = net[1](nn.global_mean_pool(x, batch.batch))
            loss = torch.nn.functional.cross_entropy(scores, batch.y)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item()


def compiled():
    """torch.compile; with `graphs`, a step is a few graph launches."""
    import torch

    net = mlp(1024, 4096, 4096, 4096, 1024).cuda()
    forward = torch.compile(net, mode="reduce-overhead" if "graphs" in OPTIONS else None)
    optimizer = torch.optim.SGD(net.parameters(), 0.01)
    x = torch.randn(2048, 1024, device="cuda")
    for _ in range(120):
        tick()
        optimizer.zero_grad()
        loss = forward(x).square().mean()
        loss.backward()
        optimizer.step()
        loss.item()  # with no wait, the program's clock would time only the launches


def heat():
    """CuPy: a stencil, whose residual is read on every tenth step."""
    import cupy

    u = cupy.random.rand(512, 512, dtype=cupy.float32)
    for i in range(400):
        tick()
        new = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        if i % 10 == 9:
            float(abs(new - u[1:-1, 1:-1]).max())
        u[1:-1, 1:-1] = new


def server():
    """A worker thread answers requests of uneven size, which arrive at uneven times."""
    import torch

    net, requests = encoder(768, 12).cuda().eval(), queue.Queue()

    @torch.no_grad()
    def serve():
        while True:
            tick()
            if (request := requests.get()) is None:
                return starts_ns.pop()
            net(request.cuda()).mean(1).cpu()

    inputs = [torch.randn(random.randint(1, 8), random.randint(16, 400), 768) for _ in range(150)]
    worker = threading.Thread(target=serve)
    worker.start()
    for request in [*inputs, None]:
        time.sleep(random.expovariate(1 / 0.012))
        requests.put(request)
    worker.join()


def chat():
    """Requests of uneven length, answered token by token. A step is a token."""
    import torch
    import transformers

    config = transformers.GPT2Config(n_layer=4, n_embd=256, n_head=4)
    net = transformers.GPT2LMHeadModel(config).cuda().eval().requires_grad_(False)
    for _ in range(12):
        tokens, cache = torch.randint(1000, (1, random.randint(5, 200))).cuda(), None
        for _ in range(random.randint(4, 40)):
            tick()
            out = net(tokens, past_key_values=cache, use_cache=True)
            tokens, cache = out.logits[:, -1:].argmax(-1), out.past_key_values
            tokens.item()
        time.sleep(random.uniform(0, 0.05))


def ddp():
    """Under torchrun. The ranks can share one GPU, since each claims a host of its own."""
    os.environ.update(NCCL_HOSTID=os.environ["RANK"], NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    import torch

    torch.distributed.init_process_group("nccl")
    net = torch.nn.parallel.DistributedDataParallel(encoder(256, 3).cuda())
    optimizer = torch.optim.AdamW(net.parameters())
    for _ in range(60):
        tick()
        loss = net(torch.randn(8, 64, 256).cuda()).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
    torch.distributed.destroy_process_group()


def healthy():
    """Unless an option plants a fault: `stall`, `save`, `leak`, `grow` or `log`."""
    import torch

    net = mlp(512, 2048, 2048, 10).cuda()
    optimizer = torch.optim.Adam(net.parameters())
    x, y = torch.randn(1024, 512).pin_memory(), torch.randint(10, (1024,), device="cuda")
    kept, table = [], torch.ones(300, 1 << 22, device="cuda") if "grow" in OPTIONS else None
    for step in range(1, 301):
        tick()
        if "stall" in OPTIONS and step % 50 == 0:
            time.sleep(0.05)
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(net(x.cuda(non_blocking=True)), y)
        loss.backward()
        optimizer.step()
        if "leak" in OPTIONS:
            kept.append(torch.zeros(1 << 20, device="cuda"))
        if "grow" in OPTIONS:
            table[:step].sin_()
        loss.item()
        if "log" in OPTIONS:
            kept += range(1000)
            sum(kept * 2)
        if "save" in OPTIONS and step % 100 == 20:
            with tempfile.TemporaryFile() as file:
                torch.save([net.state_dict(), optimizer.state_dict()], file)


if __name__ == "__main__":
    random.seed(1)
    end_ns = globals()[sys.argv[1]]()
    times_ns = [b - a for a, b in itertools.pairwise([*starts_ns, end_ns] if end_ns else starts_ns)]
    # The first step is warm-up, as in the report. Where the host's speed changes in mid-run, one
    # step more or fewer can move the median of a few dozen from one speed to the other.
    median_ns = statistics.median(times_ns[1:])
    print(json.dumps({"steps": len(starts_ns), "median_ns": median_ns, "times_ns": times_ns}))
