"""A thread with no code of the user's takes the line of the thread that it works for."""

from harness import main
from site_case import SiteCase, on_every_python

AUTOGRAD = """
    def backward(worker, context, task, count):
        worker.run(context, task, count)
"""
HOOKS = """
    import ctypes, threading
    def hook(function):
        return ctypes.CFUNCTYPE(None)(lambda: function() and None or None)
    def in_thread(*functions):
        thread = threading.Thread(target=lambda: [function() for function in functions])
        thread.start(), thread.join()
"""
SECOND_LENDER = """
            import os
            ready, finish = threading.Event(), threading.Event()
            def other():
                cuda.cuInit(0), ready.set(), finish.wait()
            thread = threading.Thread(target=other)
            thread.start(), ready.wait()
"""


class Borrowing(SiteCase):
    def setUp(self):
        super().setUp()
        self.write("site-packages/torch/autograd/__init__.py", AUTOGRAD)
        self.write("site-packages/hooks.py", HOOKS)

    def borrowed(self):
        return ["borrowed" in row.tags for row in self.syncs]

    @on_every_python
    def test_follows_the_lender_from_line_to_line(self):
        self.check_python("""
            from torch.autograd import backward
            import hooks
            hook = hooks.hook(sync)
            def step():
                sync(here())
                here(), here(), backward(worker, context, sync, 2)
                sync(here())
                here(), backward(worker, context, hook, 1)
            for _ in range(3):
                step()
        """)
        self.assertEqual(self.borrowed(), [False, True, True, False, True] * 3)

    @on_every_python
    def test_notices_a_move_made_without_a_cuda_call(self):
        self.check_python("""
            here(), worker.run(context, sync, 1)
            ctypes.CDLL(None).nanosleep((ctypes.c_long * 2)(0, 11_000_000), None)
            here(), worker.run(context, sync, 1)
        """)

    def test_a_hook_of_the_users_keeps_its_own_line(self):
        self.check_python("""
            hook = ctypes.CFUNCTYPE(None)(lambda: sync(here()) or None)
            for _ in range(2):
                worker.run(context, hook, 1)
                here(), worker.run(context, sync, 1)
        """)
        self.assertEqual(self.borrowed(), [False, True] * 2)

    @on_every_python
    def test_two_lenders_are_ambiguous_unless_one_is_in_backward(self):
        expected = self.run_python(
            SECOND_LENDER
            + """
            from torch.autograd import backward
            worker.run(context, sync, 1)
            cuda.cuInit(0), here(), backward(worker, context, sync, 1)
            finish.set(), thread.join()
            while os.path.exists(f"/proc/self/task/{thread.native_id}"):
                pass
            here(), worker.run(context, sync, 1)
            """
        )
        self.assert_places([None, *expected])
        self.assertEqual(self.borrowed(), [False, True, True])

    def test_a_librarys_python_thread_and_a_watchdog_do_not_borrow(self):
        self.run_python("""
            import functools, hooks
            hooks.in_thread(functools.partial(cuda.cuCtxSetCurrent, context), sync)
            worker.run(context, worker.query, 1)
        """)
        self.assertEqual([row.site.partition(":")[0] for row in self.syncs], ["hooks.py", ""])
        self.assertEqual(self.sites[self.syncs[0].site]["library"], "1")
        self.assertEqual(self.borrowed(), [False, False])

    def test_under_a_filter_that_kills_for_process_vm_readv(self):
        self.check_python("""
            assert worker.forbid_process_vm_readv() == 0
            here(), worker.run(context, sync, 1)
        """)

    @on_every_python
    def test_lender_that_keeps_freeing_its_frames_and_code(self):
        self.run_python("""
            text = "def down(n):\\n    return down(n - 1) if n else cuda.cuInit(0)\\ndown(600)"
            worker.begin(context, sync, 20000)
            while not worker.has_finished():
                exec(compile(text, "/cells/deep.py", "exec"), {"cuda": cuda})
        """)
        self.assertIn(True, self.borrowed())
        paths = {site["path"] for site in self.sites.values()}
        self.assertLessEqual(paths, {"/cells/deep.py", str(self.folder / "program.py")})


if __name__ == "__main__":
    main()
