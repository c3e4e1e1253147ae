"""A kopf operator that publishes each Board's first notice in a ConfigMap."""

from typing import Any

import kopf
import kubernetes  # type: ignore[import-untyped]

BOARDS = ("boards.example", "v1", "boards")


@kopf.on.startup()
def configure(**_: Any) -> None:
    kubernetes.config.load_kube_config()


# kopf marks an object as handled before it saves the status, so a restart must handle it again.
@kopf.on.resume(*BOARDS, backoff=1)
@kopf.on.create(*BOARDS, backoff=1)
@kopf.on.update(*BOARDS, backoff=1)
def publish(name: str, spec: kopf.Spec, patch: kopf.Patch, **_: Any) -> None:
    write_page(name, spec)
    patch.status["phase"] = "Published"


# kopf calls no handler when a child changes, so a timer puts back what someone else has changed.
@kopf.timer(*BOARDS, interval=2, backoff=1)
def repair(name: str, spec: kopf.Spec, **_: Any) -> None:
    write_page(name, spec)


def write_page(name: str, spec: kopf.Spec) -> None:
    notices = spec.get("notices") or [""]
    page: dict[str, Any] = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"notice": notices[0]}}
    page["metadata"] = {"name": name}
    kopf.adopt(page)
    kubernetes.client.CoreV1Api().patch_namespaced_config_map(
        page["metadata"]["name"],
        page["metadata"]["namespace"],
        page,
        field_manager="boards",
        force=True,
        _content_type="application/apply-patch+yaml",
    )
