"""Runs guided and unguided searches beside each other, and prints the medians of five seeds.

Usage: guidance.py PATH_TO_CRASHLOOP [nested NAME | crashes|statements|reading FOLDER ARGUMENTS]

With no more arguments it counts the cases to the crashes of our own programs; NAME is `webhook` or `controller`.
For any other program, ARGUMENTS are crashloop's own, run in FOLDER: controller -f config -- ./manager

  crashes     the cases to each crash, in the default budget
  statements  the share that is reached in a minute; the program must be built with -cover
  reading     what reading the counters of such a program costs
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

TARGETS = Path(__file__).resolve().parents[2] / "targets"
NESTED = {
    "webhook": (TARGETS / "webhook/tests/nested", ["crd.yaml", "webhooks.yaml", "sample.yaml"]),
    "controller": (
        TARGETS / "controller/tests/operators/manager/nested",
        ["crd.yaml", "sample.yaml"],
    ),
}
SEEDS = range(1, 6)
UNGUIDED = ["--guidance", "off"]
# The unguided search gets so many times the cases that the guided one needed.
FACTOR = 10
Json = dict[str, Any]
# A report, and its findings.
Run = tuple[Json, list[Json]]
T = TypeVar("T")
NEVER = float("inf")


@dataclass
class Subject:
    crashloop: Path
    folder: Path
    flags: list[str]
    command: list[str]

    def name(self) -> str:
        return f"{self.folder.name} {self.flags[0]}"

    def search(self, seed: int, *flags: str, command: list[str] | None = None) -> Run:
        with tempfile.TemporaryDirectory() as out:
            words = [str(self.crashloop), *self.flags, "--seed", str(seed), "--out", out, *flags]
            words += ["--", *(command or self.command)]
            ran = subprocess.run(
                words, cwd=self.folder, check=False, capture_output=True, text=True
            )
            if ran.returncode == 2:
                sys.exit(ran.stderr)
            findings = [json.loads(file.read_text()) for file in Path(out).glob("findings/*.json")]
            return json.loads(Path(out, "report.json").read_text()), findings


def side_by_side(one: Callable[[int], T], other: Callable[[int], T]) -> tuple[list[T], list[T]]:
    """For each seed, both at once, so that they have the same machine."""
    ones, others = [], []
    with ThreadPoolExecutor(2) as pool:
        for seed in SEEDS:
            first, second = pool.submit(one, seed), pool.submit(other, seed)
            ones.append(first.result())
            others.append(second.result())
    return ones, others


def shown(values: list[float]) -> str:
    return f"{median(values):g} ({', '.join(f'{value:g}' for value in values)})"


def cases_to_each_crash(run: Run) -> dict[str, float]:
    return {it["signature"]: it["first_case"] for it in run[1] if it["check"] == "no-crash"}


def cases_to_crash(subject: Subject, seed: int, *flags: str) -> float:
    return min(cases_to_each_crash(subject.search(seed, *flags)).values(), default=NEVER)


def print_crashes(subject: Subject, *both: list[Run]) -> None:
    found = [[cases_to_each_crash(run) for run in runs] for runs in both]
    for crash in sorted({crash for runs in found for run in runs for crash in run}):
        guided, unguided = (shown([run.get(crash, NEVER) for run in runs]) for runs in found)
        print(
            f"{subject.name()}, cases to {crash!r}: guided {guided}, unguided {unguided}",
            flush=True,
        )


def crashes(subject: Subject) -> None:
    print_crashes(
        subject, *side_by_side(subject.search, lambda seed: subject.search(seed, *UNGUIDED))
    )


def nested(crashloop: Path, name: str) -> None:
    folder, files = NESTED[name]
    with tempfile.TemporaryDirectory() as build:
        binary = f"{build}/nested"
        subprocess.run(["go", "build", "-cover", "-o", binary], cwd=folder, check=True)
        command = [binary, "-flaw=nested"]
        if name == "webhook":
            command += ["-port={port}", "-cert-dir={cert_dir}"]
        subject = Subject(crashloop, folder, [name, *(f"-f{file}" for file in files)], command)
        with ThreadPoolExecutor(2) as pool:
            guided = list(pool.map(lambda seed: cases_to_crash(subject, seed), SEEDS))
        print(f"{name}, guided, default budget: {shown(guided)} cases to the crash", flush=True)
        if median(guided) == NEVER:
            return
        # A budget in cases does not depend on the machine, so these may all run at once.
        budget = int(FACTOR * median(guided))
        flags = [*UNGUIDED, "--cases", str(budget)]
        with ThreadPoolExecutor(len(SEEDS)) as pool:
            unguided = list(pool.map(lambda seed: cases_to_crash(subject, seed, *flags), SEEDS))
        print(f"{name}, unguided, {budget} cases: {shown(unguided)} cases to the crash", flush=True)


def reached_in_a_minute(run: Run) -> float:
    return float(
        max(percent for seconds, percent in run[0]["coverage"]["over_time"][0] if seconds <= 60)
    )


def case_rate(subject: Subject, seed: int, command: list[str]) -> float:
    """Of the same cases in both runs. Only crashes are looked for, since work on a finding varies too much."""
    report, _ = subject.search(
        seed, *UNGUIDED, "--check", "no-crash", "--time", "15s", command=command
    )
    return round(float(report["cases"] / report["seconds"]), 3)


def statements(subject: Subject) -> None:
    """One run at a time, in turns, since each takes both cores."""
    minute = ["--time", "60s", "--deadline", "64s"]
    guided, unguided = [], []
    for seed in SEEDS:
        guided.append(subject.search(seed, *minute))
        unguided.append(subject.search(seed, *minute, *UNGUIDED))
    shares = [shown([reached_in_a_minute(run) for run in runs]) for runs in (guided, unguided)]
    print(
        f"{subject.name()}, % of statements: guided {shares[0]}, unguided {shares[1]}", flush=True
    )
    print_crashes(subject, guided, unguided)


def reading(subject: Subject) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # It counts as before, but without its symbols the counters cannot be found.
        stripped = [f"{folder}/stripped", *subject.command[1:]]
        subprocess.run(
            ["strip", "-o", stripped[0], subject.command[0]], cwd=subject.folder, check=True
        )
        read, unread = side_by_side(
            lambda seed: case_rate(subject, seed, subject.command),
            lambda seed: case_rate(subject, seed, stripped),
        )
    rates = f"counters read {shown(read)}, not read {shown(unread)}"
    print(
        f"{subject.name()}, cases a second: {rates}: {median(read) / median(unread):.3f}",
        flush=True,
    )


def main() -> None:
    crashloop, words = Path(sys.argv[1]).resolve(), sys.argv[2:]
    if not words:
        for name in NESTED:
            nested(crashloop, name)
        command = ["python3", "tunnel.py", "route-without-port"]
        crashes(
            Subject(
                crashloop, TARGETS / "webhook/tests/tunnel", ["webhook", "-ftunnel.yaml"], command
            )
        )
    elif words[0] == "nested":
        nested(crashloop, words[1])
    else:
        measure = {"crashes": crashes, "statements": statements, "reading": reading}[words[0]]
        split = words.index("--")
        measure(Subject(crashloop, Path(words[1]).resolve(), words[2:split], words[split + 1 :]))


if __name__ == "__main__":
    main()
