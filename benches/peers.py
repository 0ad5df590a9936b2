#!/usr/bin/env python3
"""Times the release build beside each peer that is installed, and prints a Markdown table.

Peers: spin (with gcc), berkeley-abc, z3, the stateright library, and TLC if TLA2TOOLS_JAR gives its class path.
Our time is that of the whole process, best of three. Of Spin only the search is timed, not its compilation.
"""
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MODELS = ROOT / "benches/models"
BINARY = ROOT / "target/release/specodelic"
Z3 = shutil.which("z3", path=f"{ROOT}/solvers/installed/bin:{os.environ['PATH']}")
# How long Z3 and ABC are given, in seconds.
PATIENCE = 20


def timed(command, success, timeout=None):
    start = time.monotonic()
    try:
        output = subprocess.run(command, capture_output=True, text=True, timeout=timeout).stdout
    except subprocess.TimeoutExpired:
        return timeout, ""
    if success not in output:
        raise SystemExit(f"{command} did not print {success!r}:\n{output[-2000:]}")
    return time.monotonic() - start, output


def ours(command, model, flags):
    return [BINARY, command, MODELS / f"{model}.qnt", *flags.split()]


def spin(model, defines, table):
    shutil.copy(MODELS / f"{model}.pml", "model.pml")
    subprocess.run(["spin", *defines.split(), "-a", "model.pml"], check=True, capture_output=True)
    subprocess.run("gcc -O2 -w -DSAFETY -DNOREDUCE -DNOFAIR -DNOBOUNDCHECK -DBFS -DMEMLIM=16000 -o pan pan.c".split(), check=True)
    return timed(["./pan", table], "errors: 0")[0]


def tlc(model, flags, invariant):
    subprocess.run(ours("export", model, f"{flags} --format tla --out {model}.tla"), check=True)
    Path(f"{model}.cfg").write_text(f"INIT Init\nNEXT Next\nINVARIANT {invariant}\n")
    java = ["java", "-XX:+UseParallelGC", "-cp", os.environ["TLA2TOOLS_JAR"], "tlc2.TLC"]
    return timed([*java, "-workers", "auto", "-deadlock", model], "No error has been found")[0]


def stateright():
    command = ["cargo", "bench", "--manifest-path", ROOT / "Cargo.toml", "--bench", "stateright_two_phase"]
    return float(re.search(r"in ([\d.]+) s", timed(command, "1745408 states")[1])[1])


def on_export(model, flags, form, command, success):
    subprocess.run(ours("export", model, f"{flags} --format {form} --out problem"), check=True)
    return timed(command, success, PATIENCE)[0]


def races():
    """The peer, our model, flags and engine, and how to time the peer."""
    commit = "--invariant consistent --main"
    if shutil.which("spin"):
        yield "Spin", "two_phase", f"{commit} n8", "bfs", lambda: spin("two_phase", "-DN=8", "-w22")
        yield "Spin", "two_phase", f"{commit} n9", "bfs", lambda: spin("two_phase", "-DN=9", "-w24")
        window = "-DWINDOW=6 -DMODULUS=7 -DCAPACITY=5 -DTOTAL=18"
        yield "Spin", "window", "--invariant ordered --main large --max-depth 1000", "bfs", lambda: spin("window", window, "-w22")
    if "TLA2TOOLS_JAR" in os.environ:
        yield "TLC", "two_phase", f"{commit} n8", "bfs", lambda: tlc("two_phase", f"{commit} n8", "consistent")
    yield "stateright", "two_phase", f"{commit} n8", "bfs", stateright
    for model, flags in [("two_phase", f"{commit} n7 --max-steps 18"), ("paxos", "--invariant agreement --main a3b3 --max-steps 16")]:
        if Z3:
            yield "Z3", model, flags, "smt", lambda: on_export(model, flags, "smt2", [Z3, "-smt2", "problem"], "unsat")
    for model, flags in [("two_phase", f"{commit} n20"), ("paxos", "--invariant agreement --main a3b4")]:
        if shutil.which("berkeley-abc"):
            abc = ["berkeley-abc", "-c", "read_aiger problem; pdr"]
            yield "ABC", model, flags, "smt", lambda: on_export(model, flags, "aiger", abc, "Property proved")


def main():
    print("| Peer | Model | Ours | Peer's | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for peer, model, flags, engine, theirs in races():
            own = min(timed(ours("check", model, f"{flags} --engine {engine}"), "no_counterexample")[0] for _ in range(3))
            other = theirs()
            over = "over " if other == PATIENCE else ""
            print(f"| {peer} | `{model}.qnt {flags}` | {own:.2f} s | {over}{other:.1f} s | {over}{other / own:.0f}x |", flush=True)


if __name__ == "__main__":
    main()
