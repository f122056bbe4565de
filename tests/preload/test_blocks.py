"""syncprof.record(): each block is a whole trace of what began inside it."""

import json
import os
import random
import subprocess
import sys
import threading

import fake_nvtx
from causality import impossible_times
from cupti_case import CuptiCase
from fake_case import FakeCase
from fake_cuda import FOREVER, MS, US, Cuda, capture, compute, drain_writer, sleep
from harness import BUILD, LIBRARY, ROOT, SYNCPROF, Trace, main
from trace_files import read_trace

PACKAGE = {"PYTHONPATH": ROOT / "python", "PATH": f"{BUILD}:{os.environ['PATH']}"}
FACTS = "symbol", "site", "module", "file", "frame", "call_context", "gpu", "driver", "stream"


def package():
    """Python's own sleep would not move virtual time on."""
    import syncprof

    syncprof._recording.sleep = lambda seconds: sleep(int(seconds * 1e9))
    return syncprof


def two_blocks():
    syncprof = package()
    cu = Cuda().start()
    first, second, stream = cu.kernel("first"), cu.kernel("second"), cu.stream()
    cu.launch(first, 50 * MS, stream)
    for name, kernel, count in ("a", first, 3), ("b", second, 5):
        with syncprof.record(f"blocks/{name}.csv") as recording:
            for _ in range(count):
                cu.launch(kernel, 2 * MS, stream)
        cu.launch(first, MS, stream)
        assert recording.report().totals.kernel_exec.measured == count
    cu.cuCtxSynchronize()


def random_blocks():
    """Prints the launches of each block, by their grids, which are all different."""
    syncprof = package()
    chance, cu = random.Random(int(os.environ["SEED"])), Cuda().start()
    kernels = [cu.kernel(f"k{number}" + "x" * chance.choice((1, 300))) for number in range(30)]
    streams, opened, inside = [0, cu.stream(), cu.stream()], [], {}
    for grid in range(1, 6000):
        if chance.random() < 0.01 and len(opened) < 4:
            name = f"blocks/{grid}.csv" + chance.choice(("", ".gz"))
            opened.append((name, syncprof.record(name).__enter__()))
            inside[name] = []
        cu.launch(
            chance.choice(kernels), chance.choice((US, MS)), chance.choice(streams), blocks=grid
        )
        for name, _ in opened:
            inside[name].append(grid)
        if chance.random() < 0.05:
            cu.cuCtxSynchronize()
        if opened and chance.random() < 0.012:
            opened.pop(chance.randrange(len(opened)))[1].__exit__()
    cu.cuCtxSynchronize()
    drain_writer()
    print(json.dumps(inside))


def refusal():
    syncprof = package()
    try:
        with syncprof.record("old.csv"):
            pass
    except syncprof.Error as error:
        print(error)


class Blocks(FakeCase):
    def environment(self, env=None):
        return super().environment(PACKAGE | {"SYNCPROF_CONTEXT": 1} | (env or {}))

    def block(self, name):
        trace = read_trace(self.folder / "blocks" / name)
        self.assertEqual(impossible_times(trace)[:3], [])
        self.assert_facts_come_once(trace)
        return trace

    def report(self, name):
        done = self.execute(SYNCPROF, "report", f"blocks/{name}", "--format=json")
        return json.loads(done.stdout)

    def assert_facts_come_once(self, trace):
        facts = [row.cells[1:] for row in trace.rows if row.kind == "meta" and row.name in FACTS]
        self.assertEqual(len(facts), len(set(map(tuple, facts))))
        self.assertEqual(int(trace.meta["rows"]), sum(row.kind != "meta" for row in trace.rows))

    def test_a_block_has_its_own_work_however_late_that_ends(self):
        self.run_program(two_blocks)
        for name, kernel, count in ("a.csv", "first", 3), ("b.csv", "second", 5):
            block = self.block(name)
            self.assertEqual([row.name for row in block.calls], [kernel] * count)
            for row in block.calls:
                self.assert_near(row.exec_ns, 2 * MS)
            report = self.report(name)
            self.assertEqual(report["warnings"], [])
            self.assertEqual(report["sites"][0]["function"], "call")
        # It lasts until its work has ended, and not since the process began.
        self.assertAlmostEqual(report["totals"]["wall_ns"], 10 * MS, delta=1.5 * MS)

    def test_the_trace_is_as_without_blocks(self):
        trace = self.profile(two_blocks)
        self.assertEqual(len(trace.find(kind="kernel")), 11)
        self.assertNotIn("window_open", trace.meta)
        self.assert_facts_come_once(trace)

    def test_blocks_are_runs_to_a_diff(self):
        self.run_program(two_blocks)
        done = self.execute(SYNCPROF, "diff", "blocks/b.csv", "blocks/b.csv", "--format=json")
        self.assertAlmostEqual(
            json.loads(done.stdout)["totals"]["wall"]["new"], 10 * MS, delta=2 * MS
        )
        self.assertNotEqual(self.block("a.csv").meta["job"], self.block("b.csv").meta["job"])

    def test_blocks_that_overlap_at_random_each_have_exactly_their_calls(self):
        for seed, more in enumerate(({}, {"SYNCPROF_KEEP": "1M"}, {"SYNCPROF_OUTPUT": os.devnull})):
            with self.subTest(seed=seed):
                done = self.run_program(random_blocks, env={"SEED": seed} | more)
                inside = json.loads(done.stdout)
                self.assertGreater(len(inside), 31)
                for name, grids in inside.items():
                    block = self.block(os.path.basename(name))
                    kernels = block.find(kind="kernel")
                    self.assertEqual([int(row.grid.split("x")[0]) for row in kernels], grids)
                    self.assertNotIn(None, [row.exec_ns for row in kernels])
                    known = {row.symbol for row in block.rows if row.name == "symbol"}
                    self.assertLessEqual({row.symbol for row in kernels}, known)
                for name in list(inside)[::8]:
                    report = self.report(os.path.basename(name))
                    self.assertEqual(report["warnings"], [])
                    self.assertEqual({line["function"] for line in report["lines"]}, {"call"})
                for path in self.traces():
                    self.assert_facts_come_once(Trace(path))

    def test_printing_while_a_block_is_written_mixes_nothing(self):
        def program():
            import syncprof

            cu = Cuda().start()
            kernel = cu.kernel()
            with syncprof.record("blocks/a.csv"):
                for _ in range(20):
                    cu.launch(kernel, US)
                    for _ in range(5000):
                        os.write(1, b"x")

        # In real time, so that the two happen at once.
        done = self.run_program(program, env={"LD_PRELOAD": LIBRARY})
        self.assertEqual(done.stdout, "x" * 100_000)
        self.assertEqual(len(self.block("a.csv").find(kind="kernel")), 20)

    def test_a_block_can_hold_the_first_call(self):
        def program():
            syncprof = package()
            with syncprof.record() as nothing:
                pass
            with syncprof.record("blocks/a.csv"):
                cu = Cuda().start()
                cu.launch(cu.kernel(), MS)
            try:
                nothing.report()
            except syncprof.NothingRecorded as error:
                print(error)

        self.assertIn("had made no CUDA call", self.run_program(program).stdout)
        block = self.block("a.csv")
        self.assertEqual((block.calls[0].api, block.calls[-1].kind), ("cuInit", "kernel"))

    def test_other_threads_count_and_an_outer_range_does_no_harm(self):
        def program():
            syncprof = package()
            cu, nvtx = Cuda().start(), fake_nvtx.Nvtx()
            kernel = cu.kernel()

            def helper():
                cu.cuCtxSetCurrent(cu.context)
                cu.launch(kernel, MS)

            nvtx.push(b"outer")
            compute(MS)
            with syncprof.record("blocks/a.csv"):
                nvtx.push(b"inner")
                cu.launch(kernel, MS)
                nvtx.pop()
                cu.launch(kernel, MS)
                thread = threading.Thread(target=helper)
                thread.start()
                thread.join()
            nvtx.pop()

        self.run_program(program)
        report = self.report("a.csv")
        self.assertEqual(report["warnings"], [])
        self.assertEqual([(r["name"], r["operations"]) for r in report["ranges"]], [("inner", 1)])
        self.assertEqual(sum(line["launches"] for line in report["lines"]), 3)

    def test_leaving_a_block_does_not_wait_for_the_gpu(self):
        def program():
            syncprof = package()
            cu = Cuda().start()
            with syncprof.record() as recording:
                cu.launch(cu.kernel(), FOREVER)
            print("left")
            syncprof._recording.PATIENCE_S = 0.05
            try:
                recording.report()
            except syncprof.Error as error:
                print(error, flush=True)
            os.kill(os.getpid(), 9)

        said = self.run_program(program, status=-9).stdout
        self.assertRegex(said, "^left\nthe block's GPU work has not ended after")

    def test_many_recordings_can_be_held_unread_and_a_name_used_again(self):
        def program():
            syncprof = package()
            cu, held = Cuda().start(), []
            kernel = cu.kernel()
            for count in range(1, 80):
                with syncprof.record("blocks/a.csv" if count > 75 else None) as recording:
                    for _ in range(count):
                        cu.launch(kernel, US)
                held.append(recording)
            print([held[place].report().lines[0].launches for place in (0, 40, 74)])

        self.assertEqual(
            self.run_program(program, env={"TMPDIR": self.folder}).stdout, "[1, 41, 75]\n"
        )
        self.assertEqual(len(self.block("a.csv").calls), 79)
        self.assertEqual(list(self.folder.glob("syncprof-*")), [])

    def test_a_fork_before_the_first_call_stays_out_of_the_block(self):
        def program():
            syncprof = package()
            with syncprof.record("blocks/a.csv"):
                child = os.fork()
                cu = Cuda().start()
                cu.launch(cu.kernel("parent" if child else "child"), MS)
                sleep(30 * MS)
                if not child:
                    os._exit(0)
                os.waitpid(child, 0)

        self.run_program(program)
        self.assertEqual([row.name for row in self.block("a.csv").find(kind="kernel")], ["parent"])

    def test_a_forked_child_is_told_why_it_cannot_record(self):
        def program():
            Cuda().start()
            if os.fork():
                os.wait()
            else:
                refusal()

        self.assertIn("forked", self.run_program(program).stdout)

    def test_settings_that_would_leave_calls_out_are_refused(self):
        (self.folder / "old.csv").write_text("id,kind,")
        for name, value in ("WINDOW", "profiler"), ("EVERY", "1s"), ("MAX_SIZE", "1M"):
            done = self.run_program(refusal, env={f"SYNCPROF_{name}": value})
            self.assertIn("cannot be used with --window", done.stdout)
            self.assertEqual((self.folder / "old.csv").read_text(), "id,kind,")

    def test_a_file_is_one_blocks_alone(self):
        def program():
            syncprof, cu = package(), Cuda().start()
            with syncprof.record("blocks/a.csv") as first:
                cu.launch(cu.kernel(), US)
                code = "import syncprof; syncprof.record('blocks/a.csv').__enter__()"
                print(subprocess.run([sys.executable, "-c", code], capture_output=True).stderr)
            with syncprof.record("blocks/a.csv"):
                cu.launch(cu.kernel("later"), US)
            first.report()

        done = self.run_program(program, status=1)
        self.assertIn("is being recorded to; give each process", done.stdout)
        self.assertIn("has been replaced or removed", done.stderr)
        self.assertEqual([row.name for row in self.block("a.csv").find(kind="kernel")], ["later"])

    def test_only_a_finished_trace_is_replaced(self):
        def program():
            syncprof = package()
            Cuda().start()
            for name in "program.py", "own.csv", ".", "program.py/a.csv":
                try:
                    syncprof.record(name).__enter__()
                except syncprof.Error as error:
                    print(error)

        said = self.run_program(program, env={"SYNCPROF_OUTPUT": "own.csv"}).stdout.splitlines()
        causes = "is not a trace", "is being recorded to", "is not a trace", "cannot write"
        self.assertEqual([cause in line for cause, line in zip(causes, said)], [True] * 4)
        self.assertIn("def program", (self.folder / "program.py").read_text())

    def test_a_file_that_cannot_be_written_is_an_error_and_spares_the_trace(self):
        def program():
            syncprof = package()
            cu = Cuda().start()
            with syncprof.record("gone") as recording:
                os.unlink("gone")
                cu.launch(cu.kernel(), MS)
                compute(MS)
            try:
                recording.report()
            except syncprof.Error as error:
                print(error)

        self.assertEqual(len(self.profile(program).find(kind="kernel")), 1)
        self.assertRegex(self.done.stdout, "cannot write .*gone: No such file")


class BlocksWithCupti(CuptiCase):
    def test_a_block_has_the_nodes_of_a_graph_captured_before_it(self):
        def program():
            syncprof = package()
            cu = Cuda().start()
            kernel, stream = cu.kernel(), cu.stream()
            graph = capture(cu, stream, lambda: [cu.launch(kernel, MS, stream) for _ in range(4)])
            for count in 1, 3:
                with syncprof.record() as recording:
                    for _ in range(count):
                        cu.cuGraphLaunch(graph, stream)
                report = recording.report()
                print(report.traces[0].timer, report.totals.nodes, len(report.warnings))

        self.assertEqual(self.run_program(program, env=PACKAGE).stdout, "cupti 4 0\ncupti 12 0\n")


if __name__ == "__main__":
    main()
