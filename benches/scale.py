#!/usr/bin/env python3
"""Times each command on generated inputs of the usual size, and of 10 and 100 times that.

Usage: benches/scale.py [WORD...]   Only rows that have all the words are run. SPECODELIC names another binary.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BINARY = os.environ.get("SPECODELIC", Path(__file__).resolve().parent.parent / "target/release/specodelic")
LIMIT = int(os.environ.get("LIMIT", 30))


def markdown(name, states, claim="quint: true", data=""):
    rows = "".join(f"| t{i} | s{i} | s{(i + 1) % states} | ready |\n| r{i} | s{i} | s{i // 2} | ready |\n" for i in range(states))
    bullets = "".join(f"- `s{i}`\n" for i in range(states))
    return f"""---\nid: {name}\nkind: intent\nstatement: "THE {name} SHALL work."\n---
## Constraints\n| id | kind | expr | traces_to |\n|---|---|---|---|\n| sane | invariant | `{claim}` | [[{name}]] |
## Model\n### States\n{bullets}### Transitions\n| id | from | to | guard |\n|---|---|---|---|\n{rows}{data}"""


def quint(*lines):
    return {"m.qnt": "module m {\n" + "\n".join(lines) + "\n}\n"}


def files(n):
    return {f"m{i}.md": markdown(f"m{i}", 5) for i in range(n)}


def named_states(n):
    return {"m.md": markdown("m", n, f'quint: state != "s{n - 1}"')}


def machine(n):
    states = "".join(f"state S{i} {{ c: u8 = 0 }}\n" for i in range(n))
    arrows = "".join(f"transition S{i} -> S{i + 1} {{ on e{i} action {{ dst.c = src.c; }} }}\n" for i in range(n - 1))
    return {"m.wspec": f"state machine M {{\n{states}state Z [terminal]\ninitial S0\n{arrows}transition * -> Z {{ on stop }}\n}}"}


def actions(n):
    each = [f"action a{i} = all {{ x == {i % 10}, x' = {(i + 1) % 10}, y' = {i} }}" for i in range(n)]
    return quint("var x: int var y: int action init = all { x' = 0, y' = 0 }", *each, "invariant low = x < 10",
                 f"action step = any {{ {', '.join(f'a{i}' for i in range(n))} }}")


def claims(n):
    each = [f"invariant i{i} = x != {10 + i}" for i in range(n)]
    return quint("var x: int action init = x' = 0 action step = all { x < 9, x' = x + 1 }", *each)


def variables(n):
    every = lambda part: "all { " + ", ".join(part(i) for i in range(n)) + " }"
    return quint(*(f"var v{i}: int" for i in range(n)), "action init = " + every(lambda i: f"v{i}' = 0"),
                 "action step = " + every(lambda i: f"v{i}' = 1 - v{i}"), "invariant low = v0 < 2")


def long_trace(n):
    return quint("var state: { x: int } action init = state' = { x: 0 }", f"invariant low = state.x < {n}",
                 f"action tick = all {{ state.x < {n}, state' = {{ x: state.x + 1 }} }} action step = tick",
                 f"/// @conformance\nrun longTest = init.then({n}.reps(_ => tick)).expect(state.x == {n})")


def many_states(n):
    return quint("var x: int var y: int action init = all { x' = 0, y' = 0 } invariant low = x + y < 10^9",
                 f"action step = any {{ all {{ x < 99, x' = x + 1, y' = y }}, all {{ y < {n // 100 - 1}, y' = y + 1, x' = x }} }}")


def big_constant(n):
    entries = ", ".join(f"{i} -> {(i + 1) % n}" for i in range(n))
    return quint(f"pure val NEXT = Map({entries})", "var x: int action init = x' = 0",
                 "action step = all { x < 5, x' = NEXT.get(x) } invariant known = NEXT.keys().contains(x)")


DEEP = "--max-depth 1000000"
CHECKS = [f"check . {DEEP}", f"check . {DEEP} --engine smt", f"check . {DEEP} --html p.html --sarif s --junit j", "gate ."]
OTHERS = ["typecheck .", "diagnose .", f"outcomes . {DEEP}", "export . --format tla", "export . --format aiger"]
ROWS = [
    (files, 20, CHECKS + OTHERS[:2]),
    (named_states, 20, CHECKS + OTHERS + ["export . --format dot", "conformance generate m.md --cover"]),
    (machine, 20, CHECKS + OTHERS),
    (actions, 20, CHECKS + OTHERS + ["conformance generate m.qnt --cover"]),
    (claims, 20, CHECKS + OTHERS),
    (variables, 20, CHECKS + OTHERS),
    (long_trace, 90, CHECKS + OTHERS + ["test m.qnt", "conformance generate m.qnt"]),
    (many_states, 10_000, CHECKS + OTHERS),
    (big_constant, 1000, CHECKS + OTHERS),
]


def measure(command, folder):
    start = time.perf_counter()
    line = ["timeout", str(LIMIT), BINARY, *command.split()]
    child = subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    status = os.waitstatus_to_exitcode(status)
    cell = f"over {LIMIT} s" if status == 124 else f"{(time.perf_counter() - start) * 1000:.0f} ms, {usage.ru_maxrss >> 10} MB"
    return cell + ("" if status in (0, 1, 124) else f" (exit {status})")


print("| Input | Command | Usual | 10 times | 100 times |\n|---|---|---|---|---|")
for make, usual, commands in ROWS:
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(factor)) for factor in (1, 10, 100)]
        for folder in folders:
            folder.mkdir()
            for name, text in make(usual * int(folder.name)).items():
                (folder / name).write_text(text)
        for command in commands:
            row = f"{usual:,} {make.__name__.replace('_', ' ')} | `{command}`"
            if all(word in row for word in sys.argv[1:]):
                print(f"| {row} | {' | '.join(measure(command, folder) for folder in folders)} |", flush=True)
