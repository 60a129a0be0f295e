from tests.answers import Answers

ANSWERS = {
    "answer_all": Answers(
        """
        def answer_all(content, run_tool):
            def one(b):
                try:
                    text, bad = run_tool(b.name, b.input), False
                except Exception as error:
                    text, bad = type(error).__name__, True
                return dict(type="tool_result", tool_use_id=b.id, content=text, is_error=bad)
            return dict(role="user", content=[one(b) for b in content if b.type == "tool_use"])
        """,
        [
            ("answers_each_call", "in content if", "in content[:1] if"),
            ("skips_other_blocks", 'b.type == "tool_use"', 'b.type != "text"'),
            ("carries_on_after_a_failure", "type(error).__name__", "str(error)"),
            ("carries_on_after_a_failure", ", is_error=bad", ""),
            ("carries_on_after_a_failure", "is_error=bad", "is_error=bad or not text"),
            ("skips_other_blocks", 'b.type == "tool_use"', 'hasattr(b, "input")'),
            (
                "carries_on_after_a_failure",
                "is_error=bad",
                'is_error=bad or text.startswith("Error")',
            ),
        ],
    ),
    "without_repeats": Answers(
        """
        def without_repeats(calls):
            kept = []
            for c in calls:
                twins = [k for k in kept if k.id == c.id]
                if not twins:
                    kept.append(c)
                elif twins[0].name != c.name or twins[0].parsed() != c.parsed():
                    raise ValueError(c.id)
            return tuple(kept)
        """,
        [
            ("drops_a_repeat", "for k in kept if", "for k in kept[-1:] if"),
            ("reads_the_arguments", ".parsed()", ".arguments"),
            (
                "reads_the_arguments",
                "return tuple(kept)",
                "return [*{c.id: c for c in calls}.values()]",
            ),
            ("keeps_look_alikes", "k.id == c.id", "k.id == c.id or k.arguments == c.arguments"),
            ("refuses_a_clash", "raise ValueError(c.id)", "pass"),
            ("refuses_a_clash", "twins[0].name != c.name or ", ""),
            ("keeps_look_alikes", "k.id == c.id", "k.id.lower() == c.id.lower()"),
            ("refuses_a_clash", "!= c.parsed()", "!= twins[0].parsed() | c.parsed()"),
        ],
    ),
    "run_parallel": Answers(
        """
        def run_parallel(calls, run, max_workers):
            with ThreadPoolExecutor(max_workers=max_workers) as pool:
                jobs = [pool.submit(run, c) for c in calls]
            return [c.error("no") if job.exception() else c.result(job.result())
                    for c, job in zip(calls, jobs)]
        """,
        [
            ("overlaps_the_calls", "=max_workers", "=1"),
            ("keeps_the_order", "zip(calls, jobs)", "zip(calls, jobs[::-1])"),
            ("keeps_the_order", "=max_workers", "=min(max_workers, len(calls))"),
            ("contains_a_failure", "if job.exception()", "if False"),
            ("contains_a_failure", '"no"', "str(job.exception())"),
            ("respects_max_workers", "=max_workers", "=32"),
            ("contains_a_failure", "if job.exception()", "if job.exception() or not job.result()"),
            (
                "contains_a_failure",
                "for c in calls]",
                "for c in calls]\n        pool.map(run, [c for c, j in zip(calls, jobs) if j.exception()])",
            ),
            ("respects_max_workers", "=max_workers", "=min(max_workers, 4)"),
            ("contains_a_failure", "job.result()", "job.result().strip()"),
        ],
    ),
    "run_with_timeout": Answers(
        """
        async def run_with_timeout(calls, run, timeout):
            tasks = [asyncio.create_task(run(c)) for c in calls]
            _, late = await asyncio.wait(tasks, timeout=timeout) if tasks else ([], [])
            results = []
            for c, task in zip(calls, tasks):
                if task in late:
                    task.cancel()
                    results.append(c.error("Timed out."))
                elif task.exception():
                    results.append(c.error("Broken."))
                else:
                    results.append(c.result(task.result()))
            return results
        """,
        [
            ("awaits_them_together", "_, late =", "await asyncio.sleep(timeout); _, late ="),
            ("gives_up_on_a_slow_call", ", timeout=timeout", ""),
            ("gives_up_on_a_slow_call", "task.cancel()", "pass"),
            ("tells_failure_from_delay", "Broken.", "It timed out."),
            ("gives_up_on_a_slow_call", "=timeout", "=int(timeout)"),
            ("gives_up_on_a_slow_call", "=timeout", "=30"),
            (
                "tells_failure_from_delay",
                "if task in late:",
                "if task in late or isinstance(task.exception(), OSError):",
            ),
            (
                "tells_failure_from_delay",
                "elif task.exception()",
                "elif task.exception() or not task.result()",
            ),
        ],
    ),
    "batches": Answers(
        """
        from itertools import groupby
        def batches(calls, read_only):
            out = []
            for reads, group in groupby(calls, lambda c: c.name in read_only):
                out += [list(group)] if reads else [[c] for c in group]
            return out
        """,
        [
            ("groups_the_reads", "if reads", "if False"),
            ("separates_the_writes", "if reads", "if True"),
            (
                "keeps_reads_on_their_side",
                "groupby(calls,",
                "groupby(sorted(calls, key=lambda c: c.name not in read_only),",
            ),
            ("groups_the_reads", "c.name in read_only", "c.name.startswith(tuple(read_only))"),
            ("separates_the_writes", "c.name in read_only", "c.name in read_only or not read_only"),
            ("separates_the_writes", "c.name in read_only", "c.name.lower() in read_only"),
        ],
    ),
    "waves": Answers(
        """
        from graphlib import TopologicalSorter
        def waves(needs):
            if any(n not in needs for needed in needs.values() for n in needed):
                raise ValueError("unknown step")
            sorter, plan = TopologicalSorter(needs), []
            sorter.prepare()
            while sorter.is_active():
                plan.append(sorter.get_ready())
                sorter.done(*plan[-1])
            return plan
        """,
        [
            ("waits_for_what_is_needed", "return plan", "return plan[::-1]"),
            ("waits_for_what_is_needed", "return plan", "needs.clear(); return plan"),
            ("starts_as_early_as_it_can", "return plan", "return [[s] for w in plan for s in w]"),
            ("refuses_an_impossible_plan", 'raise ValueError("unknown step")', "pass"),
            ("starts_as_early_as_it_can", "return plan", "return plan[:10]"),
        ],
    ),
}
