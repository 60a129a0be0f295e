"""Checks and hints for 21_coding_agent. The files are a dict, and no code is run."""

import re
from collections.abc import Callable
from string import ascii_lowercase
from typing import Any

from labkit.checking import Case, Lesson, expect, require
from labkit.messages import Json

lesson = Lesson("21_coding_agent", imports=["labkit.tools"])


def outcome(function: Callable[..., Any], *arguments: Any) -> Json:
    from labkit.tools import ToolError

    try:
        return {"returns": function(*arguments)}
    except ToolError as error:
        return {"raises ToolError": str(error)}


def expect_refusal(seen: Json, words: str = "") -> None:
    message = seen.get("raises ToolError")
    says_so = message is not None and re.search(rf"(?i)(?<!\d){words}(?!\d)", message)
    require(says_so, "a `ToolError`" + f' that contains "{words}"' * bool(words), seen)


@lesson.exercise(
    hints=[
        "Line number `start` is `lines[start - 1]`. Take a slice from there.",
        "`enumerate(shown, start)` numbers the lines of the slice.",
        "The lines that follow are `lines[start - 1 + count :]`.",
    ],
    takeaway="A tool that shows a part must say that there is more.",
)
def show_lines(answer: Any, text: str, start: int, count: int) -> Json:
    return outcome(answer, text, start, count)


def try_lines(case: Case, text: str, start: int, count: int) -> Any:
    return case.observe(
        f"show_lines({text!r}, {start}, {count})", text=text, start=start, count=count
    )


@show_lines.essential
def numbers_the_lines(case: Case) -> None:
    """The lines are shown exactly as they are, each with its own number.

    The model finds its place by the numbers, and copies the text into its edits.

    Hint: Count from `start`, not from 1, and do not strip the lines.
    """
    a, b = case.word("a"), case.word("b")
    expect(try_lines(case, f"{a}\n{b}\n", 1, 2), {"returns": f"1: {a}\n2: {b}"})
    expect(try_lines(case, f"{a}\n\n    {b} ", 2, 9), {"returns": f"2: \n3:     {b} "})
    expect(try_lines(case, "x\n" * 10, 9, 2), {"returns": "9: x\n10: x"})


@show_lines.check
def says_what_follows(case: Case) -> None:
    """It shows at most `count` lines, and says how many follow.

    Otherwise the model takes the part for the whole.

    Hint: Count only the lines after those that you show, and not those before `start`.
    """
    for follow in (1, case.randint(2, 9)):
        text = "a\nb\nc\nd\n" + "x\n" * follow
        expect(try_lines(case, text, 3, 2), {"returns": f"3: c\n4: d\n({follow} more)"})
    expect(try_lines(case, "a\nb", 1, 1), {"returns": "1: a\n(1 more)"})
    case.because("The lines are those of `text.splitlines()`, and the empty ones count too.")
    expect(try_lines(case, "\na\n\n\n", 1, 3), {"returns": "1: \n2: a\n3: \n(1 more)"})
    expect(try_lines(case, "a\r\nb\r\n", 1, 1), {"returns": "1: a\n(1 more)"})


@show_lines.check
def refuses_a_missing_line(case: Case) -> None:
    """A `start` that is not a line's number raises a `ToolError` with the number of lines.

    An empty result would look like an empty file, and Python counts a negative index from the end.

    Hint: Test `1 <= start <= len(lines)` before you slice.
    """
    lines = case.randint(3, 9)
    for start in (lines + 1, 0, -1):
        expect_refusal(try_lines(case, "x\n" * lines, start, 2), str(lines))
    expect_refusal(try_lines(case, "", 1, 2), "0")
    expect(try_lines(case, "x\n" * lines, lines, 2), {"returns": f"{lines}: x"})


@lesson.exercise(
    hints=[
        "Deal with an empty `old` first, since it matches at every place.",
        "Count the places: try `text.startswith(old, at)` for each `at` in `range(len(text))`.",
    ],
    takeaway="An edit changes one known place, or it changes nothing and says why.",
)
def replace_once(answer: Any, texts: list[str]) -> Json:
    return outcome(answer, *texts)


def try_edit(case: Case, *texts: str) -> Any:
    return case.observe(f"replace_once{texts}", texts=texts)


@replace_once.essential
def replaces_the_one_place(case: Case) -> None:
    """A text that is there once is replaced, and nothing else changes.

    The text may be anywhere, even at the very end, and it may hold any characters.

    Hint: Use `str.replace`, not `re.sub`, and strip nothing.
    """
    name = case.word()
    for before, old, new, after in (
        ("if ", f"{name} > 5", f"{name} >= 5", ":\n"),
        ("", "f(a[0].b)*", r"\1 \n", " "),
        ("  a\n", "  b\n  c", "", ""),
        ("A = ", "a", "aa", ""),
        ("", name, "", ""),
    ):
        expect(try_edit(case, before + old + after, old, new), {"returns": before + new + after})


@replace_once.check
def explains_a_missing_text(case: Case) -> None:
    """An `old` that is empty or not there raises a `ToolError` that says which.

    If nothing is said, the model believes that the bug is fixed.

    Hint: These are two tests, each with its own words. Match exactly, spaces and case included.
    """
    for old in (case.word(), "a>b", "A > B", " a > b", "a.> b"):
        expect_refusal(try_edit(case, "a > b", old, "c"), "not found")
    expect_refusal(try_edit(case, "", "a", "c"), "not found")
    for text in ("a > b", ""):
        expect_refusal(try_edit(case, text, "", "c"), "empty")
    case.because("Spaces and line breaks are text too, so an `old` with only those is not empty.")
    expect_refusal(try_edit(case, "a > b", "  ", "c"), "not found")
    expect(try_edit(case, "a\n\nb", "\n\n", "\n"), {"returns": "a\nb"})
    case.because("The same rules hold when `new` is the same as `old`.")
    expect_refusal(try_edit(case, "a > b", "c", "c"), "not found")
    expect(try_edit(case, "a > b", "b", "b"), {"returns": "a > b"})


@replace_once.check
def counts_the_places(case: Case) -> None:
    """An `old` in several places raises a `ToolError` with their number, overlaps included.

    The model then knows that it must quote more of the file.

    Hint: `str.count` skips overlaps. Test every position yourself.
    """
    for places in (2, case.randint(3, 9)):
        expect_refusal(try_edit(case, "return x\n" * places, "return x", "pass"), str(places))
    expect_refusal(try_edit(case, "pass\n" * 3, "pass\npass\n", ""), "2")
    expect_refusal(try_edit(case, "=====", "==", "-"), "4")
    expect_refusal(try_edit(case, "x" * 12, "x", "y"), "12")


@lesson.exercise(
    hints=[
        "The keys of a dict work like a set: `after.keys() - before.keys()` are the added paths.",
        "Write a helper that says whether one path is protected, and use it on all three groups.",
    ],
    takeaway="Judge an agent by what differs afterwards, whichever tool it used.",
)
def review_changes(answer: Any, before: Json, after: Json, protected: list[str]) -> Any:
    return answer(before, after, protected)


def expect_review(
    case: Case, before: Json, after: Json, protected: list[str], **lists: Any
) -> None:
    given = f"{before=}\n{after=}\n{protected=}"
    got = case.observe(given, before=before, after=after, protected=protected)
    expect(got, {key: lists.get(key, []) for key in ("added", "removed", "changed", "blocked")})


@review_changes.essential
def sorts_the_paths(case: Case) -> None:
    """Added, removed and changed files are listed in order, and untouched ones are not.

    The person who approves must see all that will change, and nothing else.

    Hint: Ask whether a path is `in` a dict, since an empty file is still a file. Sort each list.
    """
    names = [case.word(letter) + ".py" for letter in "abcdefghijkl"]
    added, removed, changed = names[0::3], names[1::3], names[2::3]
    before = dict.fromkeys(removed[::-1], "") | dict.fromkeys(changed[::-1], "x") | {"same": ""}
    edits = dict(zip(changed[::-1], ["", "x\n", "X", "y"], strict=True))
    after = dict.fromkeys(added[::-1], "") | edits | {"same": ""}
    expect_review(case, before, after, [], added=added, removed=removed, changed=changed)


@review_changes.check
def blocks_every_kind_of_change(case: Case) -> None:
    """A protected file is blocked if it is added, removed or changed, and only then.

    Deleting a failing test makes the tests pass too.

    Hint: Join the three groups, keep the protected paths, and sort them. List each once.
    """
    a, b, c, d = (case.word(letter) for letter in "abcd")
    before, after = {a: "1", b: "1", d: "1"}, {a: "2", c: "1", d: "1"}
    lists = {"added": [c], "removed": [b], "changed": [a], "blocked": [a, b, c]}
    expect_review(case, before, after, [d, c, b, a, a], **lists)


@review_changes.check
def matches_files_and_folders(case: Case) -> None:
    """A folder protects all that is in it, a file only itself, and case makes no difference.

    On Windows, `TESTS.py` is the same file as `tests.py`, and a folder may hold other folders.

    Hint: Put both in lower case. Use `startswith` for an entry that ends in `/`, and `==` for others.
    """
    protected = ["tests.py", "Skills/", "AGENTS.md", "docs/api/", "app/keys.py", "build"]
    for path in (
        "SKILLS/a.md",
        "TESTS.py",
        "agents.md",
        f"skills/old/{case.word()}.md",
        "docs/API/a.md",
        "app/keys.py",
    ):
        expect_review(case, {}, {path: ""}, protected, added=[path], blocked=[path])
    case.because("A path that only looks like a protected one is another file, and may change.")
    for path in (
        "app/skills/a.md",
        "app/tests.py",
        "skills.md",
        "skills2/a.md",
        "tests.py.old",
        "tests_py",
        "docs/a.md",
        "build/a.py",
        "skills",
    ):
        expect_review(case, {}, {path: ""}, protected, added=[path])
    case.because("Case is ignored only for protection. A file with a new name must be shown.")
    expect_review(case, {"a.py": ""}, {"A.py": ""}, protected, added=["A.py"], removed=["a.py"])


@lesson.exercise(
    hints=[
        "Run the tests once before the loop, and once at the end of each round.",
        "Keep the failures from before the round, and compare the two as sets.",
        "After the loop, the latest failures say whether the last round fixed it.",
    ],
    takeaway="Your code decides when the work is done, from the tests and not from the model's words.",
)
def until_green(answer: Any, task: str, runs: list[list[str]], rounds: int) -> Json:
    messages: list[str] = []
    tested = 0

    def work(message: str) -> str:
        messages.append(message)
        return "I fixed it, and all tests pass."

    def run_tests() -> list[str]:
        nonlocal tested
        tested += 1
        return list(runs[min(len(messages), len(runs) - 1)])

    return {"ending": answer(task, work, run_tests, rounds), "messages": messages, "tested": tested}


def expect_ending(case: Case, runs: list[str], rounds: int, ending: str) -> None:
    """Each of `runs` has a letter for each test that fails. All of them should be needed."""
    task, names = case.word("Fix bug "), {one: case.word(f"test_{one}_") for one in ascii_lowercase}
    failures = [[names[letter] for letter in run] for run in runs]
    given = f"{rounds=}. The failures at the start, and after each call of `work`: {failures}"
    seen = case.observe(given, task=task, runs=failures, rounds=rounds)
    got = {"returned": seen["ending"], "work": len(seen["messages"]), "tests": seen["tested"]}
    expect(got, {"returned": ending, "work": len(runs) - 1, "tests": len(runs)}, "what was called")
    for message, failing in zip(seen["messages"], failures, strict=False):
        is_whole = isinstance(message, str) and all(one in message for one in [task, *failing])
        require(is_whole, f"a message that contains {[task, *failing]}", message)


@until_green.essential
def works_until_the_tests_pass(case: Case) -> None:
    """The agent is told the task and the latest failures, until none is left.

    It says that all tests pass every time, and it may be wrong.

    Hint: Build the message inside the loop, from the task and the latest list.
    """
    expect_ending(case, ["a", ""], 5, "fixed")
    expect_ending(case, ["ab", "c", ""], 5, "fixed")
    expect_ending(case, ["abcdefghijkl", ""], 5, "fixed")


@until_green.check
def leaves_working_code_alone(case: Case) -> None:
    """If no test fails at the start, `work` is not called.

    An agent that is asked to fix working code will change something.

    Hint: Run the tests before the first round, also when `rounds` is 0.
    """
    for rounds in (3, 0):
        expect_ending(case, [""], rounds, "fixed")


@until_green.check
def notices_no_progress(case: Case) -> None:
    """It is stuck exactly when a round leaves the same tests failing, in any order.

    Another round would probably cost as much, and do as little.

    Hint: Compare sets of failures, not their number, and only with the run just before.
    """
    expect_ending(case, ["ab", "ba"], 5, "stuck")
    expect_ending(case, ["ab", "a", "a"], 2, "stuck")
    expect_ending(case, ["a", "b", "a", "ab", ""], 5, "fixed")


@until_green.check
def keeps_to_the_rounds(case: Case) -> None:
    """It calls `work` at most `rounds` times, and the last round counts.

    Every round is a whole run of the agent, and you pay for it.

    Hint: Look at the tests once more after the last call of `work`, before you give up.
    """
    expect_ending(case, ["a", "b", "c"], 2, "gave up")
    expect_ending(case, ["a", "b", ""], 2, "fixed")
    expect_ending(case, ["a"], 0, "gave up")


@lesson.exercise(
    hints=[
        "Deal with `create` first. Every other command needs the file to exist.",
        "Write a helper that returns an argument, or raises `ToolError` if it is missing.",
        "Make all the tests of a command before you assign to `files[path]`.",
    ],
    takeaway="A provider's tool is only a shape. Your program runs it, and decides what it may do.",
)
def run_editor(answer: Any, files: Json, arguments: Json) -> Json:
    return {"outcome": outcome(answer, files, arguments), "files": files}


FILES = {"a.py": "one\ntwo\ntoo\n", "empty.py": "", "b.md": " f(x) ===\n\n\n"}


def try_command(case: Case, command: str, path: str, **others: Any) -> Any:
    arguments = {"command": command, "path": path, **others}
    return case.observe(f"files={FILES}\n{arguments=}", files=FILES, arguments=arguments)


def expect_text(case: Case, text: str, command: str, path: str = "a.py", **others: Any) -> None:
    seen = try_command(case, command, path, **others)
    require(isinstance(seen["outcome"].get("returns"), str), "a string", seen["outcome"])
    expect(seen["files"], FILES | {path: text}, "`files` afterwards")


def expect_no_change(case: Case, command: str, path: str = "a.py", **others: Any) -> None:
    seen = try_command(case, command, path, **others)
    expect_refusal(seen["outcome"])
    expect(seen["files"], FILES, "`files` afterwards")


@run_editor.essential
def views_and_creates(case: Case) -> None:
    """`view` returns a file's text, and `create` makes a new file.

    An empty file is a file too, and `__init__.py` often is one.

    Hint: Test `path in files`, because `if text:` is false for an empty file.
    """
    for path, text in FILES.items():
        expect(try_command(case, "view", path), {"outcome": {"returns": text}, "files": FILES})
    for text in (case.word(), ""):
        expect_text(case, text, "create", case.word("new_"), file_text=text)


@run_editor.check
def replaces_exactly_one(case: Case) -> None:
    """`str_replace` changes the one place that matches, and refuses none or several.

    A guess could change the wrong line.

    Hint: Test that `old_str` is not empty and that its count is 1. Use `.get("new_str", "")`.
    """
    word = case.word()
    expect_text(case, f"one\n{word}\ntoo\n", "str_replace", old_str="two", new_str=word)
    expect_text(case, "one\ntoo\n", "str_replace", old_str="two\n")
    for old in ("\nt", "Two", ""):
        expect_no_change(case, "str_replace", old_str=old, new_str=word)
    expect_no_change(case, "str_replace", "empty.py", old_str="", new_str=word)
    case.because("Both texts are plain text, and the places are those that `str.count` finds.")
    expect_text(case, " \\1 ===\n\n\n", "str_replace", "b.md", old_str="f(x)", new_str="\\1")
    expect_text(case, " f(x) -=\n\n\n", "str_replace", "b.md", old_str="==", new_str="-")
    expect_text(case, " f(x) ===\n", "str_replace", "b.md", old_str="\n\n\n", new_str="\n")


@run_editor.check
def inserts_after_the_line(case: Case) -> None:
    """`insert` puts the text after that line, from 0 to the last, and refuses any other number.

    Python's slices accept any number, so a wrong one silently puts the text in the wrong place.

    Hint: Test `0 <= insert_line <= len(lines)`, then join the lines before, the text and the rest.
    """
    new = case.word() + "\n"
    for at, text in (
        (0, f"{new}one\ntwo\ntoo\n"),
        (1, f"one\n{new}two\ntoo\n"),
        (3, FILES["a.py"] + new),
    ):
        expect_text(case, text, "insert", insert_line=at, insert_text=new)
    expect_text(case, FILES["b.md"] + new, "insert", "b.md", insert_line=3, insert_text=new)
    for at in (-1, 4):
        expect_no_change(case, "insert", insert_line=at, insert_text=new)
    case.because("The text goes in exactly as it is, even if it is empty or has no line break.")
    expect_text(case, "# ", "insert", "empty.py", insert_line=0, insert_text="# ")
    expect_text(case, FILES["a.py"], "insert", insert_line=1, insert_text="")


@run_editor.check
def refuses_what_it_cannot_do(case: Case) -> None:
    """An unknown command, a missing argument or the wrong file raises `ToolError`.

    The model reads that error and tries again. A `KeyError` would tell it nothing.

    Hint: Look each argument up with a helper that raises, and end your `if` chain with an `else`.
    """
    everything: Json = {"old_str": "one", "insert_line": 0, "insert_text": "x", "file_text": "x"}
    expect_no_change(case, case.word("undo_"), **everything)
    for path in FILES:
        expect_no_change(case, "create", path, file_text="x")
    expect_no_change(case, "create", file_text=FILES["a.py"])
    for command in ("view", "str_replace", "insert"):
        expect_no_change(case, command, "missing.py", **everything)
    expect_no_change(case, "create", "new.py")
    expect_no_change(case, "str_replace", new_str="x")
    expect_no_change(case, "insert", insert_line=0)
    expect_no_change(case, "insert", insert_text="x")
