"""The manual's transcripts are what the command prints, and all that it points at is there."""

import re
import shlex

from harness import ROOT, SYNCPROF, Case, main

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
GUIDE = sorted((DOCS / "guide").glob("*.md"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def in_guide(pattern):
    return [each for page in GUIDE for each in re.findall(pattern, page.read_text())]


class Docs(Case):
    def test_transcripts_are_real(self):
        (self.folder / "samples").symlink_to(ROOT / "samples")
        pattern = r"    \$ (?:build/)?syncprof (.*)\n((?:    (?!\$ ).*\n|\n)+)"
        transcripts = [each for page in PAGES for each in re.findall(pattern, page.read_text())]
        self.assertGreaterEqual(len(transcripts), 10)
        for command, output in transcripts:
            status = int("FAILED" in output)
            printed = self.execute(SYNCPROF, *shlex.split(command), status=status).stdout
            for part in re.sub("(?m)^    ", "", output).split("\n...\n"):
                self.assertIn(part.strip(), printed)

    def test_each_page_of_the_guide_opens_with_a_transcript(self):
        self.assertIn(len(GUIDE), range(1, 7))
        for page in GUIDE:
            self.assertRegex(page.read_text(), r"\A# .*\n\n(.+\n)+\n    \$ syncprof ", page.name)

    def test_the_guides_ways_to_read_a_trace_work_on_the_samples(self):
        samples = ROOT / "samples"
        (self.folder / "trace.csv").symlink_to(samples / "guide" / "train.csv.gz")
        for name, runs in ("traces", "nccl"), ("old", "before"), ("new", "same"):
            (self.folder / name).symlink_to(samples / "runs" / runs)
        commands = in_guide(r"(?m)^ +syncprof (?!doctor|run)(.*)")
        commands += [f"report trace.csv {each}" for each in in_guide(r"`(--table \w+)`")]
        self.assertGreaterEqual(len(commands), 15)
        for command in commands:
            self.execute(SYNCPROF, *shlex.split(command, comments=True))

    def test_the_guides_ways_to_record_start_the_program(self):
        (self.folder / "traces").mkdir()
        flags = in_guide(r"(?m)^ +syncprof run (.*) -- ")
        self.assertGreaterEqual(len(flags), 8)
        for each in flags:
            done = self.execute(SYNCPROF, "run", *shlex.split(each), "echo", "ran", status=None)
            self.assertEqual(done.stdout, "ran\n", done.stderr)

    def test_links_lead_somewhere(self):
        for page in *PAGES, ROOT / "CONTRIBUTING.md":
            for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                with self.subTest(f"{page.name}: {path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_the_readme_lists_every_page(self):
        tables = " ".join(re.findall(r"(?m)^\| .*", PAGES[0].read_text()))
        listed = set(re.findall(r"]\(docs/([\w/-]+\.md)\)", tables))
        self.assertEqual(listed, {str(page.relative_to(DOCS)) for page in PAGES[1:]})

    def test_a_folder_uses_only_those_listed_above_it(self):
        page = (DOCS / "internals" / "architecture.md").read_text()
        for half in "preload", "analysis":
            cells = " ".join(re.findall(rf"(?m)^\| (`{half}/.*?) \|", page))
            folders = re.findall(rf"`({half}/\w+/)`", cells)
            present = {f"{half}/{path.name}/" for path in (ROOT / half).iterdir() if path.is_dir()}
            self.assertEqual(set(folders), present)
            for place, folder in enumerate(folders):
                allowed = ("format/", *folders[: place + 1])
                for path in (ROOT / folder).rglob("*.[ch]"):
                    used = re.findall(r'#include "(.*/.*)"', path.read_text())
                    self.assertEqual([u for u in used if not u.startswith(allowed)], [], path)

    def test_the_tests_that_the_safety_page_names_exist(self):
        named = re.findall(r"`(\w+)/(\w+)`", (DOCS / "internals" / "safety.md").read_text())
        self.assertGreater(len(named), 50)
        for folder, name in named:
            self.assertTrue((ROOT / "tests" / folder / f"test_{name}.py").exists(), name)


if __name__ == "__main__":
    main()
