"""The work inside graphs: in the tables, the findings, the diff and the timelines."""

import csv
import gzip
import io
import random
from collections import Counter
from pathlib import Path

from harness import MS, US, main
from html_case import HtmlCase, bars_of
from program import NODE_GAP_NS, Program
from synthetic import meta
from test_busy_gpu import SGEMM, Gpu
from timeline_case import TimelineCase
from torch_program import TorchProgram, by_name, library, total

MODEL = {"embed": 20 * US, "attend": 300 * US, "project": 100 * US}


def captured(program, kernels=MODEL, first_line=10):
    with program.capture(5) as graph:
        for line, (name, exec_ns) in enumerate(kernels.items(), first_line):
            program.launch(name, exec_ns, line)
    return graph


def serving(steps=30, kernels=MODEL, every=1, anew=None, unused=0, at=None, **replay):
    """It captures again after each `anew` steps, and has nodes for one launch in `every`, or for
    none if that is 0. `at` gives more for one step's launch."""
    program = Program()
    program.graphs = unused
    for step in range(steps):
        if step % (anew or steps) == 0:
            graph = captured(program, kernels)
        with program.range("step", 19):
            weight = every * (every and step % every == 0)
            program.replay(graph, 20, weight=weight, **replay | (at(step) if at else {}))
            program.launch("pick", 10 * US, 21)
            program.item(22)
    return program


def eager(steps=30):
    program = Program()
    for _ in range(steps):
        for line, (name, exec_ns) in enumerate(MODEL.items(), 10):
            program.launch(name, exec_ns, line)
        program.launch("pick", 10 * US, 21)
        program.item(22)
    return program


def exec_ns_of(kernel):
    return total(kernel["steady"]) + total(kernel["first"])


def split_of(report):
    return {each["part"]: each["time_ns"] for each in report["split"]}


def warnings_of(report):
    return {each["kind"]: each["message"] for each in report["warnings"]}


class Tables(HtmlCase):
    def test_a_kernel_has_its_runs_and_the_graph_keeps_its_launches(self):
        report, closed = self.json(serving().rows()), self.json(serving(every=0).rows())
        kernels = by_name(report["kernels"])
        self.assertEqual(report["kernels"][0]["name"], "attend")
        self.assertEqual(exec_ns_of(kernels["attend"]), 30 * 300 * US)
        self.assertEqual(
            (kernels["attend"]["nodes"], kernels["attend"]["steady"]["count"]), (30, 0)
        )
        self.assertEqual((exec_ns_of(kernels["graph 1"]), kernels["graph 1"]["nodes"]), (0, 0))
        for key in "steady_launches", "first_launches", "launch_overhead", "copies", "waiting":
            self.assertEqual(report["totals"][key], closed["totals"][key])
        self.assertEqual(report["calls"], closed["calls"])
        self.assertEqual((report["warnings"], closed["graphs"]), ([], []))
        (graph,) = report["graphs"]
        self.assert_has(graph, name="graph 1", site="app.cu:20", count=30, nodes=3, instances=1)
        self.assertEqual(total(graph, "gpu_busy"), 30 * 420 * US)
        self.assertEqual(total(graph, "gpu_span"), exec_ns_of(closed["kernels"][0]))
        self.assertEqual(graph["holds"][0], {"name": "attend", "time_ns": 30 * 300 * US})
        self.assertEqual(report["waits"][0]["waited_for"][0]["name"], "attend")

    def test_gaps_are_neither_work_nor_the_hosts_fault(self):
        report = self.json(serving(gap_ns=200 * US).rows())
        closed = self.json(serving(gap_ns=200 * US, every=0).rows())
        split, whole = split_of(report), split_of(closed)
        self.assertEqual(split.pop("graph_gaps"), 30 * 400 * US)
        self.assertEqual(split, whole | {"gpu_busy": whole["gpu_busy"] - 30 * 400 * US})
        self.assertEqual(report["verdict"]["kind"], "gpu-bound")
        self.assertIn("between the nodes of graphs for 4", report["verdict"]["message"])
        self.assertIn("`attend` takes 37% of the time of `graph 1`", report["verdict"]["message"])
        step, same = report["steps"][5], closed["steps"][5]
        self.assertEqual(step["graph_gaps_ns"], 400 * US)
        self.assertEqual(step["gpu_busy_ns"], same["gpu_busy_ns"] - 400 * US)
        self.assertEqual(total(report["ranges"][0], "gpu_busy"), split["gpu_busy"])

    def test_nodes_are_where_they_were_captured(self):
        program = TorchProgram()
        with program.capture(5) as graph:
            program.loss_and_gradients()
            program.optimize()
        for _ in range(20):
            program.replay(graph, 20)
            program.read()
        report = self.json(program.rows())
        phases = {each["name"]: total(each, "step_exec") for each in report["phases"]}
        self.assert_has(phases, forward=45 * US, backward=72 * US, optimizer=7 * US)
        product = by_name(report["operators"])["aten::bmm"]
        self.assert_has(product, nodes=180, step_nodes=9, operations=0)
        self.assertEqual(total(report["modules"][0]), 20 * 114 * US)
        self.assertEqual(total(next(s for s in report["sites"] if s["line"] == 20)), 0)
        folded = self.text(program.rows(), "--format", "folded")
        self.assertRegex(folded, r"self_attn.*;aten::bmm;attend_False 600000\n")
        self.assertNotIn("graph 1", folded)
        self.assertLessEqual(max(map(len, self.text(program.rows()).splitlines())), 100)

    def test_a_graph_that_inductor_captured_is_in_its_models_phase(self):
        program = TorchProgram()
        replayer = library("torch/_inductor/compile_fx.py", "run")
        with program.capture(5) as graph, program.module("Net"), program.inside(replayer):
            program.run("aten::mm", MS)
        program.replay(graph, 20)
        self.assertEqual(total(by_name(self.json(program.rows())["phases"])["forward"]), MS)

    def test_so_is_what_its_replayer_launches(self):
        program = TorchProgram()
        replayer = library("torch/_inductor/compile_fx.py", "run")
        with program.module("Net"), program.inside(replayer):
            program.run("aten::mm", MS)
        self.assertEqual(total(by_name(self.json(program.rows())["phases"])["forward"]), MS)

    def test_a_node_that_no_call_made_is_at_its_launch(self):
        program = serving()
        for node in program.nodes:
            node.update(site=None, api=None)
        sites = {each["line"]: each for each in self.json(program.rows())["sites"]}
        self.assertEqual((total(sites[20]), sites[20]["nodes"]), (30 * 420 * US, 90))

    def test_filters(self):
        rows = serving(every=10).rows()
        named = self.json(rows, "--name", "attend")
        self.assertEqual([each["name"] for each in named["kernels"]], ["attend"])
        self.assertEqual((total(named["ranges"][0]), named["warnings"]), (30 * 300 * US, []))
        self.assertEqual(self.json(rows, "--name", "graph 1")["totals"]["nodes"], 90)
        for step, estimated in ("11", False), ("15", True):
            attend = self.json(rows, "--step", step)["kernels"][0]
            self.assert_has(attend["steady"]["exec"], total_ns=300 * US, estimated=estimated)

    def test_sampled_nodes_stand_for_the_launches_between(self):
        longer = {"at": lambda step: {"attend": 10 * US * step}}
        whole, sampled = (self.json(serving(every=n, **longer).rows()) for n in (1, 4))
        self.assertEqual(sampled["totals"]["nodes"], 90)
        self.assert_near(exec_ns_of(sampled["kernels"][0]), exec_ns_of(whole["kernels"][0]))
        self.assertIn("estimates from 24 of 90 nodes", self.text(serving(every=4).rows()))

    def test_graphs_that_hold_the_same_are_one(self):
        report = self.json(serving(anew=10).rows())
        (graph,) = report["graphs"]
        self.assert_has(graph, name="graph 1", count=30, instances=3)
        self.assertEqual(
            [k["name"] for k in report["kernels"] if k["kind"] == "graph"], ["graph 1"]
        )
        self.assertEqual(report["verdict"]["steps"], 30)
        for same, other in (True, serving(unused=6, branches=2)), (False, serving(30, {"a": US})):
            self.assertEqual(
                self.json(other.rows())["graphs"][0]["symbol"] == graph["symbol"], same
            )

    def test_two_graphs_from_one_line_make_one_step(self):
        program = Program()
        graphs = captured(program), captured(program, {"mix": 400 * US}, 30)
        for _ in range(40):
            for graph in graphs:
                program.replay(graph, 20)
        self.assertEqual(self.json(program.rows())["verdict"]["steps"], 40)

    def test_nothing_counts_twice(self):
        for seed in range(25):
            with self.subTest(seed=seed):
                self.check_sums(random.Random(seed))

    def check_sums(self, rng):
        program, graphs = TorchProgram(), []
        for _ in range(rng.randrange(1, 4)):
            with program.capture(5) as graph, program.module("Net"):
                for _ in range(rng.randrange(1, 9)):
                    program.run(rng.choice("abc"), rng.randrange(1, 50 * US))
                program.add_node("memcpy", "cudaMemcpyAsync", US, 7, name="DtoD", bytes=64)
            graphs.append(graph)
        with program.range("all"):
            for _ in range(40):
                shape = {"branches": rng.randrange(1, 4), "gap_ns": rng.randrange(3 * US)}
                program.replay(rng.choice(graphs), 20, rng.randrange(3), **shape)
                program.run(rng.choice("abd"), rng.randrange(1, 50 * US))
            program.synchronize(9)
        rows = program.rows()
        work = [row for row in rows if "exec_ns" in row and row["kind"] != "graph"]
        all_ns, by_kernel = sum(row["exec_ns"] for row in work), Counter()
        busy_ns = end_ns = 0
        for row in sorted(work, key=lambda row: row["gpu_start_ns"]):
            by_kernel[row["name"]] += row["exec_ns"]
            from_ns = max(end_ns, row["gpu_start_ns"])
            end_ns = max(end_ns, row["gpu_start_ns"] + row["exec_ns"])
            busy_ns += end_ns - from_ns
        report = self.json(rows)
        found = {k["name"]: exec_ns_of(k) for k in report["kernels"] if exec_ns_of(k)}
        self.assertEqual(found | {"DtoD": total(report["copies"][0])}, by_kernel)
        self.assert_has(report["copies"][0], count=0, nodes=40, bytes=40 * 64)
        totals = report["totals"]
        self.assertEqual(total(totals, "kernel_exec") + total(totals, "copy_exec"), all_ns)
        self.assertEqual(totals["steady_launches"] + totals["first_launches"], 80)
        for table in "sites", "phases", "ranges":
            self.assertEqual(sum(map(total, report[table])), all_ns, table)
        self.assertEqual(sum(map(total, report["operators"])), all_ns - 40 * US)
        folded = self.text(rows, "--format", "folded").splitlines()
        self.assertEqual(sum(int(line.rsplit(" ", 1)[1]) for line in folded), all_ns)
        split = split_of(report)
        self.assertEqual(split["gpu_busy"], busy_ns)
        self.assertEqual(
            busy_ns + split.get("graph_gaps", 0) + split["gpu_idle"], report["verdict"]["wall_ns"]
        )
        rng.shuffle(rows)
        self.assertEqual(self.json(rows), report)


class Recorded(HtmlCase):
    def test_a_graph_of_pytorchs_modules_on_an_h100(self):
        """A run of tests/gpu/workloads/torch_modules_graph.py, on a GPU that it shared."""
        data = gzip.decompress((Path(__file__).parent / "torch_graph_h100.csv.gz").read_bytes())
        rows = [r for r in csv.DictReader(io.StringIO(data.decode())) if r["kind"] == "node"]
        report = self.json(data)
        (graph,) = report["graphs"]
        self.assertEqual((report["verdict"]["steps"], graph["count"]), (50, 50))
        self.assertEqual(report["totals"]["nodes"], len(rows))
        nodes_ns = sum(int(row["exec_ns"]) for row in rows)
        self.assertEqual(sum(each["time_ns"] for each in graph["holds"]), nodes_ns)
        model = report["modules"][0]
        self.assert_has(model, nodes=len(rows), step_nodes=graph["nodes"], step_operations=0)
        self.assert_near(total(model, "step_forward_exec") * 50, nodes_ns)


class Doubts(HtmlCase):
    def test_nodes_without_their_launch_or_their_fellows_are_left_out(self):
        rows = serving().rows()
        launch = next(row for row in rows if row["kind"] == "graph")
        report = self.json([row for row in rows if row is not launch])
        self.assertIn("3 nodes had to be left out", warnings_of(report)["unplaced_nodes"])
        self.assertEqual(report["totals"]["nodes"], 87)
        report = self.json(rows[:-2] + rows[-1:])
        self.assertIn("2 nodes had to be left out", warnings_of(report)["unplaced_nodes"])
        self.assert_has(report["kernels"][0]["steady"]["exec"], total_ns=9 * MS, estimated=True)

    def test_nodes_are_among_the_rows_that_are_counted(self):
        rows = serving().rows()
        count = meta("rows", sum(row["kind"] != "meta" for row in rows))
        self.assertEqual(self.json([count, *rows])["warnings"], [])
        self.assertIn("lost_rows", warnings_of(self.json([count, *rows[:-4], rows[-1]])))

    def test_the_command_keeps_the_bounds_of_the_recording(self):
        for settings, flags in (
            ({"every_ns": 60_000 * MS, "duration_ns": 2500 * MS}, "--every 60s --duration 2500ms"),
            ({"max_size": 10**6, "keep": 1 << 30}, "--max-size 1000000 --keep 1G"),
            ({"window": "range:step *", "delay_ns": 7}, "--window 'range:step *' --delay 7ns"),
            ({"window": "range:it's"}, "--window 'WHAT'"),
        ):
            facts = settings | {"command": "./serve", "window_open": 0}
            rows = [*(meta(key, value) for key, value in facts.items()), *serving(every=0).rows()]
            warning = warnings_of(self.json(rows))["closed_graphs"]
            self.assertTrue(warning.endswith(f"--timing cupti {flags} -- ./serve"), warning)

    def test_closed_graphs_get_the_command_or_the_reason(self):
        rows = [meta("command", "./serve --fast"), *serving(every=0).rows()]
        warning = warnings_of(self.json(rows))["closed_graphs"]
        self.assertTrue(warning.endswith("syncprof run --timing cupti -- ./serve --fast"), warning)
        asked = [meta("timing", "cupti"), meta("lacks", "no CUPTI was found"), *rows]
        warning = warnings_of(self.json(asked))["closed_graphs"]
        self.assertTrue(warning.endswith("could not be used: no CUPTI was found"), warning)
        self.assertIn("Timer      events", self.text(asked))
        self.assertEqual(self.json(serving(30, {"a": US}, every=0).rows())["warnings"], [])

    def test_after_cupti_steps_aside_graphs_are_whole(self):
        program = serving()
        until_ns = program.nodes[30]["start_ns"]
        del program.nodes[30:]
        losses = meta("dropped_records", 7), meta("unmatched_records", 1)
        rows = [meta("cupti_until", until_ns), *losses, *program.rows()]
        report = self.json(rows)
        self.assert_has(report["traces"][0], timer="cupti", cupti_until_ns=until_ns)
        kernels = by_name(report["kernels"])
        self.assertEqual(exec_ns_of(kernels["attend"]), 10 * 300 * US)
        self.assertEqual(exec_ns_of(kernels["graph 1"]), 20 * (420 * US + 2 * NODE_GAP_NS))
        self.assertEqual(
            set(warnings_of(report)),
            {"dropped_records", "unmatched_records", "cupti_until", "closed_graphs"},
        )
        self.assertNotIn("--timing", warnings_of(report)["closed_graphs"])
        self.assertEqual(report["verdict"]["steps"], 30)

    def test_in_a_hang_work_that_ended_is_pending_too(self):
        def verdict(*calls):
            rows = [meta("cupti", "version=130000")]
            for number, (name, state) in enumerate(calls, 1):
                kind = "kernel" if state == "gpu" else "sync"
                cells = {"name": name, "stream": 0} if kind == "kernel" else {"api": name}
                detail = f"of={number} kind={kind} state={state}"
                rows.append({"kind": "pending", "start_ns": number * MS, "detail": detail} | cells)
            return self.json([meta("format", 1), *rows])["verdict"]["message"]

        done, spin, stuck = ("done", "gpu"), ("spin", "gpu"), ("cuCtxSynchronize", "call")
        self.assertIn("one of 2 operations: `done`, `spin`.", verdict(done, spin, stuck))
        told = verdict(done, ("cuCtxSynchronize", "returned"), spin, stuck)
        self.assertIn("never finished the call (spin)", told)
        self.assertIn("one of 2", verdict(done, ("cuEventSynchronize", "returned"), spin, stuck))

    def test_times_beyond_belief_are_refused(self):
        program = serving(every=30)
        program.nodes[0]["exec_ns"] = 1 << 61
        self.assertIn("too large", self.report(self.write(program.rows()), status=2).stderr)


def replaying(*kernels, every=1, branches=1):
    """Each kernel is a name, a time and a number of blocks."""
    program = Gpu()
    with program.capture(5) as graph:
        for line, (name, exec_ns, blocks) in enumerate(kernels, 10):
            program.run(name, exec_ns, line, blocks)
    for step in range(40):
        program.replay(graph, 2, weight=every * (step % every == 0), branches=branches)
    program.synchronize(3)
    return program


class Findings(HtmlCase):
    WIDE = "wide", MS, 1000

    def test_small_grid(self):
        for every in 1, 8:
            found = self.only("small_grid", replaying(self.WIDE, ("sum", 2 * MS, 1), every=every))
            self.assert_has(found, site="app.cu:11", count=40)
            self.assertIn("inside a graph", found["message"])
            self.assert_near(found["saving_ns"], 80 * MS)

    def test_a_node_that_no_call_made_is_found_at_its_launch(self):
        program = replaying(self.WIDE, ("sum", 2 * MS, 1))
        for node in program.nodes:
            node["site"] = None
        self.assertEqual(self.only("small_grid", program)["site"], "app.cu:2")

    def test_a_small_grid_on_a_branch_has_company(self):
        self.assertEqual(self.kinds(replaying(self.WIDE, ("sum", MS, 1), branches=2)), [])

    def test_conversions_and_precision(self):
        converting = replaying(("nchwToNhwcKernel", MS // 2, 1000), self.WIDE, every=4)
        found = self.assert_cured("layout_conversion", converting, replaying(self.WIDE))
        self.assert_has(found, site="app.cu:10", count=40, time_ns=20 * MS)
        self.assertEqual(self.only("full_precision", replaying((SGEMM, MS, 1000)))["count"], 40)

    def test_tiny_nodes_are_to_be_fused_and_not_captured(self):
        (found,) = self.findings(replaying(*[("add", 2 * US, 1000)] * 200))
        self.assert_has(found, kind="tiny_nodes", saving_ns=None)
        self.assertNotIn("graph", found["remedy"])
        self.assertEqual(
            self.kinds(replaying(*[("add", 2 * US, 1000)] * 200, self.WIDE, self.WIDE)), []
        )

    def test_a_launch_that_tracing_slowed_is_not_the_programs_fault(self):
        program = Program()
        graph = captured(program, {f"layer{n}": 5 * US for n in range(40)})
        for _ in range(100):
            program.replay(graph, 20)
            program.calls[-1]["api_ns"] += 400 * US
            program.host(400 * US)
        report = self.json(program.rows())
        self.assertEqual((report["findings"], list(warnings_of(report))), ([], ["traced_launches"]))
        self.assertIn("confirm that with --timing events", report["verdict"]["message"])

    def test_a_slow_step_names_its_kernel_only_from_its_own_nodes(self):
        def stall(step):
            return {"project": 200 * MS * (step == 17)}

        found = self.only("slow_step", serving(at=stall))
        self.assertIn("in `project` inside a graph", found["message"])
        self.assertIn(
            "in `graph 1`", self.only("slow_step", serving(at=stall, every=10))["message"]
        )

    def test_a_creeping_step_names_its_kernel(self):
        for every in 1, 5:
            program = serving(120, every=every, at=lambda step: {"attend": 10 * US * step})
            self.assertIn("`attend` at app.cu:11", self.only("creeping_step", program)["message"])

    def test_a_pageable_copy_is_as_slow_as_its_staging(self):
        program = Program()
        for _ in range(20):
            program.copy("HtoD", 60_000_000, 7)
            program.calls[-1]["exec_ns"] //= 4
        findings = self.json([meta("cupti", "version=130000"), *program.rows()])["findings"]
        self.assert_near(findings[0]["evidence"]["bytes_per_second"], 6e9)


class Diffs(HtmlCase):
    def causes(self, old, new):
        diff = self.compare(old, new)
        sums = [
            (each["table"], *told) for each, told in zip(diff["causes"], self.told(diff["causes"]))
        ]
        return sums, diff

    def test_the_same_graph_under_another_number_is_no_change(self):
        self.assertEqual(self.causes(serving(), serving(unused=4))[0], [])
        self.assertEqual(self.causes(serving(), serving(every=5))[0], [])

    def test_a_graph_that_is_captured_again_does_the_same_work(self):
        diff = self.compare(serving(), serving(anew=15))
        self.assertFalse({"kernels", "nodes"} & {c["table"] for c in diff["by_step"]["causes"]})
        self.assertEqual(diff["totals"]["gpu_busy"]["change_percent"], 0)

    def test_the_kernel_that_got_slower_is_the_cause(self):
        for every in 1, 5:
            slower = serving(unused=2, every=every, project=150 * US)
            causes, diff = self.causes(serving(), slower)
            self.assertEqual(causes, [("nodes", "project", "changed", "execution")])
            self.assertIn("`project` inside a graph at app.cu:12", diff["verdict"]["message"])
        sides = self.side(serving()), self.side(slower)
        self.diff(*sides, "--fail-above", "kernel:project=10%", status=1)
        self.diff(*sides, "--fail-above", "kernel:attend=10%")

    def test_a_kernel_that_is_new_in_a_graph(self):
        causes, _ = self.causes(serving(), serving(30, MODEL | {"norm": 200 * US}, unused=1))
        self.assertEqual(causes, [("nodes", "norm", "appeared", "count")])

    def test_a_graph_that_lost_its_branches_is_itself_the_cause(self):
        causes, diff = self.causes(serving(branches=2), serving())
        self.assertEqual(causes, [("kernels", "graph 1", "changed", "execution")])
        self.assertIn("not its nodes' own time", diff["causes"][0]["message"])

    def test_more_launches_are_not_told_again_for_each_node(self):
        causes, _ = self.causes(serving(), serving(60))
        self.assertNotIn("nodes", [table for table, *_ in causes])

    def test_launches_that_became_a_graph(self):
        causes, _ = self.causes(eager(), serving())
        self.assertEqual(causes, [("structure", "graph", "appeared", "count")])

    def test_another_timer_is_a_condition_and_no_change(self):
        for sides in (0, 1), (1, 0):
            causes, diff = self.causes(*(serving(anew=10, every=every) for every in sides))
            self.assertEqual(causes, [])
            self.assertIn("the timer was", warnings_of(diff)["different_settings"])


class Timelines(TimelineCase, HtmlCase):
    def test_nodes_lie_in_their_graph_and_branches_beside_it(self):
        picture = self.picture(serving(4, branches=2, every=2))
        self.assertEqual(len(picture.find("graph")), 4)
        self.assertEqual(Counter(picture.names("node")), dict.fromkeys(MODEL, 2))
        for node in picture.find("node"):
            place = node.parent.name if node.parent else node.track
            self.assertEqual(
                place, "graph 1" if node.name == "attend" else "GPU 0 stream 0: graph branches"
            )
        self.assertEqual(picture.find("node", name="attend")[0].args["site"], "app.cu:11")

    def test_nodes_that_obey_no_law_still_nest(self):
        for seed in range(10):
            rng, program = random.Random(seed), serving(8)
            for node in program.nodes:
                node["gpu_start_ns"] += rng.choice([0, -30 * US, 300 * US])
                node["exec_ns"] = rng.choice([0, 1, node["exec_ns"], MS])
            self.assertEqual(len(self.picture(program).find("node")), 24)

    def test_the_page_has_a_row_for_each_branch(self):
        (timeline,) = self.data("report", serving(branches=3))["timelines"]
        kinds = [track["kind"] for track in timeline["tracks"]]
        self.assertEqual(
            kinds[kinds.index("stream") :][:5], ["stream", *["nodes"] * 3, "gpu_ranges"]
        )
        bars = bars_of(timeline, "nodes")
        self.assertEqual(Counter(bar.name for bar in bars), dict.fromkeys(MODEL, 30))
        graphs = {bar.source: bar for bar in bars_of(timeline, "stream")}
        self.assertTrue(all(graphs[bar.source].from_ns == bar.from_ns for bar in bars))


if __name__ == "__main__":
    main()
