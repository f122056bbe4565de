"""Finds times in a trace that cannot be true, whatever the program did."""

from collections import defaultdict


def impossible_times(trace):
    """One line for each operation that starts before its call, or outlasts a wait for it."""
    problems = []
    unwaited = defaultdict(list)  # by device and stream
    recorded = {}  # by event: its stream's key, and its record's id
    for row in trace.calls:
        if row.tags & {"failed", "captured", "unfinished"}:
            continue
        key = row.device, row.stream
        if row.exec_ns is not None:
            unwaited[key].append(row)
            if row.gpu_start_ns < row.start_ns:
                problems.append(f"starts before its call: {row}")
        elif "EventRecord" in row.api:
            recorded[row.details.get("event")] = key, row.id
        elif row.kind == "sync" and "poll" not in row.tags:
            keys, last_id = [key], row.id
            if "event" in row.details:
                key, last_id = recorded.get(row.details["event"], (None, 0))
                keys = [key]
            elif row.stream is None:
                keys = [each for each in unwaited if each[0] == row.device]
            for key in keys:
                left = []
                for work in unwaited[key]:
                    if work.id > last_id or work.start_ns + work.api_ns > row.start_ns:
                        left.append(work)
                    elif work.gpu_start_ns + work.exec_ns > row.start_ns + row.api_ns:
                        problems.append(f"ends after {row.api} {row.id}: {work}")
                unwaited[key] = left
    return problems
