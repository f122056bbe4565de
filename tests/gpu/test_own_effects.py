"""Where events change how a program runs, the report says so, and its remedy works."""

import json

from gpu_case import PROGRAMS, GpuCase
from harness import MS, SYNCPROF, main


class OwnEffects(GpuCase):
    def took_ns_and_warnings(self, scenario, env=None):
        program = self.built(PROGRAMS / "overlapping")
        output, trace = self.profile(program, scenario, env=env)
        report = json.loads(self.execute(SYNCPROF, "report", trace.path, "--format=json").stdout)
        trace.path.unlink()
        warnings = {warning["kind"]: warning["count"] for warning in report["warnings"]}
        return int(output.split()[1]), warnings

    def plain_ns(self, scenario):
        return int(self.execute(self.built(PROGRAMS / "overlapping"), scenario).stdout.split()[1])

    def test_more_busy_streams_than_connections(self):
        took_ns, warnings = self.took_ns_and_warnings("many_streams")
        self.assertEqual(warnings, {"busy_streams": 16})
        remedy = {"CUDA_DEVICE_MAX_CONNECTIONS": 32}
        remedied_ns, warnings = self.took_ns_and_warnings("many_streams", remedy)
        self.assertEqual(warnings, {})
        times = self.plain_ns("many_streams") / MS, took_ns / MS, remedied_ns / MS
        self.figure("plain {:.1f} ms, profiled {:.1f}, with the remedy {:.1f}".format(*times))

    def test_programmatic_dependent_launches(self):
        plain_ns = self.plain_ns("dependent")
        if not plain_ns:
            self.skipTest("programmatic dependent launch needs compute capability 9.0")
        took_ns, warnings = self.took_ns_and_warnings("dependent")
        self.assertEqual(list(warnings), ["serialized"])
        self.assertGreater(warnings["serialized"], 1900)
        sampled_ns, warnings = self.took_ns_and_warnings("dependent", {"SYNCPROF_SAMPLE": 100})
        self.assertLess(warnings["serialized"], 150)
        times = plain_ns / MS, took_ns / MS, sampled_ns / MS
        self.figure("plain {:.1f} ms, profiled {:.1f}, one in 100 {:.1f}".format(*times))


if __name__ == "__main__":
    main()
