"""The manual's transcripts are what the command prints, and all that it points at is there."""

import re
import shlex

from harness import ROOT, SYNCPROF, Case, main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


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

    def test_links_lead_somewhere(self):
        for page in *PAGES, ROOT / "CONTRIBUTING.md":
            for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                with self.subTest(f"{page.name}: {path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_the_readme_lists_every_page(self):
        listed = set(re.findall(r"(?m)^\| \[.*]\(docs/(.*\.md)\)", PAGES[0].read_text()))
        self.assertEqual(listed, {page.name for page in PAGES[1:]})

    def test_a_folder_uses_only_those_listed_above_it(self):
        page = (ROOT / "docs" / "architecture.md").read_text()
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
        file, named = None, 0
        for line in (ROOT / "docs" / "safety.md").read_text().splitlines():
            for word in re.findall(r"`([\w/]+)`", line.split(" | ")[-1]) * line.startswith("|"):
                if "/" in word:
                    file = ROOT / "tests" / f"{word.replace('/', '/test_')}.py"
                    self.assertTrue(file.exists(), word)
                else:
                    self.assertTrue(f"def test_{word}(" in file.read_text(), f"{file}: {word}")
                    named += 1
        self.assertGreater(named, 50)


if __name__ == "__main__":
    main()
