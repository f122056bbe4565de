"""Calls reach the trace by exported symbol, dlsym and cuGetProcAddress, and pass unchanged."""

import ctypes
import errno
import sys

from fake_case import FAKE, PROGRAMS, VIRTUAL_CLOCK, FakeCase
from fake_cuda import Cuda, address_in, call
from harness import LIBRARY, MS, main
from hook_table import driver_hooks

ECHO_ERROR = 777
NO_ROW = {
    "PROFILER_START",
    "PROFILER_STOP",
    "RESOLVER",
    "KERNEL_BY_NAME",
    "STREAM_DESTROY",
    "EVENT_DESTROY",
    "GRAPH_DESTROY",
}
# These would end the context that the other calls need; test_lifetimes.py has them.
ENDS_CONTEXT = {"CONTEXT_DESTROY", "PRIMARY_RELEASE", "PRIMARY_RESET"}


def echoed_hooks():
    return [hook for hook in driver_hooks() if hook.family not in {"RESOLVER"} | ENDS_CONTEXT]


def echo(cu, hook, address):
    """Checks that a call to `address` gets to the hook's function, and its result back."""
    zeros = ctypes.create_string_buffer(8192)
    words = [ctypes.addressof(zeros) + 8 * index for index in range(len(hook.roles))]
    for index, role in enumerate(hook.roles):
        if role in ("STREAM", "CONTEXT", "COPY_BATCH", "COPY_BATCH_3D"):
            words[index] = 0
    (ctypes.c_char * 64).in_dll(cu.library, "echo_wanted").value = hook.symbol.encode()
    ctypes.c_int.in_dll(cu.library, "echo_result").value = ECHO_ERROR
    ctypes.c_uint64.in_dll(cu.library, "echo_first").value = words[0]
    ctypes.set_errno(0)
    assert call(address, *words) == ECHO_ERROR, hook.symbol
    assert ctypes.get_errno() == errno.EDOM, hook.symbol
    echoed = (ctypes.c_uint64 * len(words)).in_dll(cu.library, "echo_words")
    assert list(echoed) == words, hook.symbol


def look_up(library, handle, name):
    """dlsym as called from `library`. Returns the address and dlerror's text."""
    function, dlerror = library.look_up, ctypes.CDLL(None).dlerror
    function.restype, dlerror.restype = ctypes.c_void_p, ctypes.c_char_p
    return function(handle == "next", name.encode()), dlerror()


class Routes(FakeCase):
    def test_every_hook_by_every_route(self):
        def program():
            cu = Cuda().start()
            preload = ctypes.CDLL(str(LIBRARY))
            ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
            for hook in echoed_hooks():
                address = {
                    "export": lambda h=hook: address_in(preload, h.symbol),
                    "dlsym": lambda h=hook: address_in(cu.library, h.symbol),
                    "resolver": lambda h=hook: cu.resolve(h.function, h.since, h.twin),
                }[sys.argv[1]]()
                echo(cu, hook, address)

        hooks = [hook for hook in echoed_hooks() if hook.family not in NO_ROW]
        for route in "export", "dlsym", "resolver":
            with self.subTest(route):
                rows = self.profile(program, route, env={"SYNCPROF_OUTPUT": "t.csv"}).calls[2:]
                self.assertEqual([row.api for row in rows], [hook.function for hook in hooks])
                for hook, row in zip(hooks, rows):
                    self.assertIn("failed", row.tags)
                    self.assertEqual((row.details["error"], row.exec_ns), (str(ECHO_ERROR), None))
                    if "STREAM" in hook.roles or row.kind in ("memcpy", "memset"):
                        self.assertEqual(row.stream, 1 if hook.twin else 0, hook.symbol)

    def test_a_program_linked_against_the_driver(self):
        done = self.execute(PROGRAMS / "linked_program", env=self.environment(), status=7)
        self.assertEqual(done.stdout, "done\n")
        calls = self.only_trace().calls
        self.assertEqual((calls[0].api, calls[-1].api), ("cuInit", "cuMemFree"))
        plain, extended = (row for row in calls if row.kind == "kernel")
        self.assertEqual((plain.name, plain.grid, plain.block), ("app::scale", "8x4x2", "128x1x1"))
        self.assertEqual((extended.grid, extended.block), ("1x2x3", "4x5x6"))
        self.assertEqual((plain.tags, extended.tags), ({"first"}, {"serialized"}))
        self.assert_near(extended.exec_ns, MS)
        self.assertEqual(
            [(row.api, row.name, row.bytes, "pageable" in row.tags) for row in calls[-6:-1]],
            [
                ("cuMemcpy2DAsync", "HtoD", 48, True),
                ("cuMemcpy3D", "DtoH", 240, True),
                ("cuMemcpy3DPeer", "DtoD", 112, False),
                ("cuMemsetD2D32", "", 60, False),
                ("cuArrayCreate", "", 240, False),
            ],
        )

    def test_the_resolver_resolves_itself_and_tolerates_cudarts_questions(self):
        def program():
            cu = Cuda().start()
            code = ctypes.c_uint64()
            assert cu.resolve("", 13000) == 0 and cu.resolve("cuNoSuchThing", 13000) == 0
            call(cu.resolve("cuGetProcAddress", 11030), b"cuCtxSynchronize", code, 2000, 0)
            call(code.value)

        self.assertEqual(self.profile(program).calls[-1].api, "cuCtxSynchronize")

    def test_a_newer_cuda_is_traced_only_where_it_is_unchanged(self):
        def program():
            cu = Cuda().start()
            assert call(cu.resolve("cuStreamSynchronize", 14000), 0) == 14
            assert call(cu.resolve("cuCtxSynchronize", 14000), 0) == 0

        self.assertEqual(
            [r.api for r in self.profile(program).find(kind="sync")], ["cuCtxSynchronize"]
        )
        self.assertIn("CUDA 14.0 has a new version of cuStreamSynchronize", self.done.stderr)

    def test_dlsym_still_answers_for_its_caller(self):
        def program():
            alone = ctypes.CDLL(str(PROGRAMS / "liblookups.so"))
            own = ctypes.addressof(ctypes.c_int.in_dll(alone, "private_to_this_library"))
            assert look_up(alone, "default", "private_to_this_library") == (own, None)
            assert look_up(alone, "next", "private_to_this_library")[0] is None
            # With no driver, our exports must not make one seem to be there.
            for handle in "default", "next":
                for name in "cuInit", "cudaLaunchKernel", "cudnnCreate":
                    address, error = look_up(alone, handle, name)
                    assert address is None and name.encode() in error, (handle, name)
            assert not hasattr(ctypes.CDLL(None), "cuInit")

            linked = ctypes.CDLL(str(PROGRAMS / "liblookups_with_driver.so"))
            assert look_up(alone, "default", "cuInit")[0] is None
            address, error = look_up(linked, "default", "cuInit")
            assert error is None and call(address, 0) == 0

        self.assertEqual([row.api for row in self.profile(program).calls], ["cuInit"])

    def test_beside_another_interposer(self):
        def program():
            Cuda().start().make("cuMemAlloc_v2", 64)
            print(ctypes.c_int.in_dll(ctypes.CDLL(None), "allocations_seen").value)

        preloads = f"{LIBRARY} {PROGRAMS / 'libother_interposer.so'} {VIRTUAL_CLOCK}"
        trace = self.profile(program, env={"LD_PRELOAD": preloads})
        self.assertEqual((self.done.stdout, len(trace.find(api="cuMemAlloc"))), ("1\n", 1))

    def test_an_old_driver_that_cannot_name_a_handle(self):
        def program():
            cu = Cuda().start()
            cu.launch(cu.kernel("from_module"), MS)
            cu.launch(cu.make("cuKernelGetFunction", cu.lazy_kernel("from_library")), MS)

        trace = self.profile(program, env={"LD_LIBRARY_PATH": FAKE / "old_driver"})
        self.assertEqual(
            [r.name for r in trace.find(kind="kernel")], ["from_module", "from_library"]
        )


if __name__ == "__main__":
    main()
