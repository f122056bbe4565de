"""Each call's whole stack, and in a stand-in for PyTorch its module and operator."""

import json
import os
import platform
import shutil
import textwrap
import unittest

from harness import LIBRARY, SYNCPROF, main
from site_case import FAKE, PRELUDE, PROGRAMS, on_every_python
from stacks import MODULE, StackCase

# `sync(whole())` makes a call, and notes the stack that Python itself gives for it.
WHOLE = """
import traceback
def whole():
    frames = traceback.extract_stack(sys._getframe(1))
    expected.append([(frame.filename, frame.lineno, frame.name) for frame in frames])
"""
# Each of its 2**depth calls has a stack of its own.
BRANCH = """
def branch(depth):
    if not depth:
        return sync()
    branch(depth - 1)
    branch(depth - 1)
"""
MODELS = """
from torch.nn.modules.module import Module
class Leaf(Module):
    def forward(self):
        sync()
class Caller(Module):
    def __init__(self, calls, **children):
        super().__init__(**children)
        self.calls = calls
    def forward(self):
        for module in self.calls:
            module()
"""


class PythonStacks(StackCase):
    def run_whole(self, text):
        stacks = self.run_python(WHOLE + textwrap.dedent(text))
        return [list(map(tuple, stack)) for stack in stacks]

    def found(self):
        return [self.stacks.python(row) for row in self.syncs]

    @on_every_python
    def test_they_equal_pythons_own_and_each_frame_is_written_once(self):
        self.write("site-packages/tool.py", "def call(function):\n    return function()")
        expected = self.run_whole("""
            import asyncio, contextlib, tool
            def leaf():
                sync(whole())
            def generator():
                yield leaf()
                yield from map(tool.call, [leaf])
            async def coroutine():
                leaf()
            @contextlib.contextmanager
            def manager():
                yield leaf()
                leaf()
            class Thing:
                def __init__(self):
                    leaf()
            def down(depth):
                down(depth - 1) if depth else leaf()
            def all_ways():
                list(generator()), asyncio.run(coroutine()), down(3), down(40)
                [Thing() for _ in range(40)]
                sorted([1], key=lambda _: tuple(leaf() for _ in "a"))
                with manager():
                    exec("leaf()")
            all_ways()
            thread = threading.Thread(target=lambda: (cuda.cuCtxSetCurrent(context), leaf()))
            thread.start(), thread.join()
            all_ways()
        """)
        self.assertEqual(self.found(), expected)
        nodes = [tuple({**node, "number": 0}.items()) for node in self.stacks.nodes.values()]
        self.assertEqual(len(nodes), len(set(nodes)))
        owners = {os.path.basename(f["path"]): f["owner"] for f in self.stacks.files.values()}
        self.assertEqual(
            [owners[name] for name in ("program.py", "tool.py", "contextlib.py", "<string>")],
            ["user", "package", "standard", "generated"],
        )

    def test_a_deep_one_keeps_its_innermost_frames(self):
        (expected,) = self.run_whole("""
            def down(depth):
                down(depth - 1) if depth else sync(whole())
            down(400)
        """)
        self.assertEqual(self.found(), [expected[-256:]])

    @on_every_python
    def test_a_borrower_has_its_lenders_around_its_own(self):
        self.write(
            "site-packages/hooks.py",
            """\
            import ctypes
            def hook(function):
                return ctypes.CFUNCTYPE(None)(lambda: function() and None or None)
            """,
        )
        expected = self.run_whole("""
            import hooks
            def backward(task):
                cuda.cuInit(0), whole(), worker.run(context, task, 1)
            backward(sync)
            backward(sync)
            backward(hooks.hook(sync))
        """)
        expected[2].append((str(self.folder / "site-packages/hooks.py"), 3, "<lambda>"))
        self.assertEqual(self.found(), expected)

    def test_the_native_frames_are_those_below_the_interpreter(self):
        self.run_python("worker.query()")
        paths = [frame["path"] for frame in self.stacks.native(self.syncs[0])]
        self.assertEqual(paths[-1], str(PROGRAMS / "libworker_thread.so"))
        self.assertEqual([path for path in paths if "libpython" in path or path == self.python], [])

    def test_they_stop_at_the_size_cap_and_the_trace_is_whole(self):
        self.run_python(BRANCH + "branch(12)", env={"SYNCPROF_MAX_SIZE": "128K"})
        self.assertLessEqual(self.trace.path.stat().st_size, 128 << 10)
        self.assertLessEqual({"max_size_reached", "end"}, self.trace.meta.keys())
        self.assertEqual({len(stack) for stack in self.found()[:100]}, {14})
        self.execute(SYNCPROF, "report", self.trace.path)

    def test_samples_leave_room_for_calls_and_then_the_trace_says_that_none_is_left(self):
        self.run_python(
            """
            def down(depth, then):
                down(depth - 1, then) if depth else then()
            cells = [compile(n * "\\n" + "down(200, sync)", "cell", "exec") for n in range(550)]
            [exec(cell, globals()) for cell in cells]
            sync(), down(3, lambda: time.sleep(0.1))
            down(3, sync)
            [exec(cell, globals()) for cell in cells]
            # Exit would drop what a slow writer had not yet come to.
            cuda.cuMemAlloc_v2(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(1))
            with open("trace.csv", "rb") as trace:
                tail = b""
                while b"cuMemAlloc" not in tail:
                    tail = tail[-20:] + trace.read()
                    time.sleep(0.02)
            """,
            env={"LD_PRELOAD": LIBRARY},
        )
        self.assertEqual(len(self.syncs), 2 * 551)
        before, after = self.syncs[550:552]
        during = [row for row in self.spells if before.start_ns < row.start_ns < after.start_ns]
        self.assertEqual([row for row in during if len(self.stacks.python(row)) > 1], [])
        self.assertEqual(len(self.stacks.python(after)), 5)
        self.assertEqual(self.stacks.python(self.syncs[-1]), [])
        self.assertEqual(self.syncs[-1].site, after.site)
        self.assert_lacks("no room for more stacks")


class NativeStacks(StackCase):
    def test_the_frames_are_the_callers_in_order(self):
        source = self.write(
            "app.c",
            """
            int cudaDeviceSynchronize(void);
            void leaf(void) { cudaDeviceSynchronize(); }
            void left(void) { leaf(); }
            void right(void) { leaf(); }
            int main(void) { left(), right(), leaf(), left(); }
            """,
        )
        cudart = PROGRAMS / "libstatic_cudart.a", FAKE / "fake_driver" / "libcuda.so"
        self.execute(os.environ.get("CC", "cc"), "-O0", source, "-o", "app", *cudart)
        self.profile(self.folder / "app")

        def functions(row):
            offsets = [f["offset"] for f in self.stacks.native(row) if f["path"].endswith("/app")]
            return self.execute("addr2line", "-f", "-e", "app", *offsets).stdout.split()[::2]

        self.assertEqual(
            [functions(row)[:-1] for row in self.syncs],  # less cudart's own
            [
                ["_start", "main", *through, "leaf", "cudaDeviceSynchronize"]
                for through in (["left"], ["right"], [], ["left"])
            ],
        )
        self.assertEqual(self.stacks.lacks, [])


class Modules(StackCase):
    def modules(self, text, **options):
        self.write("site-packages/torch/nn/modules/module.py", MODULE)
        self.run_python(MODELS + textwrap.dedent(text), **options)
        return [self.stacks.modules(row) for row in self.syncs]

    @on_every_python
    def test_classes_and_paths(self):
        found = self.modules("""
            layers = {str(index): Leaf() for index in range(300)}
            head, far, farther, stranger = Leaf(), Leaf(), Leaf(), Leaf()
            deep = Module(b=Module(c=Module(d=far, e=Module(f=farther))))
            block = Caller([head], gone=Leaf(), tête=head, none=None)
            del block._modules["gone"]
            calls = [layers["0"], layers["299"], block, far, farther, stranger]
            model = Caller(calls, layers=Module(**layers), block=block, a=deep)
            model._modules["itself"] = model
            model(), model(), sync()
        """)
        paths = "layers.0:", "layers.299:", "block:Caller/tête:", "a.b.c.d:", "", ""
        self.assertEqual(found, [f"Caller/{path}Leaf" for path in paths] * 2 + [""])

    @on_every_python
    def test_a_new_model_does_not_take_the_names_of_the_one_that_had_its_addresses(self):
        found = self.modules(
            """
            addresses = []
            for name in "abc":
                leaf = Leaf()
                model = Caller([leaf], **{name: leaf})
                addresses.append(id(leaf))
                ctypes.CDLL(None).nanosleep((ctypes.c_long * 2)(0, 1_000_000), None)
                model()
                del model, leaf
            assert len(set(addresses)) < 3
            """
        )
        self.assertEqual(found, [f"Caller/{name}:Leaf" for name in "abc"])


@unittest.skipUnless(platform.machine() == "x86_64", "operators are recorded only on x86-64")
class Operators(StackCase):
    def run_torch(self, text, version="2.11.0+cu130", libraries=("c10", "torch_cpu"), **options):
        """`operator(name, body)` notes whether it was watched. Gives those notes."""
        self.write("site-packages/torch/version.py", f"__version__ = '{version}'\n")
        paths = []
        for name in "torch_python", *libraries:
            paths.append(self.write(f"site-packages/torch/lib/lib{name}.so", ""))
            shutil.copy(PROGRAMS / "libstand_in_torch.so", paths[-1])
        load = f"""
            libraries = [ctypes.CDLL(path) for path in {list(map(str, paths))!r}]
            def finish_import():
                for library in libraries:
                    library.finish_import()
            def operator(name, body=sync):
                expected.append(libraries[-1].run_operator(name, body))
            """
        script = self.write("program.py", PRELUDE + textwrap.dedent(load) + textwrap.dedent(text))
        return json.loads(self.profile(self.python, script, **options))

    def operators(self):
        return [self.stacks.operators(row) for row in self.syncs]

    def test_they_nest_and_none_is_asked_for_while_it_is_being_imported(self):
        self.run_torch("""
            cuda.cuInit(0), operator(b"early")
            finish_import(), cuda.cuInit(0)
            operator(b"outer", ctypes.CFUNCTYPE(None)(lambda: operator(b"inner"))), sync()
        """)
        self.assertEqual(self.operators(), [[], ["outer", "inner"], []])

    def test_one_whose_stack_a_greenlet_has_taken_over_is_not_read(self):
        self.run_torch("""
            finish_import(), cuda.cuInit(0)
            libraries[-1].leave_operator(sync), operator(b"next")
        """)
        self.assertEqual(self.operators(), [[], ["next"]])

    def test_they_are_watched_only_while_the_window_is_open(self):
        watched = self.run_torch(
            """
            finish_import()
            for _ in range(2):
                operator(b"before"), operator(b"before")
                cuda.cuProfilerStart(), sync(), operator(b"inside"), cuda.cuProfilerStop()
            operator(b"after")
            cuda.cuProfilerStart(), libraries[-1].call_once_destroyed(sync)
            """,
            env={"SYNCPROF_WINDOW": "profiler"},
        )
        self.assertEqual(self.operators(), [[], ["inside"]] * 2 + [[]])
        self.assertEqual(watched, [0, 0, 1, 1, 0, 1, 1])

    def test_an_untested_pytorch_is_left_alone_and_named(self):
        text = 'finish_import(), cuda.cuInit(0), operator(b"add")'
        for version in "1.13.1", "2.6.0", "2.7.0a0+git", "2.17.0", "3.8.0", "2.11.0.dev20260101":
            with self.subTest(version):
                self.assertEqual(self.run_torch(text, version), [0])
                self.assert_lacks(f"PyTorch {version} is not among those tested")
                self.assertEqual(len(self.stacks.python(self.syncs[0])), 2)
        self.assertEqual(self.run_torch(text, libraries=["torch_cpu"]), [0])
        self.assert_lacks("this build of PyTorch 2.11.0+cu130 lacks a function")


if __name__ == "__main__":
    main()
