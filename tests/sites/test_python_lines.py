"""A call's site is the line that Python itself would give for the user's innermost frame."""

import os
import textwrap

from harness import LIBRARY, main
from site_case import FAKE, PRELUDE, SiteCase, on_every_python

LIBRARY_CODE = """
    def call(function, depth=0):
        return call(function, depth - 1) if depth else function()
"""


class Lines(SiteCase):
    @on_every_python
    def test_every_kind_of_frame(self):
        self.check_python("""
            import asyncio
            def generator():
                for _ in range(3):
                    yield sync(here())
            async def coroutine():
                sync(here())
                await asyncio.sleep(0)
                sync(here())
            async def both():
                await asyncio.gather(coroutine(), coroutine())
            class Thing:
                sync(here())
                def __init__(self):
                    sync(here())
                def __del__(self):
                    sync(here())
            def in_thread():
                cuda.cuCtxSetCurrent(context)
                sync(here())
            def specialized(number):
                Thing()
                try:
                    1 / (number % 2)
                except ZeroDivisionError:
                    sync(here())
                finally:
                    [sync(here()) for _ in range(2)], (lambda: sync(here()))()
            for number in range(100):
                specialized(number)
            list(generator())
            asyncio.run(both())
            thread = threading.Thread(target=in_thread)
            thread.start(), thread.join()
            sys.settrace(lambda *_: None)
            specialized(0)
        """)

    @on_every_python
    def test_lines_far_apart_and_out_of_order(self):
        gaps = [0, 1, 2, 3, 31, 32, 126, 127, 128, 129, 255, 256, 5000]
        body = "".join("\n" * gap + f"    sync(here()); x = [{'x, ' * gap}]\n" for gap in gaps)
        self.check_python(f"x = 0\nwhile sync(here()) or len(expected) < 30:\n{body}")

    @on_every_python
    def test_code_at_a_reused_address(self):
        self.check_python("""
            for i in range(3000):
                text = "pass\\n" + "\\n" * (i % 7) + "sync(here())"
                exec(compile(text, f"/cells/{i % 5}.py", "exec"))
                exec(compile("sync()", f"<made {i % 3}>", "exec"), {"sync": sync}, here())
        """)

    @on_every_python
    def test_libraries_are_passed_over(self):
        self.write("site-packages/library.py", LIBRARY_CODE)
        self.check_python("""
            import contextlib, dataclasses, library
            library.call(sync, here() or 200)
            stack = contextlib.ExitStack()
            stack.callback(sync)
            here(), stack.close()
            field = dataclasses.field(default_factory=sync)
            Made = dataclasses.make_dataclass("Made", [("x", int, field)])
            here(), Made()
            library.call(lambda: sync(here()))
            for name in ["<string>", "<eval_with_key>.3", "<frozen runpy>", "/a/dist-packages/b.py",
                         "/tmp/torchinductor_me/ab/c.py", "/cache/ab/c" + "a7" * 25 + "b.py"]:
                exec(compile("sync()", name, "exec"), {"sync": sync}, here())
        """)

    @on_every_python
    def test_typed_in_code_is_the_users(self):
        text = PRELUDE + "def f():\n    sync(here())\nf()\nsync(here())\n"
        self.assert_places(self.noted(self.profile(self.python, "-W", "ignore", "-uc", text)))
        self.assertFalse(any("library" in site for site in self.sites.values()))
        self.assert_places(self.noted(self.profile(self.python, input=text)))
        self.check_python("""
            import timeit
            timeit.timeit("sync(here())", number=2, globals=globals())
            exec(compile("sync(here())", "<ipython-input-3-0a1b>", "exec"))
        """)

    @on_every_python
    def test_installed_tool_gets_its_own_line_marked_as_a_librarys(self):
        self.write("site-packages/torch/__init__.py", LIBRARY_CODE)
        self.write("site-packages/tool.py", PRELUDE + "import torch\ntorch.call(sync, here())\n")
        launcher = self.write("bin/tool", "import tool\n")
        self.assert_places(self.noted(self.profile(self.python, launcher)))
        self.assertEqual(self.sites[self.syncs[0].site]["library"], "1")

    @on_every_python
    def test_beside_a_busy_thread_and_through_finalization(self):
        expected = self.run_python("""
            def spin():
                while True:
                    cuda.cuInit(0), [str(i) for i in range(1000)]
            threading.Thread(target=spin, daemon=True).start()
            for _ in range(100):
                sync(here())
            class Late:
                def __del__(self, sync=sync):
                    sync()
            late = Late()
            ctypes.pythonapi.Py_AtExit(sync)
        """)
        self.assertEqual(self.syncs[-1].site, "")
        del self.syncs[100:]
        self.assert_places(expected)

    @on_every_python
    def test_daemon_threads_that_are_in_calls_as_the_interpreter_ends(self):
        """Freed memory is overwritten, so a walk through any would crash."""
        text = """
            deep = "def deep(n): return deep(n - 1) if n else worker.synchronize_for_ever()"
            exec(compile(deep, "/site-packages/deep.py", "exec"))
            for _ in range(4):
                threading.Thread(target=lambda: deep(900), daemon=True).start()
            frames = sys._current_frames
            while sum(f.f_locals.get("n") == 0 for f in frames().values()) < 4:
                time.sleep(0.001)
        """
        script = self.write("program.py", PRELUDE + textwrap.dedent(text))
        env = {"LD_PRELOAD": LIBRARY, "LD_LIBRARY_PATH": FAKE / "fake_driver"}
        env |= {"SYNCPROF_OUTPUT": os.devnull, "PYTHONMALLOC": "malloc", "MALLOC_PERTURB_": 165}
        self.execute(self.python, script, env=env)

    @on_every_python
    def test_each_file_has_cells_of_its_own(self):
        names = ["/a/m.py", "/b/m.py", "/c/b/m.py", "b/m.py", "m.py", '/a/x,"y".py', "/=x.py"]
        names += [os.fsdecode(b"/\xfe.py"), os.fsdecode(b"/\xff.py"), "/é.py", "/語.py", "/🙂.py"]
        names += ["/new\nline.py", "/ 50%.py", "/" + "long" * 200 + ".py"]
        self.check_python(f"""
            class Name(str):
                pass
            for name in {names!a}:
                exec(compile("sync(here())", name, "exec"))
            exec(compile("sync(here())", "", "exec").replace(co_filename=Name("/name.py")))
        """)
        cells = [row.site for row in self.syncs]
        self.assertEqual(len(set(cells)), len(cells))
        self.assertEqual(cells[:5], ["m.py:1", "b/m.py:1", "c/b/m.py:1", "b/m.py#3:1", "m.py#5:1"])
        self.assertEqual(cells[5:7], ['x,"y".py:1', "=x.py:1"])
        self.assertNotIn(",=x.py", self.trace.path.read_text())

    def test_every_kind_of_row_has_a_site(self):
        self.run_python("""
            def steps():
                address, event = ctypes.c_uint64(), ctypes.c_void_p()
                cuda.cuMemAlloc_v2(ctypes.byref(address), 8)
                cuda.cuMemcpyDtoH_v2(ctypes.create_string_buffer(8), address, 8)
                cuda.cuEventCreate(ctypes.byref(event), 0), cuda.cuEventRecord(event, None)
                cuda.cuStreamQuery(None)
            steps()
        """)
        kinds = {row.kind for row in self.trace.calls}
        self.assertEqual(kinds, {"setup", "memory", "memcpy", "event", "sync"})
        self.assertTrue(all(row.site.startswith("program.py:") for row in self.trace.calls))
        self.assertEqual(self.sites[self.syncs[0].site]["function"], "steps")

    def test_switched_off(self):
        self.run_python("sync()", env={"SYNCPROF_SITES": 0})
        self.assertEqual((self.sites, self.syncs[0].site), ({}, ""))


if __name__ == "__main__":
    main()
