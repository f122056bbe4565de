"""Reaches a tool as NVTX does, so that ranges can be tested without its headers."""

import ctypes
import os
from ctypes import CFUNCTYPE, POINTER, c_int, c_uint, c_uint64, c_void_p

from fake_cuda import as_word

CORE, CORE2, SLOTS = 1, 5, 16
NARROW, WIDE, REGISTERED = 1, 2, 3


class Nvtx:
    """Texts are bytes for NVTX's narrow strings, str for wide ones, int for registered ones."""

    def __init__(self):
        self.slots = {module: (c_uint64 * SLOTS)() for module in (CORE, CORE2)}
        tables = {
            module: (c_uint64 * SLOTS)(*[as_word(slots) + 8 * i for i in range(SLOTS)])
            for module, slots in self.slots.items()
        }

        @CFUNCTYPE(c_int, c_int, POINTER(c_uint64), POINTER(c_uint))
        def get_slots(module, table, count):
            table[0], count[0] = as_word(tables[module]), SLOTS
            return 1

        callbacks = (c_uint64 * 2)(16, ctypes.cast(get_slots, c_void_p).value)
        get_table = CFUNCTYPE(c_uint64, c_uint)(lambda _: as_word(callbacks))
        tool = ctypes.CDLL(os.environ["NVTX_INJECTION64_PATH"])
        assert tool.InitializeInjectionNvtx2(get_table)

    def call(self, result, module, slot, first, second=0):
        function = CFUNCTYPE(result, c_uint64, c_uint64)(self.slots[module][slot])
        return function(as_word(first), as_word(second))

    def open(self, result, slot, text, domain):
        kind = {bytes: NARROW, str: WIDE, int: REGISTERED}[type(text)]
        text = ctypes.create_unicode_buffer(text) if kind == WIDE else text
        return self.call(
            result, CORE2, slot, domain, (c_uint64 * 6)(0, 0, 0, 0, kind, as_word(text))
        )

    def push(self, text, domain=0):
        return self.open(c_int, 4, text, domain)

    def push_null(self):
        """With NULL for the attributes, a narrow text and a wide one."""
        return [self.call(c_int, CORE, slot, 0) for slot in (8, 9, 10)]

    def pop(self, domain=0):
        return self.call(c_int, CORE2, 5, domain)

    def start(self, text, domain=0):
        return self.open(c_uint64, 2, text, domain)

    def end(self, started):
        self.call(None, CORE, 7, started)

    def register(self, text):
        return self.call(c_uint64, CORE2, 10, 0, text)

    def domain(self, name):
        return self.call(c_uint64, CORE2, 12, name)
