"""Under torchrun, mpirun or Slurm, each rank has a file of its own, and says whose it is."""

import os

from fake_case import PROGRAMS, FakeCase
from fake_cuda import Cuda
from harness import MS, Trace, main

LAUNCHERS = {
    "torchrun": ("RANK", {"WORLD_SIZE": 3, "MASTER_PORT": 29500}),
    "Open MPI": ("OMPI_COMM_WORLD_RANK", {"OMPI_COMM_WORLD_SIZE": 3, "PMIX_NAMESPACE": 71}),
    "MPICH": ("PMI_RANK", {"PMI_SIZE": 3}),
    "Slurm": ("SLURM_PROCID", {"SLURM_STEP_NUM_TASKS": 3, "SLURM_JOB_ID": 5, "SLURM_STEP_ID": 0}),
}


def one_launch():
    cu = Cuda().start()
    cu.launch(cu.kernel(), MS)
    cu.cuCtxSynchronize()
    print(os.getpid())


class Ranks(FakeCase):
    def run_rank(self, rank, launcher="torchrun", **more):
        variable, others = LAUNCHERS[launcher]
        env = {"SYNCPROF_OUTPUT": "t.csv", variable: rank} | others | more
        return int(self.run_program(one_launch, env=env).stdout)

    def metas(self):
        return [Trace(path).meta for path in self.traces()]

    def test_ranks_that_never_meet_keep_their_files(self):
        for launcher in LAUNCHERS:
            with self.subTest(launcher):
                for rank in 2, 0, 1:
                    self.run_rank(rank, launcher)
                metas = self.metas()
                self.assertEqual(sorted(meta["rank"] for meta in metas), ["0", "1", "2"])
                self.assertEqual({meta["ranks"] for meta in metas}, {"3"})
                self.assertEqual(len({meta["launch"] for meta in metas}), 1)
                for path in self.traces():
                    path.unlink()

    def test_the_next_run_replaces_the_file(self):
        self.run_rank(1)
        for rank, more in (1, {}), (0, {"MASTER_PORT": 29501}):
            pid = self.run_rank(rank, **more)
            self.assertEqual(self.only_trace().rows[0].pid, pid)

    def test_the_innermost_launcher_counts(self):
        self.run_rank(2, SLURM_PROCID=7, SLURM_STEP_NUM_TASKS=8)
        (meta,) = self.metas()
        self.assertEqual((meta["rank"], meta["ranks"]), ("2", "3"))

    def test_mpichs_ranks_under_proxies_that_pmix_started(self):
        outer = {"PMIX_RANK": 0, "SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 2}
        self.run_rank(3, "MPICH", PMI_SIZE=8, **outer)
        (meta,) = self.metas()
        self.assertEqual((meta["rank"], meta["ranks"]), ("3", "8"))

    def test_with_no_locks_a_file_that_another_rank_has_just_made_is_left_alone(self):
        preload = f"{self.environment()['LD_PRELOAD']} {PROGRAMS / 'libno_locks.so'}"
        (self.folder / "t.csv").touch()
        pid = self.run_rank(0, LD_PRELOAD=preload)
        self.assertEqual((self.folder / "t.csv").read_text(), "")
        self.assertIn("end", Trace(self.folder / f"t.{pid}.csv").meta)
        (self.folder / "t.csv").unlink()
        for _ in range(2):
            pid = self.run_rank(0, LD_PRELOAD=preload)
            self.assertEqual(Trace(self.folder / "t.csv").rows[0].pid, pid)

    def test_a_lone_process_has_no_rank_and_counts_its_rows(self):
        trace = self.profile(one_launch)
        self.assertFalse({"rank", "ranks", "launch"} & set(trace.meta))
        self.assertEqual(int(trace.meta["rows"]), sum(row.kind != "meta" for row in trace.rows))


if __name__ == "__main__":
    main()
