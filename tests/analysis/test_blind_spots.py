"""A report that has less in it than its user expects says why."""

from harness import main
from synthetic import ReportCase, call, complete, kernel, meta


class BlindSpots(ReportCase):
    def warnings(self, *rows):
        return {each["kind"]: each["message"] for each in self.json(complete(*rows))["warnings"]}

    def test_the_first_failure_is_named_if_no_work_ran(self):
        failures = [
            kernel("k", id=21, tags="failed", detail="error=3"),
            call("setup", "cuInit", 100, id=20, tags="failed", detail="error=100"),
        ]
        message = self.warnings(*failures)["cuda_failed"]
        self.assertIn("was cuInit, with error 100 (no GPU is visible)", message)
        self.assertNotIn("cuda_failed", self.warnings(*failures, kernel("k", id=22)))

    def test_nvtx_went_to_another_tool(self):
        self.assertEqual(list(self.warnings(kernel("k"), meta("nvtx", "taken"))), ["nvtx_taken"])

    def test_dropped_ranges_and_clock_reads(self):
        for key, words in ("dropped_ranges", "7 NVTX ranges"), ("dropped_clock_reads", "7 clock"):
            self.assertRegex(self.warnings(kernel("k"), meta(key, 7))[key], f"^{words}.* no row")
            self.assertEqual(self.warnings(kernel("k"), meta(key, 0)), {})

    def test_only_a_driver_newer_than_the_hooks_is_warned_of(self):
        for version, is_new in ("12.9", 0), ("13.0", 0), ("13.99", 1), ("20", 1), ("odd", 0):
            warnings = self.warnings(kernel("k"), meta("driver", version))
            self.assertEqual(list(warnings), ["new_driver"] * is_new, version)


if __name__ == "__main__":
    main()
