"""Correct hooks in the styles that people write. Each has its manifests in styles/."""

import base64
import copy
import json
import os
import secrets
import urllib.request
from datetime import UTC, datetime, timedelta

from hook import Json, serve

Reply = Json | tuple[int, bytes]


def child(api_version: str, kind: str, name: str, **fields: object) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def has_condition(resource: Json, name: str) -> bool:
    conditions = resource.get("status", {}).get("conditions", [])
    return any(it.get("type") == name and it.get("status") == "True" for it in conditions)


def ordered(request: Json) -> Reply:
    """One handler for sync and finalize. Pods come from a template, and go, one at a time."""
    parent, pods = request["parent"], request["children"]["Pod.v1"]
    spec, name = parent["spec"], parent["metadata"]["name"]
    present = [number for number in range(len(pods) + 1) if f"{name}-{number}" in pods]
    count = 0
    while count < spec["replicas"] and has_condition(pods.get(f"{name}-{count}", {}), "Ready"):
        count += 1
    wanted = {number for number in [*present, count] if number < spec["replicas"]}
    children = []
    for number in present[:-1] if request["finalizing"] else wanted:
        pod = child("v1", "Pod", f"{name}-{number}")
        pod["metadata"]["labels"] = copy.deepcopy(spec["selector"]["matchLabels"])
        pod["spec"] = {"containers": [{"name": "main", "image": spec["image"]}]}
        children.append(pod)
    finalized = request["finalizing"] and not pods
    return {"status": {"ready": count}, "children": children, "finalized": finalized}


def database(request: Json) -> Reply:
    """Keeps a password that it made up, waits for a custom child, and steps through phases."""
    parent, observed = request["parent"], request["children"]
    name, status = parent["metadata"]["name"], parent.get("status", {})
    if not parent.get("spec", {}).get("engine"):
        return 422, b"spec.engine is required"
    password = observed["Secret.v1"].get(name, {}).get("data", {}).get("password")
    password = password or base64.b64encode(secrets.token_bytes(12)).decode()
    children = [
        child("v1", "Secret", name, data={"password": password}),
        child("storage.example.com/v1", "Volume", name, spec={"size": 1}),
    ]
    is_bound = has_condition(observed["Volume.storage.example.com/v1"].get(name, {}), "Ready")
    if is_bound:
        children += [
            child("v1", "ConfigMap", f"{name}-{shard}", data={"engine": parent["spec"]["engine"]})
            for shard in range(parent["spec"].get("shards", 1))
        ]
    following = {None: "Pending", "Pending": "Provisioning"}.get(status.get("phase"))
    phase = following or ("Ready" if is_bound else "Provisioning")
    since = status["since"] if phase == status.get("phase") else datetime.now(UTC).isoformat()
    return {"status": {"phase": phase, "since": since}, "children": children}


def back_up(request: Json) -> Reply:
    """Finalizes by running a Job, and then sits out a grace period."""
    parent, status = request["parent"], request["parent"].get("status", {})
    if "backedUpAt" in status:
        age = datetime.now(UTC) - datetime.fromisoformat(status["backedUpAt"])
        return {"status": status, "finalized": age > timedelta(hours=1), "resyncAfterSeconds": 60}
    if any(has_condition(job, "Complete") for job in request["children"]["Job.batch/v1"].values()):
        return {"status": {"backedUpAt": datetime.now(UTC).isoformat()}}
    pod = {"restartPolicy": "Never", "containers": [{"name": "dump", "image": "dump:1"}]}
    job = child("batch/v1", "Job", parent["metadata"]["name"], spec={"template": {"spec": pod}})
    return {"status": {}, "children": [job]}


def expose(request: Json) -> Reply:
    """A decorator of a built-in kind, which an annotation switches on."""
    metadata = request["object"]["metadata"]
    services = request["attachments"]["Service.v1"]
    if request["finalizing"]:
        return {"annotations": {"address": None}, "attachments": [], "finalized": not services}
    port = metadata["annotations"]["expose"]
    if not port.isdigit():
        return {"annotations": {"address": "not a port"}}
    spec = {"ports": [{"port": int(port)}], "selector": {"app": metadata["name"]}}
    address = next((it["spec"]["clusterIP"] for it in services.values()), None)
    return {
        "labels": {"exposed": "true"},
        "annotations": {"address": address},
        "attachments": [child("v1", "Service", metadata["name"], spec=spec)],
    }


def readers(request: Json) -> Reply:
    """A decorator of CRDs, which relies on what the API server adds to one."""
    spec, status = request["object"]["spec"], request["object"]["status"]
    rule = {"apiGroups": [spec["group"]], "resources": [spec["names"]["plural"]], "verbs": ["get"]}
    name = f"read-{spec['names']['singular']}-{status['storedVersions'][0]}"
    role = child("rbac.authorization.k8s.io/v1", "ClusterRole", name, rules=[rule])
    role["metadata"]["annotations"] = {"aliases": ",".join(spec["names"].get("shortNames", []))}
    return {"attachments": [role]}


def sources(request: Json) -> Reply:
    spec = request["parent"]["spec"]
    source = {"namespace": spec["namespace"], "names": [spec["name"]]}
    return {
        "relatedResources": [
            {"apiVersion": "v1", "resource": "secrets", **source},
            {
                "apiVersion": "v1",
                "resource": "namespaces",
                "labelSelector": spec.get("targets", {}),
            },
        ]
    }


def mirror(request: Json) -> Reply:
    """Version 2, with a cluster-wide parent: copies a Secret into other namespaces."""
    spec, related = request["parent"]["spec"], request["related"]
    source = related["Secret.v1"].get(f"{spec['namespace']}/{spec['name']}")
    copies = []
    for namespace in related["Namespace.v1"] if source else []:
        if namespace != spec["namespace"]:
            copies.append(child("v1", "Secret", spec["name"], data=source.get("data", {})))
            copies[-1]["metadata"]["namespace"] = namespace
    return {"status": {"copies": len(request["children"]["Secret.v1"])}, "children": copies}


def quota(request: Json) -> Reply:
    """Asks another service, and stamps each status, which its declaration allows."""
    # ignoreStatusChanges does not hold for an object that is being deleted.
    if "deletionTimestamp" in request["object"]["metadata"]:
        return {}
    try:
        with urllib.request.urlopen(os.environ["CRASHLOOP_UPSTREAM_QUOTA"], timeout=0.2) as reply:
            limit = int(json.load(reply)["limit"])
    except (OSError, KeyError, TypeError, ValueError) as error:
        return 500, str(error).encode()
    status = {"checkedAt": datetime.now(UTC).isoformat(), "limit": limit}
    return {"status": status, "resyncAfterSeconds": 30}


if __name__ == "__main__":
    hooks = [ordered, database, back_up, expose, readers, sources, mirror, quota]
    serve({f"/{hook.__name__}": hook for hook in hooks})
