"""Runs a program on the fake driver and the fake CUPTI, with `--timing cupti`."""

from fake_case import FAKE, FakeCase

COUNTS = "dropped_rows", "dropped_timings", "dropped_records", "unmatched_records"


class CuptiCase(FakeCase):
    def environment(self, env=None):
        folders = f"{FAKE / 'fake_driver'}:{FAKE / 'fake_cupti'}"
        own = {"SYNCPROF_TIMING": "cupti", "LD_LIBRARY_PATH": folders}
        return super().environment(own | (env or {}))

    def take(self, program, *arguments, **options):
        """Its trace, whose file is removed to make way for another."""
        trace = self.profile(program, *arguments, **options)
        trace.path.unlink()
        return trace

    def assert_counts(self, trace, **counts):
        """Those that are not given are 0."""
        self.assertEqual(
            {key: int(trace.meta[key]) for key in COUNTS}, dict.fromkeys(COUNTS, 0) | counts
        )

    def assert_nothing_lost(self, trace):
        self.assert_counts(trace)
