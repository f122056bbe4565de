"""What the overhead benchmark calls invalid or slower, without a GPU."""

import sys

import harness

sys.path.append(str(harness.ROOT / "tests" / "gpu"))
import overhead
import workers

WHOLE = {"end": "9", "dropped_rows": "0", "dropped_timings": "0"}
CUPTI = WHOLE | {"cupti": "version=130001"}


def row(faults=(), **slowdowns):
    """Each tool has two workers, whose steps lie within 2% of its slowdown."""
    pairs = {
        name: [[(ratio * ns, 100) for ns in range(98, 103)]] * 2
        for name, ratio in slowdowns.items()
    }
    return overhead.Row("row", pairs, faults).against_peers()


class Overhead(harness.Case):
    def test_a_worker_that_did_less_than_it_was_asked_is_invalid(self):
        for name, meta, fault in (
            ("events", WHOLE | {"gpu_cost_ns": "1"}, None),
            ("events", WHOLE, "had no calibration"),
            ("cupti", CUPTI, None),
            ("cupti", WHOLE | {"gpu_cost_ns": "1"}, "fell back to events"),
            ("cupti", CUPTI | {"cupti_until": "5"}, "fell back to events"),
            ("cupti", CUPTI | {"dropped_records": "2"}, "lost work: dropped_records=2"),
            ("cupti", CUPTI | {"unmatched_records": "3"}, "lost work: unmatched_records=3"),
            ("cupti", {"cupti": "version=130001"}, "lost work: cut short"),
            ("shut", WHOLE, None),
            ("shut", WHOLE | {"lacks": "No CUPTI."}, "fell back to events"),
            ("shut-again", CUPTI, "had the wrong windows"),
            ("shut-again", CUPTI | {"window_close": "5"}, None),
        ):
            with self.subTest(name=name, meta=meta):
                self.assertEqual(overhead.cut_corners(overhead.COLUMNS[name].tool, meta), fault)

    def test_meta_rows_are_found_anywhere_in_a_trace(self):
        path = self.folder / "trace.csv"
        calls = "2,kernel,cuLaunchKernel,k,\n" * 1000
        path.write_text(f'id,kind,api,name,detail\n1,meta,,lacks,"a, b"\n{calls}3,meta,,end,9\n')
        self.assertEqual(workers.take_meta_rows(path), {"lacks": "a, b", "end": "9"})

    def test_slower_than_nsys_only_beyond_the_interval(self):
        for cupti, answer in (1.2, "no"), (1.505, "no"), (1.6, "yes"):
            self.assertRegex(row(cupti=cupti, nsys=1.5)[-1], f"^{answer}:")
        self.assertRegex(row({"cupti"}, cupti=1.2, nsys=1.5)[-1], "INVALID$")

    def test_there_is_a_share_only_of_a_time_that_the_peer_surely_adds(self):
        self.assertRegex(row(cupti=1.2, nsys=1.5)[2], r"^0\.40 ")
        self.assertEqual(row(cupti=1.2, nsys=1.0)[2], "-")


if __name__ == "__main__":
    harness.main()
