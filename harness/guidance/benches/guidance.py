"""Runs guided and unguided searches beside each other, and prints the medians of five seeds.

Usage: guidance.py PATH_TO_CRASHLOOP [FOLDER ARGUMENTS]...

With no more arguments, it counts the cases to the crashes of our own Go programs. Otherwise it measures the
statements that are reached in a minute, and what reading the counters costs. ARGUMENTS is one word with crashloop's
arguments, which are run in FOLDER: 'controller -f config -- ./manager'. The program must be built with -cover.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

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
FACTOR = 12
Json = dict[str, Any]


@dataclass
class Subject:
    crashloop: Path
    folder: Path
    flags: list[str]
    command: list[str]

    def search(
        self, seed: int, *flags: str, command: list[str] | None = None
    ) -> tuple[Json, list[Json]]:
        """The report and the findings."""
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


def side_by_side(
    one: Callable[[int], float], other: Callable[[int], float]
) -> tuple[list[float], list[float]]:
    """For each seed, both at once, so that they have the same machine."""
    with ThreadPoolExecutor(2) as pool:
        pairs = [list(pool.map(lambda it, seed=seed: it(seed), [one, other])) for seed in SEEDS]  # type: ignore[misc]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def shown(values: list[float]) -> str:
    return f"{median(values):g} ({', '.join(f'{value:g}' for value in values)})"


def cases_to_crash(subject: Subject, seed: int, *flags: str) -> float:
    """Infinite if the search ends without the crash."""
    _, findings = subject.search(seed, *flags)
    return min(
        (it["first_case"] + 1 for it in findings if it["check"] == "no-crash"), default=float("inf")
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
        if median(guided) == float("inf"):
            return
        # A budget in cases does not depend on the machine, so these may all run at once.
        budget = int(FACTOR * median(guided))
        flags = [*UNGUIDED, "--cases", str(budget)]
        with ThreadPoolExecutor(len(SEEDS)) as pool:
            unguided = list(pool.map(lambda seed: cases_to_crash(subject, seed, *flags), SEEDS))
        print(f"{name}, unguided, {budget} cases: {shown(unguided)} cases to the crash", flush=True)


def reached_in_a_minute(subject: Subject, seed: int, *flags: str) -> float:
    report, _ = subject.search(seed, "--time", "60s", "--deadline", "65s", *flags)
    return float(
        max(percent for seconds, percent in report["coverage"]["over_time"][0] if seconds <= 60)
    )


def case_rate(subject: Subject, seed: int, command: list[str]) -> float:
    """Of the same cases in both runs. Only crashes are looked for, since work on a finding varies too much."""
    report, _ = subject.search(
        seed, *UNGUIDED, "--check", "no-crash", "--time", "15s", command=command
    )
    return round(float(report["cases"] / report["seconds"]), 3)


def public(subject: Subject) -> None:
    name = f"{subject.folder.name} {subject.flags[0]}"
    guided, unguided = side_by_side(
        lambda seed: reached_in_a_minute(subject, seed),
        lambda seed: reached_in_a_minute(subject, seed, *UNGUIDED),
    )
    print(
        f"{name}, % of statements: guided {shown(guided)}, unguided {shown(unguided)}", flush=True
    )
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
    ratio = median(read) / median(unread)
    print(
        f"{name}, cases a second: counters read {shown(read)}, not read {shown(unread)}: {ratio:.3f}",
        flush=True,
    )


def main() -> None:
    crashloop, *others = sys.argv[1:]
    if not others:
        for name in NESTED:
            nested(Path(crashloop).resolve(), name)
    for folder, arguments in zip(others[::2], others[1::2], strict=True):
        words = shlex.split(arguments)
        split = words.index("--")
        public(
            Subject(
                Path(crashloop).resolve(), Path(folder).resolve(), words[:split], words[split + 1 :]
            )
        )


if __name__ == "__main__":
    main()
