"""A kopf operator that reports on each Widget, and holds it with a finalizer."""

from typing import Any

import kopf


@kopf.on.create("test.example", "v1", "widgets")
def create(patch: kopf.Patch, **_: Any) -> None:
    patch.status["phase"] = "Ready"


@kopf.on.delete("test.example", "v1", "widgets")
def delete(**_: Any) -> None:
    print("cleaned up")
