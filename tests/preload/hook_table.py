"""Reads preload/hooks/driver_hooks.def as a list of symbols."""

import re
from typing import NamedTuple

from harness import ROOT


class Hook(NamedTuple):
    symbol: str
    function: str
    since: int
    twin: str  # "_ptds" or "_ptsz" on a per-thread variant
    family: str
    roles: list


def driver_hooks():
    text = (ROOT / "preload" / "hooks" / "driver_hooks.def").read_text()
    for versioned, row in re.findall(r"^HOOK(_V2)?\((.*)\)$", text, re.M):
        function, *rest = [cell.strip() for cell in row.split(",")]
        suffix, since, twin, family, *roles = ["_v2", 3020, *rest] if versioned else rest
        if versioned:
            yield Hook(function, function, 2000, "", family, roles)
        yield Hook(function + suffix, function, int(since), "", family, roles)
        if twin != "NONE":
            twin = "_" + twin.lower()
            yield Hook(function + suffix + twin, function, int(since), twin, family, roles)
