"""Compiling, autotuning, capturing and loading are told apart, and from their look-alikes."""

import random

from harness import MS, US, main
from program import TORCH_KERNEL, Program, ProgramCase, doing, loop
from synthetic import meta
from torch_program import TorchProgram, library

TRITON = library("triton/runtime/jit.py", "run")
AUTOTUNER = library("triton/runtime/autotuner.py", "_bench")


def steps(count, extra, program=None):
    """Steps of 4 ms, with `extra` called before each with the program and the step's number."""
    program = program or Program("train.py")
    for index in range(1, count + 1):
        extra(program, index)
        program.launch(TORCH_KERNEL, 2 * MS, 11)
        program.launch("head", 2 * MS, 12)
        program.synchronize(13)
    return program


def trial(program, kernel, line=10):
    program.launch(kernel, 300 * US, line)
    program.record(1, line)
    program.launch(kernel, 300 * US, line)
    program.record(2, line)
    program.wait_for(2, line)
    program.elapsed(1, 2, line)


def tune(program, _, stem="cudnn_conv"):
    program.host(20 * MS)
    for algorithm in range(10):
        trial(program, f"{stem}_{algorithm}")


def compile_code(program, _=None, time_ns=50 * MS):
    program.host(time_ns)
    program.call("setup", "cuModuleLoadData", 200 * US, 10)


def capture(program, ending="cuGraphInstantiateWithFlags", first=True):
    program.call("setup", "cuStreamBeginCapture", 10 * US, 10, stream=1)
    for _ in range(40):
        program.call("kernel", "cuLaunchKernel", 5 * US, 10, ["captured"], name="node", stream=1)
    program.call("setup", ending, 900 * US, 10)
    tags = ["first"] * first
    row = program.call("graph", "cuGraphLaunch", 5 * US, 10, tags, name="graph 1", stream=0)
    program.run_on_gpu(row, MS, program.now_ns)


class Recurring(ProgramCase):
    def recurring(self, program):
        first = self.findings(program)[0]
        self.assertEqual(first["kind"], "warmup")
        self.assertIn("keeps recurring", first["message"])
        self.assertNotIn("Run the code once", first["remedy"])
        return first

    def test_cudnn_tunes_each_shape(self):
        program = steps(20, tune)
        found = self.recurring(program)
        self.assert_has(found, cause="autotune", site="train.py:10")
        self.assertIn("torch.backends.cudnn.benchmark", found["remedy"])
        least_ns, most_ns = (found["evidence"][f"{end}_saving_ns"] for end in ("least", "most"))
        self.assertLess(least_ns, found["saving_ns"])
        self.assertLess(found["saving_ns"], most_ns)
        self.assert_near(most_ns, 18 * 26 * MS, 0.1)
        self.assertEqual(self.kinds(program), ["warmup"])

    def test_tuning_in_the_first_step_alone_does_not_recur(self):
        program = steps(200, lambda program, index: index == 1 and tune(program, index))
        self.assertNotIn("recurring", self.json(program.rows())["verdict"]["message"])
        self.assertNotIn("autotune", [f["cause"] for f in self.findings(program) if f["saving_ns"]])

    def test_the_users_own_benchmark_is_no_tuner(self):
        program = steps(20, lambda program, _: [trial(program, "my_conv") for _ in range(10)])
        self.assertNotIn("autotune", [found["cause"] for found in self.findings(program)])

    def test_tritons_tuner_gets_its_own_remedy(self):
        def tune_triton(program, index):
            with program.inside(AUTOTUNER):
                tune(program, index, "matmul")

        found = self.recurring(steps(20, tune_triton, TorchProgram()))
        self.assertEqual(found["cause"], "autotune")
        self.assertIn("@triton.autotune", found["remedy"])
        self.assertNotIn("cudnn", found["remedy"])

    def test_compiling_is_told_by_its_compiler(self):
        def in_triton(program, _):
            with program.inside(TRITON):
                compile_code(program)

        for program, words in (
            (steps(20, in_triton, TorchProgram()), "tl.constexpr"),
            (steps(20, compile_code, Program()), "Compile and load each module once"),
        ):
            with self.subTest(words):
                found = self.recurring(program)
                self.assertEqual(found["cause"], "compile")
                self.assertIn(words, found["remedy"])
                self.assert_near(found["saving_ns"], 18 * 50 * MS, 0.06)

    def test_a_loop_that_always_compiles_has_its_steps(self):
        program = Program("train.py")
        for _ in range(8):
            program.launch("initialize", 3 * MS, 2)
        verdict = self.json(steps(20, compile_code, program).rows())["verdict"]
        self.assertEqual(verdict["steps"], 20)

    def test_a_line_that_compiles_for_each_round_of_its_calls(self):
        program = Program("sweep.py")
        for _ in range(8):
            compile_code(program)
            program.launched.clear()
            doing(*[("launch", "loop_add_fusion", 80 * US, 10)] * 20)(program)
        program.synchronize(11)
        found = self.recurring(program)
        self.assert_has(found, cause="compile", site="sweep.py:10")
        self.assert_near(found["saving_ns"], 7 * 50 * MS, 0.15)

    def test_a_tuners_trials_are_not_the_steps(self):
        program = TorchProgram()
        for _ in range(6):
            with program.inside(AUTOTUNER):
                for _ in range(300):
                    doing(("launch", "clear", 50 * US, 10), ("record", 1, 10))(program)
                    doing(("launch", "swish", 50 * US, 10), ("record", 2, 10))(program)
                    program.elapsed(1, 2, 10)
            doing(*[("launch", "swish", 50 * US, 10)] * 40)(program)
        program.synchronize(11)
        self.assertEqual(self.recurring(program)["cause"], "autotune")
        self.assertEqual(self.json(program.rows())["verdict"]["steps"], 240)

    def test_a_capture_over_several_lines_is_one_finding(self):
        def turn(program, _):
            program.call("setup", "cuStreamBeginCapture", US, 7, stream=1)
            capture(program)
            program.call("setup", "cuGraphExecDestroy", 300 * US, 14)

        self.assertEqual(self.kinds(steps(50, turn, Program())), ["warmup"])

    def test_a_load_with_no_pause_before_it_is_no_compile(self):
        found = self.recurring(
            steps(50, lambda p, _: p.call("setup", "cuModuleLoadData", 3 * MS, 10), Program())
        )
        self.assertEqual(found["cause"], "lazy_load")

    def test_a_warm_up_that_meets_new_kernels_is_not_told_to_warm_up(self):
        program = Program("serve.py")
        for size in range(5):
            doing(*[("launch", f"layer_{size}", 900 * US, 10)] * 20)(program)
            program.call("setup", "cuLibraryLoadData", 50 * MS, 10)
            program.launch(f"gemm_{size}", 100 * US, 10)
            program.synchronize(9)
        verdict = self.json(steps(30, lambda *_: None, program).rows())["verdict"]
        self.assertNotIn("recurring", verdict["message"])

    def test_a_compiler_that_makes_other_calls_before_its_load(self):
        def in_numba(program, _):
            program.pause("running", 40 * MS, 10, [library("numba/cuda/dispatcher.py", "compile")])
            program.call("memory", "cuMemAlloc", 10 * US, 10)
            compile_code(program, time_ns=MS)

        program = steps(12, in_numba)
        self.assert_near(self.recurring(program)["saving_ns"], 11 * 41 * MS, 0.05)
        self.assertEqual(self.kinds(program), ["warmup"])

    def test_inductors_work_around_a_capture_is_part_of_it(self):
        def record(program, _):
            with program.inside(library("torch/_inductor/cudagraph_trees.py", "record_function")):
                doing(("synchronize", 10), ("host", 5 * MS), ("free", 10))(program)
                capture(program)
            program.launch("triton_poi_fused_add_0", 10 * US, 10)

        program = steps(40, record, TorchProgram())
        found = self.recurring(program)
        self.assertEqual(found["cause"], "capture")
        self.assertGreater(found["saving_ns"], 38 * 5 * MS)
        self.assertEqual(self.kinds(program), ["warmup"])

    def test_a_reading_after_a_warm_up_needs_real_start_up_to_be_spoiled(self):
        def program(compile_ns):
            program = steps(1, lambda *_: None)
            program.clock(2)

            def extra(program, index):
                program.host(20 * MS * (index < 3))
                if index == 1 and compile_ns:
                    compile_code(program, time_ns=compile_ns)
                program.launch(f"shape_{min(index, 3)}", 10 * US, 10)

            steps(25, extra, program).clock(20)
            return program

        self.assertNotIn("warmup", self.kinds(program(0)))
        self.assertIn("did not reach that code", self.only("warmup", program(300 * MS))["remedy"])

    def test_code_that_loads_after_a_graphs_first_launch_is_not_its_capture(self):
        program = Program("serve.py")
        with program.capture(3) as graph:
            program.launch("model", 200 * US, 4)
        program.synchronize(5)
        program.clock(6)
        for index in range(40):
            program.replay(graph, 7)
            if not index:
                program.call("setup", "cuLibraryLoadData", 20 * MS, 8)
            program.launch("argmax", 10 * US, 8)
            program.item(8)
        program.clock(9)
        self.assertEqual(self.only("warmup", program)["cause"], "lazy_load")

    def test_a_graph_that_is_made_anew(self):
        found = self.recurring(steps(50, lambda program, _: capture(program), Program()))
        self.assertEqual(found["cause"], "capture")
        self.assertIn("cudaGraphExecUpdate", found["remedy"])

    def test_updating_a_graph_is_not_start_up(self):
        def update(program, index):
            capture(program) if index == 1 else capture(program, "cuGraphExecUpdate", first=False)

        report = self.json(steps(100, update, Program()).rows())
        self.assertNotIn("warmup", [found["kind"] for found in report["findings"]])
        self.assertEqual(report["verdict"]["kind"], "gpu-bound")
        self.assertEqual(report["steps"][50]["startup_ns"], 0)

    def test_a_librarys_plan_is_one_finding(self):
        def turn(program, _):
            with program.having(native="2+0x10"):
                program.call("setup", "cuModuleLoadData", 2 * MS, 10)
                program.copy("HtoD", 8, 10)
            program.launch("fft", MS, 11)
            with program.having(native="2+0x20"):
                program.wait("setup", "cuModuleUnload", program.idle_at_ns(), 12)
                program.free(12)

        program = TorchProgram()
        program.file = "app.cu"
        program.calls[0]["site"] = "app.cu:1"
        program.stacks.rows.append(meta("module", "number=2 path=%2Flib%2Flibcufft.so.12"))
        for index in range(100):
            turn(program, index)
        self.assertIn("cuFFT does that for each new plan", self.recurring(program)["remedy"])
        self.assertEqual(self.kinds(program), ["warmup"])

    def test_what_recurs_ranks_above_what_is_paid_once(self):
        for seed in range(8):
            with self.subTest(seed):
                chance = random.Random(seed)
                program = Program("train.py")
                program.clock(2)
                compile_code(program, time_ns=chance.randrange(3000, 30000) * MS)
                program.launch("weights", MS, 3)
                program.synchronize(4)
                program.clock(5)
                time_ns = chance.randrange(15, 60) * MS
                steps(30, lambda p, _, ns=time_ns: compile_code(p, time_ns=ns), program)
                self.assertEqual(self.recurring(program)["cause"], "compile")


class SlowSteps(ProgramCase):
    def recompiling(self, short_bytes):
        def extra(program, index):
            if index == 31:
                compile_code(program, time_ns=900 * MS)
            size = short_bytes if index == 31 else 1 << 16
            program.copy("HtoD", size, 10, "cudaMemcpyAsync", pinned=True)

        return self.only("slow_step", steps(60, extra))

    def test_a_short_batch_shows_in_its_upload(self):
        found = self.recompiling(1 << 15)
        self.assertEqual(found["cause"], "compile")
        self.assertIn("uploads 32.0 KiB, and its neighbour 64.0 KiB", found["message"])

    def test_with_no_such_sign_it_says_how_to_find_out(self):
        found = self.recompiling(1 << 16)
        self.assertNotIn("another shape", found["message"])
        self.assertIn("TORCH_LOGS=recompiles", found["remedy"])

    def test_a_new_kernel_is_paid_once_and_has_no_saving(self):
        def extra(program, index):
            if index == 31:
                compile_code(program, time_ns=900 * MS)
            program.launch("summary" if index == 31 else "prepare", 10 * US, 10)

        found = self.only("slow_step", steps(60, extra))
        self.assertIn("a kernel that had not yet run", found["message"])
        self.assertIsNone(found["saving_ns"])

    def test_turns_on_several_streams_are_one_step(self):
        turn = doing(*(("launch", "solve", 2 * MS, 5, 1 + stream) for stream in range(6)))
        report = self.json(loop(50, turn).rows())
        self.assertEqual(report["verdict"]["steps"], 50)
        self.assert_near(report["verdict"]["step_ns"], 2 * MS)
        self.assertEqual(report["findings"], [])


class Stalls(ProgramCase):
    def program(self, holds_ns):
        """A thread's copy meets the driver's lock in the profiler's event before it."""
        program = Program()
        for index in range(6):
            program.launch("model", 200 * MS, 5)
            began_ns = program.now_ns
            cells = {"name": f"new{index}", "stream": 0, "blocked_ns": holds_ns - 10 * US}
            program.call("kernel", "cudaLaunchKernel", holds_ns, 6, ["first"], **cells)
            with program.on_thread(2):
                program.now_ns = began_ns + 200 * MS
                program.copy("HtoD", 1 << 20, 20, "cudaMemcpyAsync", pinned=True, stream=2)
                program.calls[-1].update(self_ns=190 * MS, tags="")
            program.synchronize(7)
        return program

    def test_a_stall_behind_a_load_is_not_the_profilers(self):
        report = self.json(self.program(200 * MS).rows())
        found = report["findings"][0]
        self.assert_has(found, kind="hidden_sync", cause="lazy_load", site="app.cu:6")
        self.assertIn("stalled another thread", found["message"])
        self.assertIn("app.cu:20", found["message"])
        profiler = next(part for part in report["split"] if part["part"] == "profiler")
        self.assertLess(profiler["time_ns"], MS)

    def test_a_copy_that_waits_on_the_gpu_for_a_first_launch(self):
        def program(is_first):
            program = Program()
            for index in range(6):
                program.launch("model", 200 * MS, 5, 1)
                program.launch(f"new{index}" if is_first else "model", 10 * US, 6, 1)
                program.ends_ns[2].append(program.calls[-1]["gpu_start_ns"])
                with program.on_thread(2):
                    program.copy("HtoD", 1 << 16, 20, "cudaMemcpyAsync", pinned=True, stream=2)
                program.synchronize(7)
            return program

        found = self.only("hidden_sync", program(True))
        self.assert_has(found, cause="lazy_load", site="app.cu:6")
        self.assertNotIn("hidden_sync", self.kinds(program(False)))

    def test_with_no_such_load_it_is(self):
        messages = [found["message"] for found in self.findings(self.program(20 * US))]
        self.assertNotIn("stalled", " ".join(messages))


if __name__ == "__main__":
    main()
