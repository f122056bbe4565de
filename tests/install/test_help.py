"""The man page and bash's completion agree with the command."""

import os
import re
import shutil
import sys
from pathlib import Path

from harness import BUILD, ROOT, SYNCPROF, Case, main
from platforms import lacks

PAGE = ROOT / "packaging" / "syncprof.1"
COMPLETION = ROOT / "packaging" / "completion.bash"
TRACE = ROOT / "samples" / "traces" / "q4_hidden_wait.csv"


class HelpCase(Case):
    def help(self, *verb):
        return self.execute(SYNCPROF, *verb, "--help").stdout

    def verbs(self):
        listed = self.help().partition("Commands:\n")[2].partition("\n\n")[0]
        verbs = [line.split()[0] for line in listed.splitlines()]
        self.assertLessEqual({"run", "report", "diff"}, set(verbs))
        return verbs


class Manual(HelpCase):
    def test_the_page_is_up_to_date(self):
        made = self.execute(sys.executable, PAGE.with_name("manual.py"), SYNCPROF).stdout
        self.assertEqual(
            PAGE.read_text(), made, "run packaging/manual.py build/syncprof >packaging/syncprof.1"
        )

    def test_a_reader_sees_every_word_of_the_help(self):
        if not shutil.which("groff"):
            lacks("groff")
        done = self.execute("groff", "-ww", "-man", "-Tascii", "-P-cbou", "-rLL=500n", PAGE)
        self.assertEqual(done.stderr, "")
        shown = " ".join(done.stdout.split())
        for verb in self.verbs():
            self.assertIn(" ".join(self.help(verb).removeprefix("Usage:").split()), shown)


class Completion(HelpCase):
    def complete(self, typed):
        """What a real bash offers for the last word. M-* inserts it all, and echo shows it."""
        keys = f"source {COMPLETION}\nsyncprof {typed}\x1b*\x01echo \n"
        env = {"PATH": f"{BUILD}:{os.environ['PATH']}", "TERM": "xterm", "INPUTRC": os.devnull}
        env |= {"HISTFILE": os.devnull}
        done = self.execute("bash", "--norc", "-i", input=keys, env=env, start_new_session=True)
        self.assertNotIn(COMPLETION.name + ":", done.stderr)
        return set(done.stdout.split()[len(f"syncprof {typed}x".split()) - 1 :])

    def test_commands(self):
        self.assertEqual(self.complete(""), set(self.verbs()))
        self.assertEqual(self.complete("rep"), {"report"})
        self.assertEqual(self.complete("--"), {"--help", "--version"})

    def test_the_flags_are_those_that_each_command_reads(self):
        for verb in self.verbs():
            with self.subTest(verb):
                offered = self.complete(f"{verb} --")
                for flag in offered - {"--help"}:
                    done = self.execute(
                        "sh", "-c", '"$@" --help 2>&1 || true', "sh", SYNCPROF, verb, flag
                    )
                    self.assertNotIn("unknown option", done.stdout)
                sources = (ROOT / "analysis" / "verbs").glob(f"{verb}*.c")
                text = "".join(map(Path.read_text, sources))
                option = r'\{"([a-z-]{2,})", (?:no|required|optional)_argument, ([^}]*)'
                read = re.findall(option, text)
                # A short form that is spelt out, to keep it unambiguous, is no flag of its own.
                names = [
                    max((b for b, same in read if same == code and b.startswith(name)), key=len)
                    for name, code in read
                ]
                self.assertLessEqual({f"--{name}" for name in ["help", *names]}, offered)

    def test_values_are_ones_that_the_command_takes(self):
        cases = (
            (["report", TRACE], "--format", {"text", "json", "csv", "markdown", "html"}),
            (["report", TRACE], "--format", {"folded"}),
            (["report", TRACE, "--format=folded"], "--weight", {"gpu", "waiting", "idle"}),
            (["diff", TRACE, TRACE], "--format", {"text", "json", "csv", "markdown", "html"}),
            (["report", TRACE], "--table", {"split", "sites", "calls", "ranks"}),
            (["report", TRACE], "--sort", {"count", "launch_overhead", "name"}),
            (["report", TRACE], "--limit", {"all"}),
        )
        for command, flag, some in cases:
            with self.subTest(verb=command[0], flag=flag):
                offered = self.complete(f"{command[0]} {flag} ")
                self.assertLessEqual(some, offered)
                for value in offered:
                    self.execute(SYNCPROF, *command, flag, value)
        self.assertEqual(self.complete("report --format=j"), {"--format=json"})
        for flag, some in ("--sample", "auto"), ("--window", "profiler"), ("--timing", "cupti"):
            offered = self.complete(f"run {flag} ")
            self.assertIn(some, offered)
            for value in offered:
                name = "step" if value.endswith(":") else ""
                self.execute(SYNCPROF, "run", flag, value + name, "true")

    def test_files_are_offered_only_where_one_belongs(self):
        (self.folder / "trace.csv").touch()
        for typed in "report t", "report --format=csv t", "diff old t", "run -o t", "run ./app t":
            self.assertEqual(self.complete(typed), {"trace.csv"}, typed)
        self.assertEqual(self.complete("report --output=t"), {"--output=trace.csv"})
        self.assertEqual(self.complete("report --name t"), {"t"})

    def test_the_program_and_its_arguments_are_not_ours(self):
        for flags in "", "-- ", "-q -o x.csv ", "--sample=4 ", "--output a:b -- ":
            self.assertEqual(self.complete(f"run {flags}syncpro"), {"syncprof"}, flags)
        self.assertEqual(self.complete("run ./app --qu"), {"--qu"})
        self.assertEqual(self.complete("run --qu"), {"--quiet"})


if __name__ == "__main__":
    main()
