"""The hooks of styles/shop.yaml, with one fault or one awkward habit, named by the argument."""

import sys
from datetime import UTC, datetime, timedelta

from hook import Json, serve

STYLE = sys.argv[1]
VERSIONS: dict[tuple[str, int], str] = {}


def has_condition(resource: Json, name: str) -> bool:
    conditions = resource.get("status", {}).get("conditions", [])
    return any(it["type"] == name and it["status"] == "True" for it in conditions)


class Shop:
    """One request: a Deployment, its settings, a Job that seeds it, and a Service if it is public."""

    def __init__(self, request: Json) -> None:
        self.parent: Json = request["parent"]
        self.name: str = self.parent["metadata"]["name"]
        self.generation: int = self.parent["metadata"]["generation"]
        self.old: Json = self.parent.get("status", {})
        self.status: Json = {}
        self.groups: Json = request["children"]
        self.version = self.choose_version()
        self.labels = {"shop": "any" if STYLE == "shared-selector" else self.name}

    def observed(self, group: str) -> Json:
        return next(iter(self.groups[group].values()), {})

    def choose_version(self) -> str:
        wanted: str = self.parent["spec"]["version"]
        if STYLE == "cached-by-name":
            return VERSIONS.setdefault((self.name, self.generation), wanted)
        if STYLE not in ("ignores-edit", "refuses-edit"):
            return wanted
        first: str = self.old.get("version", wanted)
        self.status["version"] = first
        if STYLE == "refuses-edit" and first != wanted:
            self.status["message"] = "spec.version cannot be changed"
        return first

    def child(self, api_version: str, kind: str, **fields: object) -> Json:
        return {"apiVersion": api_version, "kind": kind, "metadata": {"name": self.name}, **fields}

    def deployment(self) -> Json:
        labels = self.labels | ({"version": self.version} if STYLE == "version-selector" else {})
        pod = {"containers": [{"name": "web", "image": f"shop:{self.version}"}]}
        template = {"metadata": {"labels": labels}, "spec": pod}
        spec = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
        deployment = self.child("apps/v1", "Deployment", spec=spec)
        observed = self.observed("Deployment.apps/v1")
        if STYLE == "keeps-user-fields" and observed:
            spec["replicas"] = observed["spec"]["replicas"]
        if STYLE == "assumes-status" and observed:
            self.status["syncedBefore"] = self.parent["status"]["observedGeneration"] > 0
        return deployment

    def settings(self) -> list[Json]:
        observed = self.observed("ConfigMap.v1")
        settings = self.child("v1", "ConfigMap", data={"currency": "EUR"})
        if STYLE == "fixed-name":
            settings["metadata"]["name"] = "settings"
        elif STYLE == "fixed-namespace":
            settings["metadata"]["namespace"] = "retail"
        elif STYLE == "adopts-edits" and observed:
            settings["data"] = observed.get("data", {})
        elif STYLE == "keeps-user-fields":
            settings["data"] = observed.get("data", {}) | settings["data"]
        elif STYLE == "creates-once":
            self.status["isConfigured"] = True
            return [] if self.old.get("isConfigured") and not observed else [settings]
        elif STYLE == "repairs-hourly":
            now = datetime.now(UTC)
            last = datetime.fromisoformat(self.old.get("repairedAt", "2000-01-01T00:00:00+00:00"))
            is_due = now - last > timedelta(hours=1)
            self.status["repairedAt"] = (now if is_due else last).isoformat()
            if not is_due:
                return [settings | {"data": observed.get("data", {})}] if observed else []
        return [settings]

    def service(self) -> list[Json]:
        spec = {"selector": self.labels, "ports": [{"port": 80}]}
        is_left = STYLE == "leaves-service" and self.observed("Service.v1")
        is_wanted = self.parent["spec"].get("public") or is_left
        return [self.child("v1", "Service", spec=spec)] if is_wanted else []

    def job(self) -> list[Json]:
        observed = self.observed("Job.batch/v1")
        has_failed = has_condition(observed, "Failed")
        self.status["seeding"] = "done" if has_condition(observed, "Complete") else "running"
        if has_failed and STYLE == "retries-job":
            return []
        if has_condition(observed, "Complete") and STYLE == "repeats-job":
            return []
        if has_failed and STYLE != "hides-failed-job":
            self.status["seeding"] = "failed"
        pod = {"restartPolicy": "Never", "containers": [{"name": "seed", "image": "seed:1"}]}
        return [self.child("batch/v1", "Job", spec={"backoffLimit": 0, "template": {"spec": pod}})]

    def conditions(self) -> list[Json]:
        deployment = self.observed("Deployment.apps/v1")
        counts = deployment.get("status", {})
        is_serving = counts.get("readyReplicas", 0) > 0
        is_current = is_serving and counts["replicas"] == counts.get("updatedReplicas")
        name, is_true = {
            "always-ready": ("Ready", bool(deployment)),
            "ready-on-old-pods": ("Ready", is_serving),
            "available-on-old-pods": ("Available", is_serving),
        }.get(STYLE, ("Ready", is_current))
        generation = 1 if STYLE == "first-generation" else self.generation
        return [{"type": name, "status": str(is_true), "observedGeneration": generation}]


def sync(request: Json) -> Json:
    shop = Shop(request)
    children = [shop.deployment(), *shop.settings(), *shop.service(), *shop.job()]
    reply = {"status": shop.status | {"conditions": shop.conditions()}, "children": children}
    return reply | ({"resyncAfterSeconds": 3600} if STYLE == "repairs-hourly" else {})


def finalize(request: Json) -> Json:
    if "foregroundDeletion" in request["parent"]["metadata"]["finalizers"]:
        return {"status": {}, "children": [], "finalized": True}
    if STYLE != "drains-first":
        return {"status": {}, "children": [], "finalized": not any(request["children"].values())}
    # It waits to see its Deployment scaled down, which never comes if that is gone already.
    shop = Shop(request)
    observed, drained = shop.observed("Deployment.apps/v1"), shop.deployment()
    drained["spec"]["replicas"] = 0
    is_drained = bool(observed) and observed["spec"]["replicas"] == 0
    return {"status": {}, "children": [drained] if observed else [], "finalized": is_drained}


if __name__ == "__main__":
    serve({"/sync": sync, "/finalize": finalize})
