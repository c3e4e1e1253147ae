"""Keeps two Redis Pods for each Store, which is Ready once one is a replica of the other.

Its argument is a flaw, or a trait that is none:

  none        It is correct.
  links-once  It links the Pods of a new Store, and from then on only counts the replicas.
  saves       It also sends BGSAVE, and dies of an error.
  scrapes     It also reads another port of a Pod, in another protocol, and crashes on no reply.
  wants-data  It crashes on a master that has no data.
"""

import socket
import sys

from kube import Api, Queue, exit_on_signals_and_thread_errors, key_of, log

MODE = sys.argv[1]
PORT = 7002
api, queue = Api(), Queue()


class RedisError(Exception):
    pass


def ask(ip, *words):
    with socket.create_connection((ip, PORT)) as connection:
        request = f"*{len(words)}\r\n" + "".join(f"${len(it)}\r\n{it}\r\n" for it in words)
        connection.sendall(request.encode())
        reply = connection.makefile("rb")
        head = reply.readline().decode().strip()
        if not head:
            raise ConnectionResetError("the connection was closed")
        if head.startswith("-"):
            raise RedisError(head)
        return reply.read(int(head[1:])).decode() if head.startswith("$") else head


def is_ready(pod):
    containers = pod["status"].get("containerStatuses", [{}])
    return containers[0].get("ready") and "deletionTimestamp" not in pod["metadata"]


def keep_deployment(namespace, name, uid):
    path = f"/apis/apps/v1/namespaces/{namespace}/deployments"
    container = {"name": "main", "image": "store:1"}
    template = {"metadata": {"labels": {"of": uid}}, "spec": {"containers": [container]}}
    spec = {"replicas": 2, "selector": {"matchLabels": {"of": uid}}, "template": template}
    if api.unless_missing("PATCH", f"{path}/{name}", {"spec": spec}) is None:
        owner = {"apiVersion": "example.com/v1", "kind": "Store", "name": name, "uid": uid}
        body = {"metadata": {"name": name, "ownerReferences": [owner]}, "spec": spec}
        api.call("POST", path, body)


def has_replica(master, replica, is_new):
    if is_new or MODE != "links-once":
        ask(master, "REPLICAOF", "NO", "ONE")
        ask(replica, "REPLICAOF", master, str(PORT))
    if MODE == "saves":
        ask(master, "BGSAVE")
    if MODE == "wants-data":
        log(str(1 / int(ask(master, "DBSIZE")[1:])))
    return "connected_slaves:1" in ask(master, "INFO", "replication")


def scrape(ip):
    try:
        with socket.create_connection((ip, 7003)) as connection:
            connection.sendall(b"STATUS\n")
            log(connection.makefile().readline().split()[0])
    except OSError as problem:
        log(f"cannot connect to {ip}:7003: {problem}")


def reconcile(key):
    namespace, name = key
    path = f"/apis/example.com/v1/namespaces/{namespace}/stores/{name}"
    store = api.unless_missing("GET", path)
    if not store or "deletionTimestamp" in store["metadata"]:
        return
    uid, before = store["metadata"]["uid"], store.get("status", {}).get("phase")
    keep_deployment(namespace, name, uid)
    pods = api.call("GET", f"/api/v1/namespaces/{namespace}/pods?labelSelector=of={uid}")["items"]
    addresses = [pod["status"]["podIP"] for pod in pods if is_ready(pod)]
    try:
        is_linked = len(addresses) == 2 and has_replica(*addresses, is_new=before is None)
    except OSError as problem:
        log(f"cannot connect to {addresses[0]}:{PORT}: {problem}")
        queue.add(key, 1)
        return
    finally:
        if MODE == "scrapes" and len(addresses) == 2:
            scrape(addresses[0])
    phase = "Ready" if is_linked else "Linking"
    if phase != before and (is_linked or before):
        api.call("PATCH", f"{path}/status", {"status": {"phase": phase}})


def on_list(objects):
    for obj in objects:
        queue.add(key_of(obj))


exit_on_signals_and_thread_errors()
for watched in "/apis/example.com/v1/stores", "/apis/apps/v1/deployments":
    api.follow(watched, on_list, lambda _, obj: queue.add(key_of(obj)))
queue.serve(reconcile)
