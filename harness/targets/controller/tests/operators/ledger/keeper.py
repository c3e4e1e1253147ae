"""Keeps a Deployment for each ConfigMap labelled "keep", with the image that it names.

Its argument is a flaw, or a trait that is none:

  none               It is correct.
  previous           It is the release before, whose Pods had no arguments.
  trusts-what-exists It gives arguments only to a Deployment that it creates.
  keeps-pull-policy  It sets the pull policy that a ConfigMap names, and never takes it away.
  pauses-on-sigterm  On SIGTERM it marks each ConfigMap as paused, and never resumes one.
  resyncs            It watches no Deployment, and looks at all of them every five seconds.
  dials-its-pods     It asks each of its Pods for its status, and crashes on an empty reply.
"""

import os
import signal
import socket
import sys

from kube import Api, Failed, Queue, exit_on_signals_and_thread_errors, key_of, log

MODE = sys.argv[1]
MAPS = "/api/v1/configmaps"
api, queue, known = Api(), Queue(), set()


def address(key):
    return f"/api/v1/namespaces/{key[0]}/configmaps/{key[1]}"


def reconcile(key):
    config = api.unless_missing("GET", address(key))
    if not config or "keep" not in config["metadata"].get("labels", {}):
        return known.discard(key)
    if "paused" in config["metadata"].get("annotations", {}):
        return None
    known.add(key)
    image = (config.get("data") or {}).get("image", "")
    image = image if image.replace(":", "").replace(".", "").isalnum() else "idle"
    uid = config["metadata"]["uid"]
    path = f"/apis/apps/v1/namespaces/{key[0]}/deployments"
    live = api.unless_missing("GET", f"{path}/{key[1]}")
    container = {"name": "main", "image": image}
    if MODE != "previous" and (MODE != "trusts-what-exists" or not live):
        container["args"] = ["--serve"]
    if MODE == "keeps-pull-policy" and (config.get("data") or {}).get("pullPolicy") == "Always":
        container["imagePullPolicy"] = "Always"
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": key[1], "uid": uid}
    if not live:
        template = {"metadata": {"labels": {"of": uid}}, "spec": {"containers": [container]}}
        spec = {"selector": {"matchLabels": {"of": uid}}, "template": template}
        api.call(
            "POST", path, {"metadata": {"name": key[1], "ownerReferences": [owner]}, "spec": spec}
        )
    elif (first := live["spec"]["template"]["spec"]["containers"][0]) != first | container:
        first.update(container)
        api.call("PUT", f"{path}/{key[1]}", live)
    if MODE == "dials-its-pods":
        dial(key[0], uid)
    if MODE == "resyncs":
        queue.add(key, 5)
    return None


def dial(namespace, uid):
    for pod in api.call("GET", f"/api/v1/namespaces/{namespace}/pods?labelSelector=of={uid}")[
        "items"
    ]:
        if ip := pod["status"].get("podIP"):
            try:
                with socket.create_connection((ip, 7001)) as connection:
                    connection.sendall(b"STATUS\n")
                    log(connection.makefile().readline().split()[0])
            except OSError as problem:
                log(f"cannot connect to {ip}:7001: {problem}")


def pause_all(*_):
    try:
        for key in known:
            Api().call("PATCH", address(key), {"metadata": {"annotations": {"paused": "yes"}}})
    except Failed as problem:
        log(str(problem))
    os._exit(0)


def on_list(objects):
    for key in {*map(key_of, objects), *known}:
        queue.add(key)


exit_on_signals_and_thread_errors()
if MODE == "pauses-on-sigterm":
    signal.signal(signal.SIGTERM, pause_all)
api.follow(MAPS, on_list, lambda _, config: queue.add(key_of(config)))
if MODE != "resyncs":
    api.follow("/apis/apps/v1/deployments", on_list, lambda _, child: queue.add(key_of(child)))
queue.serve(reconcile)
