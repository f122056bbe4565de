"""Launches that the loader has seen before are taken as if each were new."""

import random

import harness
from synthetic import ReportCase, complete, kernel

CHOICES = {
    "symbol": ["k1", "k2"],
    "api": ["cuLaunchKernel", "cudaLaunchKernel"],
    "tid": [1, 2],
    "device": [0, 1],
    "stream": [0, 7],
    "grid": ["1x1x1", "1x1x11"],
    "block": ["1x1x1", "11x1x1"],
    "site": ["", "a.py:1", "a.py:2"],
    "detail": ["", "registers=32", "registers=64"],
}


class LaunchCache(ReportCase):
    def test_a_row_too_long_to_remember_is_drawn_and_summed_alike(self):
        rng, rows = random.Random(1), []
        for start_ns in range(0, 8000 * 10**5, 10**5):
            cells = {column: rng.choice(choices) for column, choices in CHOICES.items()}
            times = {"start_ns": start_ns, "gpu_start_ns": start_ns + 6000}
            rows.append(kernel(cells["symbol"], exec_ns=rng.randrange(9000), **times) | cells)
        padded = [row | {"detail": f"{row['detail']} note={'x' * 300}"} for row in rows]
        outputs = []
        for each in rows, padded:
            report = self.json(complete(*each))
            self.execute(harness.SYNCPROF, "timeline", "trace.csv", "-o", "timeline.json")
            outputs.append((report, (self.folder / "timeline.json").read_text()))
        self.assertEqual(outputs[0][0]["totals"]["steady_launches"], len(rows))
        self.assertTrue(outputs[0] == outputs[1])


if __name__ == "__main__":
    harness.main()
