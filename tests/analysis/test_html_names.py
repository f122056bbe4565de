"""Whatever a trace calls things stays text: in HTML, JSON, Markdown and the terminal."""

import itertools
import json
import os
import re
import subprocess

import harness
from harness import MS, SYNCPROF
from html_case import BrowserCase, HtmlCase, Panel, bars_of, data_of, labels_of
from program import Program
from synthetic import as_csv, meta

# Each name, and how people are shown it.
NAMES = {
    "</script><script>document.title='ran'</script>": None,
    "<!--<script>": None,
    "</pre><img src=x onerror=\"document.title='ran'\">&lt;": None,
    "@data@ @text@ ${1} %s%n ]]> \\u003c": None,
    "a|b [link](x) ![i](x) *c* `d": None,
    "\x1b[2J\x1b]0;title\x07\r\n# e\x7f\x9b": r"\x1b[2J\x1b]0;title\x07\x0d\n# e\x7f\xc2\x9b",
    "f\u202egh\u2066i\u2028": r"f\xe2\x80\xaegh\xe2\x81\xa6i\xe2\x80\xa8",
    "j\u200fk\u061c": r"j\xe2\x80\x8fk\xd8\x9c",
    "größe שלום 🙂": None,
}
SHOWN = {shown or name for name, shown in NAMES.items()}
ALL = " ".join(NAMES)
UNSAFE = re.compile("[\0-\t\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
FORMATS = "text", "json", "markdown", "html"
BAD_BYTES = b"\xff\xc0\xaf\xed\xa0\x80\xe2\x82"


def hostile(exec_ns):
    """The names as kernels, ranges, sites and facts, in a program with findings about them."""
    program = Program(ALL)
    for _ in range(3):
        for line, name in enumerate(NAMES):
            with program.range(name):
                program.launch(name, exec_ns, 10 + line)
                program.copy("DtoH", 1 << 20, 30 + line, api=name)
    first, *rest = program.rows()
    facts = [meta(key, ALL, device=0) for key in ("command", "gpu", "host", "rank", "driver")]
    return [first, *facts, *rest]


class Hostile(HtmlCase):
    def setUp(self):
        super().setUp()
        # A file's name can have what a trace cannot: bytes that are not UTF-8.
        odd = "<!--<b>\x1b\u202e" + os.fsdecode(BAD_BYTES)
        self.old, self.new = (self.write(hostile(n * MS), f"{n}{odd}.csv") for n in (10, 20))
        self.commands = (
            ("report", self.old),
            ("report", self.old, self.new, "--table=ranks"),
            ("diff", self.old, self.new, "--fail-above=kernel:=500"),
        )

    def output(self, *arguments, status=0):
        """Both streams, which must be UTF-8 with nothing that a terminal would act on."""
        done = subprocess.run([SYNCPROF, *arguments], cwd=self.folder, capture_output=True)
        out, errors = done.stdout.decode(), done.stderr.decode()
        self.assertEqual(done.returncode, status, errors)
        self.assertIsNone(UNSAFE.search(out + errors), arguments)
        return out, errors

    def whole(self, command, form):
        return self.output(*command, f"--format={form}", "--limit=all")[0]


class Formats(Hostile):
    def test_the_terminal_spells_them_out(self):
        for command in self.commands:
            text = re.sub(r"\s", "", self.whole(command, "text"))
            for shown in SHOWN if "--table=ranks" not in command else ():
                self.assertIn(shown.replace(" ", ""), text)

    def test_json_gives_them_back(self):
        report, ranks, diff = (json.loads(self.whole(each, "json")) for each in self.commands)
        for records in report["kernels"], report["ranges"], diff["causes"], diff["gates"]:
            self.assertLessEqual(set(NAMES), {record["name"] for record in records})
        self.assertEqual((report["traces"][0]["command"], ranks["ranks"][0]["host"]), (ALL, ALL))
        self.assertTrue(diff["old"]["path"].endswith("\ufffd" * len(BAD_BYTES) + ".csv"))

    def test_markdown_has_no_markup_of_theirs(self):
        for command in self.commands:
            markdown = self.whole(command, "markdown")
            unescaped = re.sub(r"\\[^\w\s]", "", markdown).replace("**", "")
            self.assertNotRegex(unescaped, r"[<>\[\]`*]|&lt|(?m:^# e)")
            for is_table, lines in itertools.groupby(
                unescaped.splitlines(), lambda s: s[:1] == "|"
            ):
                self.assertLessEqual(len({line.count("|") for line in lines if is_table}), 1)
            self.assertIn(r"\</script\>", markdown)

    def test_html_has_no_markup_of_theirs(self):
        harmless = self.output("report", self.write(Program().rows()), "--format=html")[0]
        tags = re.findall(r"<[^\s>]*", harmless)
        for command in self.commands:
            self.assertEqual(re.findall(r"<[^\s>]*", self.whole(command, "html")), tags)
        self.assertEqual(set(labels_of(self.data("report", self.old), "kernels")), SHOWN)

    def test_bad_utf8_in_a_trace_is_refused(self):
        bad = self.write(as_csv(hostile(MS)).encode().replace(b"gr\xc3\xb6", BAD_BYTES))
        for command, form in itertools.product((["report"], ["diff", self.old]), FORMATS):
            out, errors = self.output(*command, bad, f"--format={form}", status=2)
            self.assertEqual(out, "")
            self.assertIn("not UTF-8", errors)

    def test_they_stay_text_in_options(self):
        name = ALL + os.fsdecode(BAD_BYTES)
        for form in FORMATS:
            out, errors = self.output("report", self.old, f"--range={name}", f"--format={form}")
            self.assertIn("leave no call", out)
            self.output("diff", self.old, self.new, f"--per={name}", f"--format={form}", status=2)
        data = self.data("diff", self.old, self.new, "--per=</script>*")
        self.assertIn("</script>*", data["filters"])


class InTheBrowser(Hostile, BrowserCase):
    def test_they_are_shown_as_written(self):
        for command in self.commands[0], self.commands[2]:
            path = self.html(*command)
            page = self.open(path)
            labels = page.locator("#table-kernels tbody th").all_text_contents()
            self.assertEqual(set(labels), SHOWN)

            panel, told = Panel(page), set()
            page.get_by_role("button", name="Whole run").click()
            for bar in bars_of(data_of(path)["timelines"][0], "stream"):
                if bar.ink == "kernel" and bar.name not in told:
                    panel.point_at("GPU stream 0", bar.from_ns + bar.length_ns / 2)
                    told.add(page.locator("#tooltip b").text_content())
            self.assertEqual(told, SHOWN)

            self.assertIsNone(UNSAFE.search(page.title() + page.locator("main").text_content()))
            self.assertTrue(page.title().startswith("syncprof"))
            self.assertEqual((page.locator("img").count(), page.locator("script").count()), (0, 2))

    def test_they_are_shown_as_written_with_no_scripts(self):
        page = self.open(self.html("report", self.old), java_script_enabled=False)
        self.assertEqual(page.locator("pre").text_content(), self.output("report", self.old)[0])

    def test_the_policy_would_stop_markup_that_got_through(self):
        path = self.html("report", self.old)
        (self.folder / "extra.js").write_text("document.documentElement.id = 'ran'")
        markup = (
            "<script src=extra.js></script><script>document.documentElement.id = 'ran'</script>"
        )
        path.write_text(path.read_text().replace("<body>", f"<body>{markup}<style>*{{}}</style>"))
        page = self.open(path)
        self.assertIsNone(page.locator("html").get_attribute("id"))
        refusals = [each for each in self.complaints if "Content Security Policy" in each]
        self.assertEqual(len(refusals), 3, self.complaints)
        with self.assertRaisesRegex(Exception, "TrustedHTML"):
            page.evaluate("document.body.innerHTML = 'markup'")
        page.close()
        self.complaints.clear()


if __name__ == "__main__":
    harness.main()
