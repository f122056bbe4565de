"""What the kernel here allows, and ways to make it allow less."""

import ctypes
import struct
import unittest


def refuse_close_range():
    """As before Linux 5.9: a seccomp filter that fails system call 436 with ENOSYS."""
    steps = (0x20, 0, 0, 0), (0x15, 0, 1, 436), (6, 0, 0, 0x50000 | 38), (6, 0, 0, 0x7FFF0000)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl = ctypes.CDLL(None).prctl
    assert prctl(38, ctypes.c_ulong(1), *[ctypes.c_ulong(0)] * 3) == 0
    assert prctl(22, ctypes.c_ulong(2), struct.pack("HP", len(steps), ctypes.addressof(code))) == 0


def has_close_range():
    return ctypes.CDLL(None).syscall(436, 100_000, 100_000, 0) == 0


needs_close_range = unittest.skipUnless(has_close_range(), "the kernel is older than 5.9")
