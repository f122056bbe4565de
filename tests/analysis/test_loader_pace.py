"""What other remedies are promised in a loop that waits for a DataLoader's workers."""

import random

from harness import MS, US, main
from program import TORCH_KERNEL, Program, ProgramCase, doing
from test_idle import LOADER, NEW_WORKERS, OWN_BATCH, WORKERS_BATCH, pausing

DOUBT = "until the DataLoader's workers keep up"
PIPE = "/usr/lib/python3/multiprocessing/connection.py"
STEPS, LAUNCHES, DISPATCH_NS = 160, 100, 35 * US
HOST_NS = 4 * MS  # of a step


def launch_slowly(program, launches=LAUNCHES):
    for index in range(launches):
        program.host(DISPATCH_NS)
        program.launch(f"{TORCH_KERNEL}{index}", 3 * US, 20 + index % 5)
    program.item(30)


def fed(workers, batch_ns, launches=LAUNCHES, state="lock", inside=WORKERS_BATCH):
    """As in PyTorch, the workers take turns, and each is asked for two batches ahead."""
    program, ready_ns = Program("app.py"), []

    def ask():
        free_ns = ready_ns[-workers] if len(ready_ns) >= workers else 0
        ready_ns.append(max(free_ns, program.now_ns) + batch_ns)

    for _ in range(2 * workers):
        ask()
    for step in range(STEPS):
        if waiting_ns := program.until(ready_ns[step]):
            program.pause(state, waiting_ns, 10, inside)
        ask()
        launch_slowly(program, launches)
    return program


def loading(*pauses, every=1):
    pause = doing(*(("pause", state, time_ns, 10, inside) for state, time_ns, inside in pauses))
    return pausing(pause, lambda step: (step - 1) % every == 0, STEPS, work=launch_slowly)


class LoaderPace(ProgramCase):
    def test_the_loader_comes_before_launches_that_take_longer(self):
        piped = (*LOADER, (PIPE, 257, "poll"), ("/usr/lib/python3/selectors.py", 415, "select"))
        for state, inside in ("lock", WORKERS_BATCH), ("io", piped):
            with self.subTest(state):
                report = self.json(fed(1, 5500 * US, state=state, inside=inside).rows())
                loader, launches = report["findings"][:2]
                self.assertEqual(loader["cause"], "data_loader")
                self.assertNotIn(DOUBT, loader["remedy"])
                self.assertEqual(launches["kind"], "launch_bound")
                self.assertGreater(launches["time_ns"], loader["time_ns"])
                self.assertIn(DOUBT, launches["remedy"])
                self.assertIn("waiting for the DataLoader's workers", report["verdict"]["message"])

    def test_a_verdict_that_blames_the_loader_does_so_once(self):
        message = self.json(fed(1, 12 * MS).rows())["verdict"]["message"]
        self.assertIn("the GPU waits for the data loader", message)
        self.assertNotIn("DataLoader", message)

    def test_a_saving_is_doubted_just_where_fewer_launches_gain_nothing(self):
        chance = random.Random(1)
        for workers in 1, 2, 4, 8, 12:
            for low, high in (0.1, 0.3), (1.15, 2):
                batch_ns = int(workers * HOST_NS * chance.uniform(low, high))
                with self.subTest(workers=workers, batch_ns=batch_ns):
                    program, quicker = fed(workers, batch_ns), fed(workers, batch_ns, LAUNCHES // 4)
                    remedy = self.only("launch_bound", program)["remedy"]
                    self.assertEqual(DOUBT in remedy, quicker.now_ns > 0.95 * program.now_ns)

    def test_workers_that_deliver_together_are_not_taken_for_slow_samples(self):
        self.assertIn("do not keep up", self.only("slow_step", fed(4, 40 * MS))["remedy"])
        rare = loading(("lock", 50 * MS, WORKERS_BATCH), every=40)
        self.assertIn("A batch was slow to load", self.only("slow_step", rare)["remedy"])

    def test_waits_that_a_quicker_loop_would_not_lengthen_raise_no_doubt(self):
        starting = ("running", 2 * MS, NEW_WORKERS), ("lock", 10 * MS, WORKERS_BATCH)
        for name, program in {
            "no workers": loading(("lock", 2 * MS, (*OWN_BATCH, WORKERS_BATCH[-1]))),
            "receiving a batch that is ready": loading(("io", MS, (*LOADER, (PIPE, 216, "recv")))),
            "looking for one": loading(("running", MS, (*LOADER, (PIPE, 257, "poll")))),
            "short passes": loading(*starting, every=10),
            "a rare slow sample": loading(("lock", 50 * MS, WORKERS_BATCH), every=40),
        }.items():
            with self.subTest(name):
                report = self.json(program.rows())
                self.assertIn("launch_bound", [each["kind"] for each in report["findings"]])
                self.assertNotIn(DOUBT, "".join(each["remedy"] for each in report["findings"]))
                self.assertNotIn("DataLoader", report["verdict"]["message"])


if __name__ == "__main__":
    main()
