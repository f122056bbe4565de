#!/usr/bin/env python3
"""Prints the man page, from the --help of a built syncprof.

    packaging/manual.py build/syncprof >packaging/syncprof.1

The page is kept in the tree since a cross build cannot run the command. A test holds it to this.
"""

import argparse
import re
import subprocess
from collections.abc import Iterator

HEAD = r""".\" Made by packaging/manual.py from syncprof --help. Do not edit.
.TH SYNCPROF 1 "" syncprof "User Commands"
.nh
.ad l
.SH NAME
syncprof \- profiler for unmodified CUDA programs"""

TAIL = r""".SH ENVIRONMENT
A flag of
.B run
that names a
.B SYNCPROF_
variable sets it, and the library reads it.
So the library also works alone, and then only writes the trace:
.PP
.RS
.nf
SYNCPROF_OUTPUT=trace.csv LD_PRELOAD=libsyncprof.so ./app
.fi
.RE
.PP
That needs the library's full path, unless it is installed where the loader looks.
.SH FILES
.TP
.I syncprof.PID.csv
The trace of one process: plain CSV, with a row for each CUDA call.
.TP
.I libsyncprof.so
The library that records. The command finds it from its own place, usually in
.IR ../lib .
.SH SEE ALSO
.BR addr2line (1),
.BR ld.so (8),
and the pages under
.I docs/
in the source."""


def escape(text: str) -> str:
    for plain, roff in ("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"):
        text = text.replace(plain, roff)
    return rf"\&{text}" if text.startswith(".") else text


def marked(term: str) -> str:
    """Bold for what is typed as it is, and italic for PLACEHOLDERS."""

    def mark(word: re.Match[str]) -> str:
        return rf"\f{'I' if word[0].isupper() else 'B'}{escape(word[0])}\fR"

    return re.sub(r"[A-Z]+|[a-z-][a-z_-]*", mark, term)


def paragraph(text: str) -> Iterator[str]:
    """Help has prose at the margin, terms two spaces in, and their descriptions further in."""
    for index, line in enumerate(text.splitlines()):
        if line.startswith("   "):
            yield escape(line.strip())
        elif line.startswith("  syncprof "):
            yield from (".IP", ".nf", escape(line.strip()), ".fi")
        elif line.startswith("  "):
            term, _, description = line.strip().partition("  ")
            yield from (".TP", marked(term))
            if description:
                yield escape(description.strip())
        else:
            if index == 0:
                yield ".PP"
            yield escape(line)


def read_help(*command: str) -> tuple[str, list[str]]:
    """The usage line and the paragraphs after it."""
    text = subprocess.check_output([*command, "--help"], encoding="utf-8")
    usage, *paragraphs = text.strip().split("\n\n")
    return marked(usage.removeprefix("Usage: ")), paragraphs


def page(syncprof: str) -> Iterator[str]:
    _, overview = read_help(syncprof)
    names = re.findall(r"^  ([a-z]+)  ", "\n".join(overview), re.MULTILINE)
    verbs = {name: read_help(syncprof, name) for name in names}
    yield HEAD
    yield ".SH SYNOPSIS"
    yield "\n.br\n".join(usage for usage, _ in verbs.values())
    sections = {"DESCRIPTION": ("", overview)} | {f"SYNCPROF {n.upper()}": verbs[n] for n in names}
    for title, (usage, paragraphs) in sections.items():
        yield f".SH {title}"
        lines = [line for text in paragraphs for line in paragraph(text)]
        yield from [usage, *lines] if usage else lines[1:]  # a heading already starts a paragraph
    yield TAIL


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Prints the man page.")
    parser.add_argument("syncprof", help="the built command")
    print(*page(parser.parse_args().syncprof), sep="\n")
