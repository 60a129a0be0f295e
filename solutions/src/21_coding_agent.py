# %% [markdown] tags=["starter"]
# # Exercises 21 · A coding agent
#
# These go with [lesson 21](../notebooks/21_coding_agent.ipynb). Run the first cell, then take the
# exercises in any order. Write your answer, run its cell, and run the `check` below it. Keep the
# names as they are given: that is how your answers are found.

# %% [markdown] tags=["solution"]
# # Solutions 21 · A coding agent
#
# Worked answers to the [exercises](../exercises/21_coding_agent.ipynb) of
# [lesson 21](../notebooks/21_coding_agent.ipynb). Yours may look different and be just as right.

# %%
import labkit
from labkit import ToolError, check, hint

labkit.setup()

# %% [markdown]
# ## 1. Read a part of a file
#
# *Warm-up, 10 minutes.* A file of 5,000 lines must not go into the history whole. Return up to `count` lines of `text`, from line number `start` on.
# Lines are numbered from 1, and `text.splitlines()` gives them. `count` is 1 or more.
#
# - Write each line as its number, a colon, one space, and the line exactly as it is. Join them with `"\n"`.
# - If more lines follow, add one last line that says how many, such as `(3 more)`.
# - If there is no line number `start`, raise `ToolError`, with a message that says how many lines `text` has.
#
# So `show_lines("a\nb\nc", 2, 1)` is `"2: b\n(1 more)"`.


# %%
def show_lines(text, start, count):
    # BEGIN SOLUTION
    lines = text.splitlines()
    if not 1 <= start <= len(lines):
        raise ToolError(f"The file has {len(lines)} lines, numbered from 1.")
    shown = lines[start - 1 : start - 1 + count]
    numbered = [f"{number}: {line}" for number, line in enumerate(shown, start)]
    left = len(lines) - (start - 1) - len(shown)
    return "\n".join([*numbered, f"({left} more)"] if left else numbered)
    # END SOLUTION


# %%
check("show_lines")

# %% [markdown] tags=["solution"]
# The spaces at the start of a line stay, because the model will copy them into an edit. Without the last line, it would believe that it had seen the whole file.

# %% [markdown]
# ## 2. An edit that cannot go wrong silently
#
# *Easy, 10 minutes.* Return `text` with `old` replaced by `new`, if `old` is there exactly once. All three are plain text, and `new` may be empty.
# Otherwise raise `ToolError`, with these words in its message:
#
# | When | The message contains |
# |---|---|
# | `old` is empty | `empty` |
# | `old` is not there | `not found` |
# | `old` is there more than once | The number of places, in digits |
#
# Places may overlap: `"aa"` is in `"aaa"` twice, although `"aaa".count("aa")` is 1. `text.startswith(old, at)` tests one place.


# %%
def replace_once(text, old, new):
    # BEGIN SOLUTION
    if not old:
        raise ToolError("The old text is empty. Give the text to replace.")
    places = sum(text.startswith(old, at) for at in range(len(text)))
    if places == 0:
        raise ToolError("The old text was not found. Read the file, and copy it exactly.")
    if places > 1:
        raise ToolError(f"The old text is in {places} places. Add the line before it.")
    return text.replace(old, new)
    # END SOLUTION


# %%
check("replace_once")

# %% [markdown] tags=["solution"]
# The lesson's `edit_file` uses `count`, so it misses overlaps. They are rare in prose, but not in code, where three equal lines can follow one another.

# %% [markdown]
# ## 3. What would be approved?
#
# *Medium, 10 minutes.* `before` and `after` are dicts from a file's path to its text. Return a dict with four keys, each with a sorted list of paths:
#
# - `"added"`: only in `after`. `"removed"`: only in `before`. `"changed"`: in both, with different texts. A file may be empty, and even one space is a difference.
# - `"blocked"`: those paths from the other three lists that are protected.
#
# `protected` is a list such as `["tests.py", "skills/"]`. An entry that ends in `/` protects everything in that folder, at any depth. Any other entry protects exactly that one path.
# All paths are written from the top of the project. When you test for protection, ignore upper and lower case, as Windows and macOS do.


# %%
def review_changes(before, after, protected):
    # BEGIN SOLUTION
    def is_protected(path):
        return any(
            path.lower().startswith(entry) if entry.endswith("/") else path.lower() == entry
            for entry in map(str.lower, protected)
        )

    added, removed = after.keys() - before.keys(), before.keys() - after.keys()
    changed = {path for path in before.keys() & after.keys() if before[path] != after[path]}
    blocked = filter(is_protected, added | removed | changed)
    groups = {"added": added, "removed": removed, "changed": changed, "blocked": blocked}
    return {name: sorted(paths) for name, paths in groups.items()}
    # END SOLUTION


# %%
check("review_changes")

# %% [markdown] tags=["solution"]
# This looks at the result, so it does not matter which tool made a change. Deleting a failing test, or adding a file that switches it off, is as bad as editing it.

# %% [markdown]
# ## 4. Let the tests decide
#
# *Medium, 15 minutes.* `work(message)` runs the agent, and returns what it says at the end. `run_tests()` returns a list of the names of the tests that fail.
#
# - Run the tests first. Whenever none fails, stop and return `"fixed"`. What the agent says decides nothing.
# - Otherwise call `work`, with a message that contains `task` and every name from the latest list. Then run the tests again.
# - If exactly the same tests fail after a call of `work` as just before it, in any order, stop and return `"stuck"`.
# - Call `work` at most `rounds` times, which may be 0. If no rule above has ended it by then, return `"gave up"`.
#
# Tests are slow, so run them only once at the start, and once after each call of `work`.


# %%
def until_green(task, work, run_tests, rounds):
    # BEGIN SOLUTION
    failures = run_tests()
    for _ in range(rounds):
        if not failures:
            break
        work("\n".join([task, "These tests fail:", *failures]))
        earlier, failures = failures, run_tests()
        if set(failures) == set(earlier):
            return "stuck"
    return "gave up" if failures else "fixed"
    # END SOLUTION


# %%
check("until_green")

# %% [markdown] tags=["solution"]
# This is a loop around the agent's loop, and your code decides when it ends. It compares which tests fail, and not how many: an agent that fixes one and breaks another may still reach a fix.

# %% [markdown]
# ## 5. Anthropic's editor
#
# *Stretch, 25 minutes.* Carry out one call of the `str_replace_based_edit_tool`, on `files`, a dict from path to text. `arguments` always has `command` and `path`.
#
# | `command` | Other arguments | Does |
# |---|---|---|
# | `"view"` | | Returns the file's text |
# | `"create"` | `file_text` | Makes a new file |
# | `"str_replace"` | `old_str`, and `new_str`, which is `""` if left out | Replaces `old_str`, which `str.count` must find exactly once |
# | `"insert"` | `insert_line`, `insert_text` | Puts the text, as it is, after that line. The first line is 1, and 0 means at the start |
#
# The last three change `files` itself, and return any string. `text.splitlines(keepends=True)` gives the lines with their line breaks. Every line in `files` ends in a line break.
#
# Raise `ToolError`, and change nothing, if:
#
# - the command is unknown, or an argument that it needs is missing;
# - `create` names a file that exists, or another command names one that does not;
# - `old_str` is empty, or is not there exactly once;
# - `insert_line` is below 0, or above the number of lines.


# %%
def run_editor(files, arguments):
    # BEGIN SOLUTION
    def needed(name):
        if name not in arguments:
            raise ToolError(f"This command needs {name}.")
        return arguments[name]

    command, path = arguments["command"], arguments["path"]
    if command == "create":
        if path in files:
            raise ToolError(f"{path} exists already. View it, then use str_replace.")
        files[path] = needed("file_text")
        return f"Created {path}."
    if path not in files:
        raise ToolError(f"There is no file {path}.")
    text = files[path]
    if command == "view":
        return text
    if command == "str_replace":
        old = needed("old_str")
        if not old or text.count(old) != 1:
            raise ToolError("old_str must match exactly once.")
        files[path] = text.replace(old, arguments.get("new_str", ""))
    elif command == "insert":
        lines, at = text.splitlines(keepends=True), needed("insert_line")
        if not 0 <= at <= len(lines):
            raise ToolError(f"insert_line must be from 0 to {len(lines)}.")
        files[path] = "".join([*lines[:at], needed("insert_text"), *lines[at:]])
    else:
        raise ToolError("Use view, create, str_replace or insert.")
    return f"Edited {path}."
    # END SOLUTION


# %%
check("run_editor")

# %% [markdown] tags=["solution"]
# The provider defines the shape of the calls, and what they may do is still your decision. Refusing `create` on an existing file is our own rule: it keeps a model from overwriting what it has not read.

# %% [markdown]
# **Next:** [22 Frameworks](../notebooks/22_frameworks.ipynb)
