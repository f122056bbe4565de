"""The fake driver as a test program sees it. Runs in the profiled process."""

import atexit
import contextlib
import ctypes
import os
import time
from pathlib import Path

US = 1_000
MS = 1_000_000
SECOND = 1000 * MS
ORIGIN_NS = 10 * SECOND  # where the virtual clock starts
FOREVER = 10**15
FAULT = -1  # as a kernel's duration

# What the fake driver takes for things; see tests/fake/device.h and runtime.h.
LAUNCH_CALL_NS = 4 * US
RECORD_CALL_NS = 1400
RUNTIME_CALL_NS = 700
EMPTY_KERNEL_NS = 500
EVENT_NS = 2 * US
CONTEXT_CALL_NS = 100 * MS
LAZY_LOAD_NS = 300 * US
BYTES_PER_NS = 10
NOT_READY = 600

TESTS = Path(os.environ.get("SYNCPROF_BUILD", "build")).resolve() / "tests"
PROCESS = ctypes.CDLL(None)  # once, since a sanitizer looks at every library in each dlopen
await_writer = getattr(PROCESS, "virtual_clock_await_writer", lambda: None)
atexit.register(await_writer)
WORDS = 13
Function = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_uint64] * WORDS, use_errno=True)


def as_word(value):
    if isinstance(value, int):
        return value % 2**64
    if isinstance(value, bytes):
        return ctypes.cast(value, ctypes.c_void_p).value
    return ctypes.addressof(value)


def call(address, *arguments):
    """Calls a function on integers, bytes and ctypes objects, the last two by address."""
    return Function(address)(*map(as_word, arguments), *[0] * (WORDS - len(arguments)))


def address_in(library, symbol):
    return ctypes.cast(library[symbol], ctypes.c_void_p).value


def sleep(ns):
    """Sleeps, in real and in virtual time."""
    PROCESS.nanosleep((ctypes.c_long * 2)(*divmod(ns, 1000 * MS)), None)


def compute(ns):
    """Keeps the CPU busy, in virtual time."""
    PROCESS.virtual_clock_advance_to(ctypes.c_int64(time.monotonic_ns() + ns))


@contextlib.contextmanager
def writer_in_step(step_ns=0):
    """Inside, the profiler's writer keeps up with virtual time, with a pass at most each step."""
    keep_step = PROCESS.virtual_clock_keep_step
    keep_step(ctypes.c_int64(step_ns or 1))
    try:
        yield
    finally:
        keep_step(ctypes.c_int64(0))


def drain_writer():
    """Returns when all so far is written. An exit waits only so long for the writer, which a
    sanitizer on a busy machine can leave seconds behind."""
    with writer_in_step(10 * MS):
        sleep(500 * MS)


def runtime(name, mode=ctypes.RTLD_LOCAL):
    """The functions of tests/fake/runtime_user.c, linked against the fake cudart `name`."""
    library = ctypes.CDLL(str(TESTS / "fake" / f"lib{name}_user.so"), mode)
    return lambda function, *arguments: call(address_in(library, function), *arguments)


def cupti(name):
    """One of the variables that tests/fake/cupti.c offers to tests. This loads that library."""
    return ctypes.c_int64.in_dll(ctypes.CDLL("libcupti.so.13"), name)


def capture(cu, stream, body):
    """A graph, ready to launch, of what `body` puts on the stream."""
    graph = ctypes.c_uint64()
    cu.cuStreamBeginCapture_v2(stream, 0)
    body()
    assert cu.cuStreamEndCapture(stream, graph) == 0
    return cu.make("cuGraphInstantiateWithFlags", graph.value, 0)


class Cuda:
    """`cu.cuInit(0)` calls the driver, by way of dlsym, and returns its result."""

    def __init__(self):
        self.library = ctypes.CDLL("libcuda.so.1")

    def __getattr__(self, symbol):
        address = address_in(self.library, symbol)
        ends_context = any(part in symbol for part in ("CtxDestroy", "CtxRelease", "CtxReset"))

        def function(*arguments):
            if ends_context:
                await_writer()
            return call(address, *arguments)

        setattr(self, symbol, function)
        return function

    def make(self, symbol, *arguments):
        """Calls a function whose first argument is its output, and returns that."""
        made = ctypes.c_uint64()
        assert getattr(self, symbol)(made, *arguments) == 0, symbol
        return made.value

    def variable(self, name, kind=ctypes.c_int64):
        """One of those that tests/fake/device.h offers to tests."""
        return kind.in_dll(self.library, name)

    def set_callback(self, name, callback):
        """For those of the variables that are functions. None takes it away."""
        self.variable(name, ctypes.c_void_p).value = ctypes.cast(callback, ctypes.c_void_p).value

    def past_the_hooks(self, symbol):
        """The driver's own function, as a library that is bound to it directly has it."""
        address = ctypes.c_uint64.in_dll(self.library, f"own_{symbol}").value
        return lambda *arguments: call(address, *arguments)

    def resolve(self, function, version, per_thread=False):
        code = ctypes.c_uint64()
        self.cuGetProcAddress_v2(function.encode(), code, version, 2 if per_thread else 1, 0)
        return code.value

    def start(self, device=0):
        self.cuInit(0)
        self.context = self.make("cuDevicePrimaryCtxRetain", device)
        self.cuCtxSetCurrent(self.context)
        return self

    def kernel(self, name="work"):
        self.module = self.make("cuModuleLoadData", b"")
        return self.make("cuModuleGetFunction", self.module, os.fsencode(name))

    def lazy_kernel(self, name):
        return self.make("cuLibraryGetKernel", 0, name.encode())

    def stream(self, blocking=False):
        return self.make("cuStreamCreate", 0 if blocking else 1)

    def event(self):
        return self.make("cuEventCreate", 0)

    def dependent_launch(self, kernel, duration_ns, blocks=1):
        """A programmatic dependent launch, on the legacy stream."""
        attribute = (ctypes.c_uint32 * 18)(6, 0, 1)
        ones = 2**32 + 1
        config = (ctypes.c_uint64 * 7)(2**32 + blocks, ones, ones, 0, 0, as_word(attribute), 1)
        return self.cuLaunchKernelEx(config, kernel, ctypes.pointer(ctypes.c_int64(duration_ns)))

    def launch(self, kernel, duration_ns, stream=0, symbol="cuLaunchKernel", threads=32, blocks=1):
        duration = ctypes.c_int64(duration_ns)
        arguments = ctypes.pointer(duration)
        return getattr(self, symbol)(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, 0)
