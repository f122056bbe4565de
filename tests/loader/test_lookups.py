"""What the library asks of the loader, and what it hands out by each name and version."""

import ctypes
import itertools
import os
import re
import threading

from harness import LIBRARY, MS, main
from loader_case import (
    CLOCK,
    PROGRAMS,
    LoaderCase,
    fake_cuda,
    fake_nvtx,
    hook_table,
    needs_plain_library,
    preloads,
)

Cuda, address_in, call = fake_cuda.Cuda, fake_cuda.address_in, fake_cuda.call
FORWARDING = {"LD_LIBRARY_PATH": PROGRAMS / "forwarding_driver"}
ECHO_ERROR = 777


def owner_of(address):
    """The file and the symbol at an address."""
    found = (ctypes.c_char_p * 4)()
    assert ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), found)
    return os.path.basename(found[0]).decode(), (found[2] or b"").decode()


def reaches(cu, address, symbol, *words):
    """Whether a call to `address` ends at the driver's `symbol`, which then does nothing."""
    cu.variable("echo_wanted", ctypes.c_char * 64).value = symbol.encode()
    cu.variable("echo_result", ctypes.c_int).value = ECHO_ERROR
    cu.variable("echo_first").value = fake_cuda.as_word(words[0]) if words else 0
    return call(address, *words) == ECHO_ERROR


class Linking(LoaderCase):
    def symbols(self, which):
        lines = self.execute("nm", "-D", f"--{which}-only", LIBRARY).stdout.splitlines()
        return {line.split()[-1] for line in lines}

    @needs_plain_library
    def test_it_needs_only_the_public_interface_of_glibc(self):
        needed = re.findall(r"NEEDED +(\S+?)[.-]", self.execute("objdump", "-p", LIBRARY).stdout)
        self.assertIn("libc", needed)
        self.assertLessEqual(set(needed), {"libc", "libdl", "libpthread", "ld"})
        self.assertEqual([s for s in self.symbols("undefined") if re.search("^cu|PRIVATE", s)], [])

    def test_it_exports_dlsym_with_no_version_and_leaves_dlopen_alone(self):
        exports = {symbol for symbol in self.symbols("defined") if symbol.startswith("dl")}
        self.assertEqual(exports, {"dlsym", "dlclose"})

    def test_it_never_looks_for_a_function_of_the_runtime(self):
        log = self.folder / "lookups"
        env = self.environment({"LD_DEBUG": "symbols", "LD_DEBUG_OUTPUT": log})
        self.execute(PROGRAMS / "observer", 0, env=env | {"SYNCPROF_CLOCKS": 1})
        (log,) = self.folder.glob("lookups.*")
        names = set(re.findall(r"symbol=(_*cu\w+)", log.read_text()))
        self.assertIn("cuEventRecord", names)
        # The program itself asks for this one.
        self.assertEqual({name for name in names if "cuda" in name}, {"cudaLaunchKernel"})


class Lookups(LoaderCase):
    def test_a_preloads_unversioned_function_is_not_bypassed(self):
        def program():
            scope = ctypes.RTLD_GLOBAL if "QUOTA_ASKS_BY_VERSION" in os.environ else 0
            cudart = fake_cuda.runtime("runtime13", scope)
            assert cudart("launch", MS, 5) == cudart("synchronize") == 0

        quota = PROGRAMS / "libquota.so"
        orders = (LIBRARY, CLOCK, quota), (quota, LIBRARY, CLOCK)
        for order, how in itertools.product(orders, [{}, {"QUOTA_ASKS_BY_VERSION": 1}]):
            self.run_program(program, env=preloads(*order) | how)
            self.assertEqual(self.done.stdout, "the quota was asked\n")
            (wait,) = self.take_trace().find(kind="sync")
            self.assert_near(wait.blocked_ns, MS)

    def test_only_exact_names_are_wrapped(self):
        def program():
            Cuda().start()
            library = ctypes.CDLL(str(PROGRAMS / "private" / "liblookalikes.so"))
            names = "cudnnCreate cuFileRead cuIni cuInitialize cuLaunchKernel_v9"
            for name in *names.split(), "cuGetProcAddressOfMine":
                assert owner_of(address_in(library, name)) == ("liblookalikes.so", name)
            assert owner_of(address_in(Cuda().library, "cuInit"))[0] == LIBRARY.name

        self.profile(program)

    def test_a_driver_that_looks_up_its_own_functions(self):
        def program():
            cu = Cuda().start()
            cu.launch(cu.kernel(), MS)
            assert cu.cuCtxSynchronize() == cu.cuStreamSynchronize(0) == 0
            assert call(cu.resolve("cuStreamSynchronize", 12000), 0) == 0

        trace = self.profile(program, env=FORWARDING)
        waits = trace.find(kind="sync")
        self.assertEqual([r.api for r in waits], ["cuCtxSynchronize"] + ["cuStreamSynchronize"] * 2)
        self.assertEqual(len(trace.find(api="cuInit")), 1)
        self.assert_near(waits[0].blocked_ns, MS)

    @needs_plain_library  # a sanitizer wraps dlopen
    def test_dlopen_keeps_its_callers_search_path_and_deep_binding(self):
        def program():
            plugin = ctypes.CDLL(str(PROGRAMS / "libloading_plugin.so"), os.RTLD_DEEPBIND)
            assert plugin.start_driver() == 0
            assert plugin.finds_own_library() & 1

        def shallow():
            assert ctypes.CDLL(str(PROGRAMS / "libloading_plugin.so")).finds_own_library() & 1

        self.run_program(shallow)
        self.run_program(program)
        self.assertEqual(self.traces(), [])


class Signatures(LoaderCase):
    def test_old_and_new_forms_are_held_side_by_side(self):
        def program():
            cu = Cuda().start()
            forms = {
                "cuCtxSynchronize": ("cuCtxSynchronize", 12090, False),
                "cuCtxSynchronize_v2": ("cuCtxSynchronize", 13000, True),
                "cuMemcpyBatchAsync": ("cuMemcpyBatchAsync", 12090, False),
                "cuMemcpyBatchAsync_ptsz": ("cuMemcpyBatchAsync", 12080, True),
                "cuMemcpyBatchAsync_v2": ("cuMemcpyBatchAsync", 13000, False),
                "cuMemcpyBatchAsync_v2_ptsz": ("cuMemcpyBatchAsync", 13000, True),
                "cuMemPrefetchAsync": ("cuMemPrefetchAsync", 12010, False),
                "cuMemPrefetchAsync_v2": ("cuMemPrefetchAsync", 12020, False),
                "cuMemcpyHtoD_v2": ("cuMemcpyHtoD", 12000, False),
                "cuMemcpyHtoD_v2_ptds": ("cuMemcpyHtoD", 12000, True),
            }
            held = {symbol: cu.resolve(*request) for symbol, request in forms.items()}
            assert len(set(held.values())) == len(forms)
            for symbol, address in held.items():
                assert reaches(cu, address, symbol), symbol

        self.assertEqual(sum("failed" in row.tags for row in self.profile(program).calls), 10)

    def test_a_bare_export_has_32_bit_sizes(self):
        def program():
            cu, host = Cuda().start(), ctypes.create_string_buffer(8)
            for symbol in "cuMemcpyHtoD", "cuMemcpyHtoD_v2":
                assert reaches(cu, address_in(cu.library, symbol), symbol, 0, host, 2**32 + 8)

        self.assertEqual(
            [r.bytes for r in self.profile(program).find(kind="memcpy")], [8, 2**32 + 8]
        )

    def test_null_for_every_argument_is_the_drivers_to_refuse(self):
        def program():
            cu = Cuda().start()
            for hook in hook_table.driver_hooks():
                if hook.family != "RESOLVER":
                    assert reaches(cu, address_in(cu.library, hook.symbol), hook.symbol), (
                        hook.symbol
                    )

        failed = {row.api for row in self.profile(program).calls if "failed" in row.tags}
        self.assertLessEqual({"cuLaunchKernelEx", "cuMemcpy3D", "cuArrayCreate"}, failed)

    def test_a_handle_that_comes_back_is_a_new_stream(self):
        def program():
            cu = Cuda().start()
            kernel, stream = cu.kernel(), cu.stream()
            cu.launch(kernel, MS, stream)
            cu.cuStreamSynchronize(stream)
            # The driver is kept from really destroying it.
            symbol = "cuStreamDestroy_v2"
            assert reaches(cu, address_in(cu.library, symbol), symbol, stream)
            cu.launch(kernel, MS, stream)

        self.assertEqual([row.stream for row in self.profile(program).find(kind="kernel")], [1, 2])

    def test_the_private_export_table_passes_untouched(self):
        def program():
            cu = Cuda().start()
            name = "cuGetExportTable"
            for address in address_in(cu.library, name), cu.resolve(name, 12000):
                assert owner_of(address) == ("libcuda.so.1", name)
            assert cu.make(name, 4711) == 4711

        self.assertEqual(self.profile(program, env=FORWARDING).find(api="cuGetExportTable"), [])


class Nvtx(LoaderCase):
    def test_each_binary_gets_its_tables_filled(self):
        def program():
            Cuda().start()
            first, second = fake_nvtx.Nvtx(), fake_nvtx.Nvtx()
            for module, slots in first.slots.items():
                assert any(slots) and list(slots) == list(second.slots[module])
            first.push(b"outer")
            second.push(second.register(b"inner"))
            assert (first.pop(), second.pop()) == (1, 0)

        outer, inner = self.profile(program).find(kind="range")
        self.assertEqual((outer.name, inner.name, inner.range), ("outer", "inner", outer.id))

    def test_handlers_make_no_cuda_call(self):
        """So they are safe in a host function, which the driver runs on a thread of its own."""

        def program():
            cu = Cuda().start()
            cu.launch(cu.kernel(), MS)
            calls = cu.library.driver_calls_on_this_thread

            def use_nvtx():
                before, nvtx = calls(), fake_nvtx.Nvtx()
                domain = nvtx.domain(b"domain")
                for text in b"narrow", "wide", nvtx.register(b"registered"):
                    nvtx.push(text, domain)
                    nvtx.end(nvtx.start(text))
                    nvtx.pop(domain)
                print(before > 0, calls() - before)

            use_nvtx()
            thread = threading.Thread(target=use_nvtx)
            thread.start()
            thread.join()

        self.assertEqual(len(self.profile(program, env=FORWARDING).find(kind="range")), 12)
        self.assertEqual(self.done.stdout, "True 0\nFalse 0\n")


if __name__ == "__main__":
    main()
