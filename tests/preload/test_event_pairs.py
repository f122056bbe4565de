"""A pair of events that the program measures: what it was told, and when the GPU reached each."""

import ctypes

from fake_case import FakeCase
from fake_cuda import NOT_READY, Cuda
from harness import MS, main


class EventPairs(FakeCase):
    def test_a_read_has_what_the_program_was_told(self):
        def program():
            cu = Cuda().start()
            kernel, start, stop, ms = cu.kernel(), cu.event(), cu.event(), ctypes.c_float()
            cu.launch(kernel, 20 * MS)
            cu.cuEventRecord(start, 0)
            cu.launch(kernel, 3 * MS)
            cu.cuEventRecord(stop, 0)
            assert cu.cuEventElapsedTime(ms, start, stop) == NOT_READY
            cu.cuEventSynchronize(stop)
            for pair in (start, stop), (stop, start), (stop, stop):
                assert cu.cuEventElapsedTime_v2(ms, *pair) == 0
                print(round(ms.value * MS))

        trace = self.profile(program)
        early, *reads = trace.find(api="cuEventElapsedTime")
        self.assertNotIn("read_ns", early.details)
        told = self.done.stdout.split()
        self.assertEqual([row.details["read_ns"] for row in reads], told)
        self.assert_near(int(told[0]), 3 * MS)
        self.assertEqual(told[1:], [f"-{told[0]}", "0"])
        for kernel, record in zip(trace.find(kind="kernel"), trace.find(api="cuEventRecord")):
            self.assert_near(record.gpu_start_ns, kernel.gpu_start_ns + kernel.exec_ns)
            self.assertIsNone(record.exec_ns)


if __name__ == "__main__":
    main()
