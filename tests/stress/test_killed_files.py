"""Kills during compression and rotation leave every file readable, and under the cap."""

import random
import signal
from collections import Counter

import killed_files
from harness import BUILD, LIBRARY, Case, main
from stress_case import SEED

RATE = 100_000
FAULTY_DISK = BUILD / "tests" / "preload" / "libfaulty_disk.so"


class KilledFiles(Case):
    def test_at_random_times(self):
        chance = random.Random(SEED)
        for number, mode in enumerate(2 * list(killed_files.MODES)):
            killed_files.kill_after(self.folder / str(number), mode, RATE, chance.uniform(0, 0.4))
            killed_files.check(self.folder / str(number), mode)

    def kill_at(self, mode, call, count):
        folder = self.folder / f"{mode} {call} {count}"
        env = {"LD_PRELOAD": f"{LIBRARY} {FAULTY_DISK}", f"DISK_KILLS_AT_{call}": count}
        with killed_files.start(folder, mode, RATE, env) as victim:
            self.assertEqual(victim.wait(), -signal.SIGKILL)
        return killed_files.check(folder, mode)

    def test_in_the_middle_of_each_write_of_the_first_parts(self):
        for mode, counts in ("Plain parts", range(2, 10)), ("Compressed parts", range(2, 14)):
            found = sum((self.kill_at(mode, "WRITE", count) for count in counts), Counter())
            self.assertGreater(found["torn"], 0)

    def test_before_a_part_is_named_or_deleted(self):
        for mode in "Plain parts", "Compressed parts":
            self.assertEqual(self.kill_at(mode, "RENAME", 2)["parts"], 2)
        self.assertGreater(self.kill_at("Plain parts", "UNLINK", 2)["parts"], 4)


if __name__ == "__main__":
    main()
