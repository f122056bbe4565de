"""Reads the frames and contexts of a trace."""

from harness import SYNCPROF
from site_case import SiteCase, meta_rows, pairs

BOTH_ON = {"SYNCPROF_CONTEXT": 1, "SYNCPROF_IDLE": 1}

# For site-packages/torch/nn/modules/module.py.
MODULE = """
    class Module:
        def __init__(self, **children):
            self.training = True
            self.__dict__["_modules"] = children
        def _wrapped_call_impl(self):
            return self.forward()
        __call__ = _wrapped_call_impl
"""


class Stacks:
    """Fails if a number repeats, or is used before the row that gives it."""

    def __init__(self, trace):
        self.files, self.libraries, self.nodes = {}, {}, {}
        self.lacks = [row.detail for row in meta_rows(trace, "lacks")]
        for row in trace.rows:
            if row.kind != "meta":
                self.check_known(row.details, "context", "python", "holder_python")
            elif row.name in ("file", "module"):
                table = self.files if row.name == "file" else self.libraries
                table[pairs(row)["number"]] = pairs(row)
            elif row.name == "call_context":
                self.check_known(pairs(row), "python", "native", "operator", "module")
                self.add(pairs(row))
            elif row.name == "frame":
                self.add_frames(pairs(row))

    def check_known(self, details, *keys):
        assert all(details[key] in self.nodes for key in keys if key in details), details

    def add(self, node):
        assert int(node["number"]) == len(self.nodes) + 1, node
        self.nodes[node["number"]] = node

    def add_frames(self, frame):
        self.check_known(frame, "parent")
        if "frames" not in frame:
            self.add(self.files[frame["file"]] | frame if "file" in frame else frame)
            return
        parent = frame.get("parent")
        for number, place in enumerate(frame["frames"].split("/"), int(frame["number"])):
            library, offset = place.split("+")
            path = self.libraries[library]["path"]
            self.add({"number": str(number), "parent": parent, "path": path, "offset": offset})
            parent = str(number)

    def frames(self, number):
        """Outermost first."""
        frames = []
        while number:
            frames.insert(0, self.nodes[number])
            number = frames[0].get("parent")
        return frames

    def lines(self, number):
        return [(f["path"], int(f.get("line", 0)), f["function"]) for f in self.frames(number)]

    def context(self, row):
        return self.nodes.get(row.details.get("context"), {})

    def python(self, row):
        return self.lines((row.details if row.kind == "host" else self.context(row)).get("python"))

    def native(self, row):
        return self.frames(self.context(row).get("native"))

    def operators(self, row):
        return [frame["operator"] for frame in self.frames(self.context(row).get("operator"))]

    def modules(self, row):
        """Such as `Net/layers.0:Block`."""
        frames = self.frames(self.context(row).get("module"))
        return "/".join(f"{f['name']}:{f['class']}" if "name" in f else f["class"] for f in frames)


class StackCase(SiteCase):
    """Profiles with contexts and idle time, and also sets `stacks` and `spells`."""

    def profile(self, *command, env=None, **options):
        output = super().profile(*command, env=BOTH_ON | (env or {}), **options)
        self.stacks = Stacks(self.trace)
        self.spells = [row for row in self.trace.rows if row.kind == "host"]
        return output

    def assert_lacks(self, words):
        """The report passes it on."""
        self.assertIn(words, " ".join(self.stacks.lacks))
        report = self.execute(SYNCPROF, "report", self.trace.path).stdout
        self.assertIn(words, " ".join(report.split()))
