"""Makes web pages, and reads them as data or in a browser."""

import contextlib
import itertools
import json
import re
from types import SimpleNamespace

import browser
from diff_case import DiffCase
from harness import ROOT, SYNCPROF, needs_viewer
from program import Program

TRACES = ROOT / "samples" / "traces"
RUNS = ROOT / "samples" / "runs"
BAR_KEYS = "from_ns", "length_ns", "look", "source", "range", "blocked_ns", "bytes"
UNITS_NS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


def data_of(path):
    pattern = r'<script type="application/json" id="data">(.*?)</script>'
    return json.loads(re.search(pattern, path.read_text(encoding="utf-8"), re.S)[1])


def unpack(numbers, keys):
    """Runs of numbers, each of which starts with the time since the one before."""
    runs = [numbers[i : i + len(keys)] for i in range(0, len(numbers), len(keys))]
    starts = itertools.accumulate(run[0] for run in runs)
    return [SimpleNamespace(**dict(zip(keys, [at, *run[1:]]))) for at, run in zip(starts, runs)]


def bars_of(timeline, kind):
    bars = []
    for track in (each for each in timeline["tracks"] if each["kind"] == kind):
        for bar in unpack(track["bars"], BAR_KEYS):
            bar.ink, name, _, _, bar.estimated, bar.filtered_out, *_ = timeline["looks"][bar.look]
            bar.name, bar.track = timeline["texts"][name], track["name"]
            bars.append(bar)
    return sorted(bars, key=lambda bar: bar.from_ns)


def blocks_of(timeline, kind):
    return [
        block
        for track in timeline["tracks"]
        if track["kind"] == kind
        for block in unpack(track["blocks"], ("from_ns", "length_ns", "count", *track["inks"]))
    ]


def table_of(data, key):
    return next(table for table in data["tables"] if table["key"] == key)


def labels_of(data, key):
    return [row["label"] for row in table_of(data, key)["rows"]["items"]]


class HtmlCase(DiffCase):
    def html(self, verb, *arguments, **options):
        """The path of a page. An argument may also be a Program, or its rows."""
        words = [self.side(a) if isinstance(a, (Program, list)) else a for a in arguments]
        path = self.folder / f"{next(self.names)}.html"
        self.execute(SYNCPROF, verb, *words, "--format=html", "-o", path, **options)
        return path

    def data(self, *arguments, **options):
        return data_of(self.html(*arguments, **options))


class Panel:
    """One timeline, as someone who looks at the screen finds things in it."""

    def __init__(self, page, index=0, within="#timeline"):
        self.page = page
        self.root = page.locator(f"{within} .panel").nth(index)
        self.canvas = self.root.locator("canvas.tracks")

    def view_ns(self):
        self.page.evaluate(browser.NEXT_FRAME)
        times = re.findall(r"([\d.]+) (\w+)", self.root.locator(".position").inner_text())
        return [float(number) * UNITS_NS[unit] for number, unit in times[:2]]

    def span_ns(self):
        from_ns, to_ns = self.view_ns()
        return to_ns - from_ns

    def spot(self, track, time_ns):
        """On the canvas: near the top of the track, clear of any title."""
        self.canvas.scroll_into_view_if_needed()
        (from_ns, to_ns), box = self.view_ns(), self.canvas.bounding_box()
        name = self.root.locator(".names").get_by_title(track, exact=True).bounding_box()
        return (time_ns - from_ns) / (to_ns - from_ns) * box["width"], name["y"] + 4 - box["y"]

    def point_at(self, track, time_ns):
        (x, y), box = self.spot(track, time_ns), self.canvas.bounding_box()
        self.page.mouse.move(box["x"] + x, box["y"] + y)
        return box["x"] + x, box["y"] + y

    def opacity(self, track, time_ns):
        pixel = "(canvas, [x, y]) => canvas.getContext('2d').getImageData(x, y, 1, 1).data[3]"
        return self.canvas.evaluate(pixel, self.spot(track, time_ns))

    def is_lit(self, track, time_ns):
        return self.opacity(track, time_ns) == 255

    def details(self):
        return " ".join(self.root.locator(".details").inner_text().split())


@needs_viewer("Chromium")
class BrowserCase(HtmlCase):
    """Each test also fails if its page logs anything, throws, or asks for anything but itself."""

    @classmethod
    def setUpClass(cls):
        if not browser.why_no_browser():
            stack = contextlib.ExitStack()
            cls.addClassCleanup(stack.close)
            cls.browser = stack.enter_context(browser.chromium())

    def setUp(self):
        super().setUp()
        if missing := browser.why_no_browser():
            self.skipTest(f"there is no {missing}; tests/run.sh gets it")
        self.complaints = []
        self.addCleanup(lambda: self.assertEqual(self.complaints, []))

    def complain(self, text):
        # That one is about how the tests read pixels.
        if "willReadFrequently" not in text:
            self.complaints.append(text)

    def open(self, path, width=1280, **options):
        page = self.browser.new_page(
            viewport={"width": width, "height": 800}, offline=True, **options
        )
        self.addCleanup(page.close)
        page.on("console", lambda message: self.complain(message.text))
        page.on("pageerror", lambda error: self.complain(error.stack))
        page.on("request", lambda r: r.url == path.as_uri() or self.complain(f"asked for {r.url}"))
        page.goto(path.as_uri())
        if options.get("java_script_enabled", True):
            page.evaluate(browser.NEXT_FRAME)
        return page

    def visit(self, *arguments, **options):
        return self.open(self.html(*arguments, **options))
