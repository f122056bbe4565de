"""With CUPTI, each operation inside a graph has a row: its own times, and its captured call."""

import json
import os
from collections import defaultdict
from statistics import median

from gpu_case import PROGRAMS, TIMEOUT_S, work_rows
from harness import MS, ROOT, SYNCPROF, US, main
from judge import JudgedCase

ADVICE = ROOT / "tests" / "bench" / "workloads" / "advice"
LAUNCHES = 5
SMALL, LARGE = 64 << 10, 4 << 20
NO_CALL = "", "", None


def end_ns(row):
    return row.gpu_start_ns + row.exec_ns


def call_of(row):
    return row.api, row.site, row.details.get("context")


def described(node):
    """A kernel by its name, grid and whole milliseconds; anything else by its bytes."""
    kind = node.details["kind"]
    if kind == "kernel":
        return node.name, int(node.grid.split("x")[0]), round(node.exec_ns / MS)
    return node.name if kind == "memcpy" else kind, node.bytes


class NodesCase(JudgedCase):
    timing = "cupti"

    def launches(self, trace):
        """Each launch's nodes, in the order in which they started. They fill its row's time."""
        self.assert_nothing_lost(trace)
        nodes = defaultdict(list)
        for node in sorted(trace.nodes, key=lambda node: node.gpu_start_ns):
            nodes[int(node.details["of"])].append(node)
        graphs = [row for row in work_rows(trace) if row.kind == "graph"]
        self.assertTrue(graphs)
        self.assertEqual(sorted(nodes), [graph.id for graph in graphs])
        for graph in graphs:
            own = nodes[graph.id]
            self.assertEqual(int(graph.details["nodes"]), len(own), graph)
            span = own[0].gpu_start_ns, max(map(end_ns, own))
            self.assertEqual((graph.gpu_start_ns, end_ns(graph)), span, graph)
            cells = {(row.tid, row.stream, row.start_ns, row.range) for row in [graph, *own]}
            self.assertEqual(len(cells), 1, graph)
        return [nodes[graph.id] for graph in graphs]


class Native(NodesCase):
    def run_graph(self, scenario):
        """Returns each launch's nodes, and the captured calls."""
        _, trace = self.profile(
            self.built(PROGRAMS / "graphs"), scenario, env={"SYNCPROF_CONTEXT": 1}
        )
        kinds = "kernel", "memcpy", "memset"
        calls = [call_of(r) for r in trace.calls if "captured" in r.tags and r.kind in kinds]
        self.assertEqual(len(set(calls)), len(calls), "the calls must differ, to be told apart")
        kernels = [node for node in trace.nodes if node.details["kind"] == "kernel"]
        launches = self.launches(trace)
        error_ns = median(abs(node.exec_ns - described(node)[2] * MS) for node in kernels)
        self.figure(f"{len(trace.nodes)} nodes; median error of a kernel {error_ns:.0f} ns")
        self.assertLess(error_ns, 10 * US)
        return launches, calls

    def assert_each_holds(self, launches, expected, order=list):
        """`expected` has each operation's description and call."""
        self.assertEqual(len(launches), LAUNCHES)
        for nodes in launches:
            self.assertEqual(order((described(n), call_of(n)) for n in nodes), order(expected))

    def test_kernels_copies_and_a_memset(self):
        launches, calls = self.run_graph("mixed")
        operations = ("first", 2, 1), ("HtoD", SMALL), ("second", 3, 2), ("DtoH", LARGE)
        self.assert_each_holds(launches, list(zip([("memset", LARGE), *operations], calls)))
        for nodes in launches:
            for before, after in zip(nodes, nodes[1:]):
                self.assertLessEqual(end_ns(before), after.gpu_start_ns + US, (before, after))

    def test_branches_overlap_and_like_kernels_keep_their_own_calls(self):
        launches, calls = self.run_graph("branches")
        operations = [("first", 1, ms) for ms in (3, 4, 1, 5, 2)]
        self.assert_each_holds(launches, list(zip(operations, calls)), sorted)
        spans_ns = [max(map(end_ns, nodes)) - nodes[0].gpu_start_ns for nodes in launches]
        self.assertAlmostEqual(median(spans_ns), 9 * MS, delta=MS / 2)

    def test_a_child_graphs_nodes_have_times_but_no_calls(self):
        """They are copies, whose ids CUPTI does not announce."""
        launches, _ = self.run_graph("child")
        operations = ("first", 2, 1), ("second", 1, 2), ("second", 1, 3)
        self.assert_each_holds(launches, [(each, NO_CALL) for each in operations])

    def test_an_update_changes_the_launches_after_it(self):
        launches, calls = self.run_graph("update")
        operations = ("first", 1, 1), ("first", 1, 2), ("first", 1, 3), ("second", 2, 4)
        expected = list(zip(operations, calls))
        self.assert_each_holds(launches[:LAUNCHES], expected[:2])
        self.assert_each_holds(launches[LAUNCHES:], expected[2:])

    def test_a_graph_built_node_by_node_has_no_calls(self):
        launches, _ = self.run_graph("by_hand")
        operations = ("first", 2, 1), ("memset", LARGE), ("DtoH", LARGE)
        self.assert_each_holds(launches, [(each, NO_CALL) for each in operations])


class Frameworks(NodesCase):
    def assert_agrees_with_the_judge(self, arguments, *modules):
        script, *options = arguments.split()
        command = *self.python_workload(ADVICE / "puzzles" / script, *modules), *options
        paths = filter(None, [str(ADVICE), os.environ.get("PYTHONPATH")])
        env = self.empty_caches() | {
            "PYTHONPATH": os.pathsep.join(paths),
            "TORCHINDUCTOR_COMPILE_THREADS": 1,
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        _, trace = self.profile(*command, env=env)
        self.execute(*command, env=env | self.judge(), timeout=TIMEOUT_S)
        ours_ns, theirs_ns = self.assert_same_kernels_in_graphs(trace, self.records())
        self.assertGreater(theirs_ns, 0)
        error = ours_ns / theirs_ns - 1
        self.figure(f"they took {ours_ns / MS:.1f} ms, by CUPTI {theirs_ns / MS:.1f}: {error:+.2%}")
        self.assertLess(abs(error), 0.03)
        self.launches(trace)

    def test_generate_with_a_static_cache(self):
        self.assert_agrees_with_the_judge("gen.py --fixed", "torch", "transformers", "triton")

    def test_a_flax_training_step(self):
        """With frequent words, nine tenths of a step is one kernel whose atomics contend, and
        which takes another time in each run."""
        self.assert_agrees_with_the_judge(
            "flax_train.py --fixed --even", "jax", "jax_plugins", "flax", "optax"
        )

    def assert_nodes_have_modules(self, window):
        command = self.python_workload("torch_modules_graph.py", "torch")
        _, trace = self.profile(*command, env={"SYNCPROF_CONTEXT": 1, "SYNCPROF_WINDOW": window})
        self.assertEqual(len(self.launches(trace)), 50)
        report = json.loads(self.execute(SYNCPROF, "report", trace.path, "--format=json").stdout)
        modules_ns = sum(m["exec"]["total_ns"] or 0 for m in report["modules"] if not m["depth"])
        # The model's one eager pass has modules too, and the upload of its weights has none.
        eager = (row for row in work_rows(trace) if row.kind != "graph" and row.name != "HtoD")
        eager_ns = sum(row.exec_ns or 0 for row in eager)
        nodes_ns = sum(node.exec_ns for node in trace.nodes)
        share = (modules_ns - eager_ns) / nodes_ns
        self.figure(f"{share:.1%} of the nodes' time has a module")
        self.assertGreaterEqual(share, 0.95)
        self.assertLessEqual(share, 1, "counted twice")

    def test_a_graph_captured_from_eager_pytorch_has_its_modules(self):
        self.assert_nodes_have_modules("")

    def test_so_has_one_captured_before_the_window_opened(self):
        self.assert_nodes_have_modules("profiler")


if __name__ == "__main__":
    main()
