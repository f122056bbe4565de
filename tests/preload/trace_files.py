"""Reads compressed traces and parts, with Python's own zlib."""

import tempfile
import zlib
from urllib.parse import unquote

from harness import Trace


def members(data):
    """The text of each whole gzip member, and the bytes of a last one that is cut."""
    texts, at = [], 0
    while at < len(data):
        member, pieces, start = zlib.decompressobj(16 + zlib.MAX_WBITS), [], at
        while at < len(data) and not member.eof:
            piece = data[at : at + 16384]
            pieces.append(member.decompress(piece))
            at += len(piece) - len(member.unused_data)
        if not member.eof:
            return texts, data[start:]
        texts.append(b"".join(pieces))
    return texts, b""


def read_trace(path):
    """Compressed or not, as its name says. Each member must be whole, and end with a row."""
    if path.suffix != ".gz":
        return Trace(path)
    texts, rest = members(path.read_bytes())
    assert not rest and all(text.endswith(b"\n") for text in texts), path
    with tempfile.NamedTemporaryFile() as plain:
        plain.write(b"".join(texts))
        plain.flush()
        trace = Trace(plain.name)
    trace.path = path
    return trace


def meta_rows(trace, name):
    return [row for row in trace.rows if row.kind == "meta" and row.name == name]


def pairs(row):
    return {key: unquote(value) for key, value in (p.split("=", 1) for p in row.detail.split())}


def windows(trace):
    """With None for the end of one that has no close."""
    opens, closes = (
        [int(row.detail) for row in meta_rows(trace, name)]
        for name in ("window_open", "window_close")
    )
    assert len(opens) - len(closes) in (0, 1), (opens, closes)
    return list(zip(opens, [*closes, None]))


def definitions(trace):
    """What each meta row that others refer to says, by what it defines. Each must come before the
    first row that needs it, and only once."""
    known = {}

    def need(kind, key):
        assert key in (None, "") or (kind, str(key)) in known, (trace.path, kind, key)

    def define(kind, key, row):
        assert (kind, str(key)) not in known, (trace.path, kind, key)
        known[kind, str(key)] = row.detail

    for row in trace.rows:
        if row.kind != "meta":
            need("symbol", row.symbol)
            need("site", row.site)
            need("gpu", row.device)
            need("stream", row.stream or None)
            need("communicator", row.details.get("comm"))
            for key in "context", "python", "holder_python":
                need("number", row.details.get(key))
        elif row.name in ("symbol", "stream"):
            define(row.name, getattr(row, row.name), row)
        elif row.name in ("gpu", "calibration", "device_size"):
            define(row.name, row.device, row)
        elif row.name in ("module", "file", "communicator"):
            define(row.name, pairs(row).get("number") or pairs(row)["comm"], row)
        elif row.name in ("site", "frame", "call_context"):
            keys = pairs(row)
            frames = keys.get("frames", "").split("/")
            for frame in frames:
                need("module", frame.split("+")[0])
            need("file", keys.get("file"))
            stacks = ("python", "native", "operator", "module") if row.name != "frame" else ()
            for key in "parent", *stacks:
                need("number", keys.get(key))
            if row.name == "site":
                define("site", row.site, row)
            else:
                for step in range(len(frames)):
                    define("number", int(keys["number"]) + step, row)
    return known
