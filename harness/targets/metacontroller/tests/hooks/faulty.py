"""The example's hooks with one fault, named by the argument. The example must be importable."""

import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable

from hook import HOOKS, Json, serve

Reply = Json | tuple[int, bytes]
Fault = Callable[[Json, Json], Reply]
FAULTS: dict[str, tuple[str, Fault]] = {}


def fault(path: str) -> Callable[[Fault], Fault]:
    """A fault gets the request and the correct reply, and gives the reply to send."""

    def register(function: Fault) -> Fault:
        FAULTS[function.__name__.replace("_", "-")] = (path, function)
        return function

    return register


def spec(request: Json) -> Json:
    return dict(request["parent"].get("spec", {}))


def with_status(reply: Json, **fields: object) -> Json:
    return reply | {"status": reply["status"] | fields}


@fault("/sync")
def absent_annotations(request: Json, reply: Json) -> Reply:
    return with_status(reply, notes=len(request["parent"]["metadata"]["annotations"]))


@fault("/sync")
def empty_list(request: Json, reply: Json) -> Reply:
    return with_status(reply, port=spec(request).get("ports", [80])[0])


@fault("/sync")
def fresh_child(request: Json, reply: Json) -> Reply:
    deployments = request["children"]["Deployment.apps/v1"].values()
    return with_status(reply, ready=sum(it["status"]["readyReplicas"] for it in deployments))


@fault("/sync")
def failed_child(request: Json, reply: Json) -> Reply:
    meanings = {"ReplicaSetUpdated": "rolling", "NewReplicaSetAvailable": "done"}
    for child in request["children"]["Deployment.apps/v1"].values():
        for condition in child["status"].get("conditions", []):
            if condition["type"] == "Progressing":
                return with_status(reply, rollout=meanings[condition["reason"]])
    return reply


@fault("/sync")
def stuck_rollout(request: Json, reply: Json) -> Reply:
    is_stuck = "ProgressDeadlineExceeded" in str(request["children"])
    return (500, b"the rollout is stuck") if is_stuck else reply


@fault("/sync")
def absent_related(request: Json, reply: Json) -> Reply:
    if spec(request).get("settings") == "shop-settings":
        return with_status(reply, keys=len(request["related"]["ConfigMap.v1"]["shop-settings"]))
    return reply


@fault("/sync")
def exits(request: Json, reply: Json) -> Reply:
    if spec(request).get("replicas") == 0:
        os._exit(3)
    return reply


@fault("/sync")
def hangs_once_public(request: Json, reply: Json) -> Reply:
    time.sleep(600 if spec(request).get("public") else 0)
    return reply


@fault("/sync")
def internal_error(request: Json, reply: Json) -> Reply:
    return reply if "replicas" in spec(request) else (500, b"something went wrong")


@fault("/sync")
def swallows(request: Json, reply: Json) -> Reply:
    try:
        return with_status(reply, replicas=spec(request)["replicas"])
    except KeyError as error:
        return 400, repr(error).encode()


@fault("/sync")
def children_by_name(_: Json, reply: Json) -> Reply:
    return reply | {"children": {child["kind"]: child for child in reply["children"]}}


@fault("/sync")
def no_kind(request: Json, reply: Json) -> Reply:
    extra = [{"apiVersion": "v1", "metadata": {"name": "tls"}}]
    return reply | {"children": reply["children"] + extra} if spec(request).get("public") else reply


@fault("/sync")
def undeclared_child(_: Json, reply: Json) -> Reply:
    extra = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "web"}}
    return reply | {"children": [*reply["children"], extra]}


@fault("/sync")
def numeric_annotation(_: Json, reply: Json) -> Reply:
    for child in reply["children"]:
        child["metadata"]["annotations"] = {"scrape": "true", "port": 8080}
    return reply


@fault("/customize")
def names_and_selector(_: Json, reply: Json) -> Reply:
    return {"relatedResources": [it | {"labelSelector": {}} for it in reply["relatedResources"]]}


@fault("/sync")
def missing_status(request: Json, reply: Json) -> Reply:
    return reply if any(request["children"].values()) else {"children": reply["children"]}


@fault("/sync")
def null_child(_: Json, reply: Json) -> Reply:
    return (
        reply | {"children": [*reply["children"], None]} if len(reply["children"]) == 1 else reply
    )


@fault("/sync")
def invalid_child(request: Json, reply: Json) -> Reply:
    if spec(request).get("public"):
        reply["children"][-1]["spec"]["type"] = "Loadbalancer"
    return reply


@fault("/sync")
def invalid_status(_: Json, reply: Json) -> Reply:
    return with_status(reply, ready=str(reply["status"]["ready"]))


@fault("/sync")
def timestamp(_: Json, reply: Json) -> Reply:
    return with_status(reply, syncedAt=time.time_ns())


@fault("/sync")
def random_name(_: Json, reply: Json) -> Reply:
    for child in reply["children"]:
        child["metadata"]["name"] = f"web-{uuid.uuid4().hex[:8]}"
    return reply


@fault("/sync")
def only_missing_children(request: Json, reply: Json) -> Reply:
    return reply | {"children": []} if any(request["children"].values()) else reply


@fault("/sync")
def dropped_default(_: Json, reply: Json) -> Reply:
    for child in reply["children"][1:]:
        child["spec"]["externalIPs"] = []
    return reply


@fault("/finalize")
def keeps_children(request: Json, reply: Json) -> Reply:
    return reply | {"children": HOOKS["/sync"](request)["children"]}


@fault("/finalize")
def counts_kinds(request: Json, reply: Json) -> Reply:
    return reply | {"finalized": len(request["children"]) == 0, "resyncAfterSeconds": 5}


@fault("/sync")
def hangs(_: Json, reply: Json) -> Reply:
    time.sleep(600)
    return reply


@fault("/sync")
def declines(_: Json, __: Json) -> Reply:
    return 401, b"no token"


@fault("/sync")
def floods_reply(_: Json, reply: Json) -> Reply:
    return with_status(reply, padding="x" * (17 << 20))


@fault("/sync")
def floods_output(_: Json, reply: Json) -> Reply:
    print("noise " * 50_000)
    return reply


@fault("/finalize")
def forks(_: Json, reply: Json) -> Reply:
    if not os.path.exists("forked"):
        child = subprocess.Popen(["sleep", "600"], start_new_session=True)
        with open("forked", "w") as file:
            file.write(str(child.pid))
    return reply


if __name__ == "__main__":
    path, function = FAULTS[sys.argv[1]]
    serve({**HOOKS, path: lambda request: function(request, HOOKS[path](request))})
