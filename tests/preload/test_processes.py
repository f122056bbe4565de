"""Children, descriptors and threads are the program's own business."""

import contextlib
import ctypes
import multiprocessing
import os
import select
import signal
import subprocess
import sys
import threading
from pathlib import Path

from fake_case import PROGRAMS, FakeCase
from fake_cuda import Cuda, sleep
from harness import LIBRARY, MS, US, Trace, main
from sandbox import has_close_range, needs_close_range, refuse_close_range


def launch(count, name="work"):
    cu = Cuda().start()
    kernel = cu.kernel(name)
    for _ in range(count):
        cu.launch(kernel, US)
    return cu, kernel


def launch_and_wait(count):
    launch(count)[0].cuCtxSynchronize()


class Processes(FakeCase):
    def launches(self):
        traces = list(map(Trace, self.traces()))
        self.assertEqual([trace.rows[-1].name for trace in traces], ["end"] * len(traces))
        return sorted(len(trace.find(kind="kernel")) for trace in traces)

    def test_pythons_three_ways_to_start_a_worker(self):
        script = self.folder / "workers.py"
        script.write_text(
            f"import sys\nsys.path.insert(0, {str(Path(__file__).parent)!r})\n"
            "from test_processes import *\n"
            "if __name__ == '__main__':\n"
            "    for count, mode in enumerate(['fork', 'spawn', 'forkserver'], 1):\n"
            "        context = multiprocessing.get_context(mode)\n"
            "        worker = context.Process(target=launch, args=(count,))\n"
            "        worker.start(), worker.join(), print(worker.exitcode)\n"
            "    launch(4)\n"
        )
        done = self.execute(sys.executable, script, env=self.environment())
        self.assertEqual((done.stdout, self.launches()), ("0\n0\n0\n", [1, 2, 3, 4]))

    def test_workers_forked_again_and_again_while_other_threads_launch(self):
        def program():
            def keep_launching():
                cu.cuCtxSetCurrent(cu.context)
                for _ in range(2000):
                    cu.launch(kernel, US)

            cu, kernel = launch(0)
            threads = [threading.Thread(target=keep_launching) for _ in range(4)]
            for thread in threads:
                thread.start()
            for _ in range(5):
                with multiprocessing.get_context("fork").Pool(4) as pool:
                    assert pool.map(abs, [-1] * 8) == [1] * 8
            for thread in threads:
                thread.join()

        # In real time, by which Python shares its lock among threads.
        env = {"LD_PRELOAD": LIBRARY, "SYNCPROF_QUIET": 1, "PYTHONWARNINGS": "ignore"}
        self.run_program(program, env=env)
        self.assertEqual((self.launches(), self.done.stderr), ([8000], ""))

    def test_a_child_that_can_use_cuda_but_cannot_be_recorded_says_so(self):
        def program():
            launch(1) if sys.argv[1] == "started" else Cuda().cuCtxSynchronize()
            for _ in "child", "grandchild":
                if pid := os.fork():
                    os._exit(os.waitpid(pid, 0)[1])
                launch(3)

        for parent in "started", "failed":
            self.run_program(program, parent, env={"SYNCPROF_QUIET": 1, "PYTHONWARNINGS": "ignore"})
            self.assertRegex(
                self.done.stderr, r"\A(syncprof: process \d+ is not recorded: .*\n){2}\Z"
            )

    @needs_close_range
    def test_a_pools_workers_lose_no_launch_when_it_terminates_them(self):
        def program():
            with multiprocessing.get_context("fork").Pool(3) as pool:
                pool.map(launch_and_wait, [50] * 6, 1)

        # In real time, by which Python shares its lock among threads.
        self.run_program(program, env={"LD_PRELOAD": LIBRARY})
        rows = [row for path in self.traces() for row in Trace(path).find(kind="kernel")]
        self.assertEqual(sum(row.exec_ns is not None for row in rows), 300)

    @needs_close_range
    def test_a_signal_from_the_parent_does_what_it_would_have(self):
        def program():
            how, number = getattr(os, sys.argv[1]), int(sys.argv[2])
            ready, told = os.pipe()
            if not (pid := os.fork()):
                os.setpgrp()
                if sys.argv[3] == "handled":
                    signal.pthread_sigmask(signal.SIG_BLOCK, [number])
                launch_and_wait(5)
                os.write(told, b"!")
                signal.sigwait([number]) if sys.argv[3] == "handled" else signal.pause()
                launch_and_wait(2)
                os._exit(0)
            os.read(ready, 1)
            how(pid, number)
            print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))

        for *arguments, status, launches in [
            ("kill", 15, "fatal", -15, 5),
            ("killpg", 9, "fatal", -9, 5),
            ("kill", 15, "handled", 0, 7),
        ]:
            # In real time: the writer's virtual time stands still while it goes to the door.
            trace = self.profile(program, *arguments, env={"LD_PRELOAD": LIBRARY})
            self.assertEqual(
                (int(self.done.stdout), len(trace.find(kind="kernel"))), (status, launches)
            )
            self.assertEqual("end" in trace.meta, status == 0)
            trace.path.unlink()

    def test_a_stopped_process_holds_up_its_killer_only_for_a_while(self):
        def program():
            if not (pid := os.fork()):
                launch(1)
                os.kill(os.getpid(), signal.SIGSTOP)
            os.waitpid(pid, os.WUNTRACED)
            os.kill(pid, signal.SIGKILL)
            print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))

        self.assertEqual(self.run_program(program).stdout, "-9\n")

    def test_the_command_outlives_a_new_title(self):
        def program():
            start, end = map(int, Path("/proc/self/stat").read_text().split()[47:49])
            ctypes.memset(start, 0, end - start)
            launch(1)

        self.assertRegex(self.profile(program, "a b").meta["command"], "-S program.py 'a b'$")

    def test_a_side_process_that_only_opens_the_device_says_nothing(self):
        def program():
            if len(sys.argv) == 1:
                launch(1)
                for how in "opened", "mapped":
                    subprocess.run([sys.executable, "-S", sys.argv[0], how], check=True)
                return
            Cuda()
            Path("nvidia-uvm").write_text("!")
            device = os.open("nvidia-uvm", os.O_RDONLY)
            if sys.argv[1] == "mapped":  # as a real context leaves it
                ctypes.CDLL(None).mmap(None, 1, 1, 2, device, 0)
                print(os.getpid())

        done = self.run_program(program, env={"SYNCPROF_QUIET": 1})
        self.assertRegex(done.stderr, rf"\A.*process {done.stdout.strip()}\) used CUDA, .*\n\Z")

    def test_a_program_that_goes_past_every_hook_is_told_so(self):
        def program():
            Cuda()
            if sys.argv[1] == "started":  # as the real cuInit leaves it
                os.open("nvidia-uvm", os.O_CREAT)

        self.assertEqual(self.run_program(program, "loaded").stderr, "")
        self.assertRegex(self.run_program(program, "started").stderr, r"\A.*RTLD_DEEPBIND\n\Z")

    def test_a_program_that_keeps_closing_every_descriptor_never_gets_our_rows(self):
        def program():
            cu, kernel = launch(0)
            os.chdir("/")
            for _ in range(300):
                os.closerange(3, 1000)
                own = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
                assert own == 3
                for number in 4, 5, *range(700, 710):
                    os.dup2(own, number)
                for _ in range(20):
                    cu.launch(kernel, US)
                sleep(MS)

        if not has_close_range():
            self.skipTest("it needs close_range, from Linux 5.9")
        self.run_program(program, self.folder / "own.txt")
        self.assertEqual((self.launches(), (self.folder / "own.txt").read_bytes()), ([6000], b""))

    def test_the_program_has_no_descriptor_of_ours_and_we_have_none_of_its(self):
        def program():
            reader, writer = os.pipe()
            os.dup2(writer, 0)
            before = os.listdir("/proc/self/fd")
            launch(1)
            sleep(20 * MS)
            assert os.listdir("/proc/self/fd") == before
            os.close(writer)
            os.close(0)
            assert select.select([reader], [], [], 30)[0] and not os.read(reader, 1)

        if not has_close_range():
            self.skipTest("it needs close_range, from Linux 5.9")
        self.run_program(program, env={"SYNCPROF_CONTEXT": 1, "SYNCPROF_IDLE": 1})
        self.assertEqual(self.launches(), [1])

    def test_on_an_old_kernel_a_descriptor_that_is_taken_over_is_opened_again(self):
        def program():
            refuse_close_range()
            cu, kernel = launch(0)
            sleep(100 * MS)
            own = os.open("own.txt", os.O_WRONLY | os.O_CREAT)
            for name in os.listdir("/proc/self/fd"):
                with contextlib.suppress(FileNotFoundError):
                    if os.readlink(f"/proc/self/fd/{name}").endswith(".csv"):
                        os.dup2(own, int(name))
                        print("taken")
            os.chdir("/")
            cu.launch(kernel, US)

        self.run_program(program)
        self.assertEqual((self.done.stdout, self.launches()), ("taken\n", [1]))
        self.assertEqual((self.folder / "own.txt").read_bytes(), b"")

    def test_with_no_locks_two_live_processes_still_never_share_a_file(self):
        def program():
            cu, kernel = launch(1)
            if len(sys.argv) == 1:
                while "format" not in Path("t.csv").read_text():
                    sleep(MS)
                subprocess.run([sys.executable, sys.argv[0], "second"], check=True)
                cu.launch(kernel, US)

        preload = f"{self.environment()['LD_PRELOAD']} {PROGRAMS / 'libno_locks.so'}"
        (self.folder / "t.csv").write_text("id,kind,api")  # all that a full disk left
        self.run_program(program, env={"LD_PRELOAD": preload, "SYNCPROF_OUTPUT": "t.csv"})
        self.assertEqual(self.launches(), [1, 2])

    def test_no_variable_but_the_documented_ones_reaches_the_trace(self):
        def program():
            launch(1)

        secrets = "AWS_SECRET_ACCESS_KEY", "HF_TOKEN", "TORCHELASTIC_RUN_ID", "SYNCPROF_TOKEN"
        env = dict.fromkeys(secrets, "hunter2") | {"RANK": 0, "WORLD_SIZE": 1}
        trace = self.profile(program, "--password=sesame", env=env)
        self.assertNotIn("hunter2", trace.path.read_text())
        self.assertIn("--password=sesame", trace.meta["command"])

    def test_our_waits_do_not_cancel_a_thread(self):
        env = self.environment({"LD_PRELOAD": LIBRARY, "SYNCPROF_SAMPLE": "bad"})
        done = self.execute(PROGRAMS / "cancelled_caller", env=env)
        self.assertEqual((done.stdout, self.only_trace().rows[-1].name), ("survived\n", "end"))


if __name__ == "__main__":
    main()
