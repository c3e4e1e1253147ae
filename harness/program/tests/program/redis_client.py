"""Talks to three Redis servers, and writes their replies to replies.json.

Arguments: a folder, a scene, and "real" or "stand-in". It starts real servers itself. A stand-in
runs while the folder has a file named after its address.
"""

import json
import re
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path

FOLDER, SCENE, IS_REAL = Path(sys.argv[1]), sys.argv[2], sys.argv[3] == "real"
ADDRESSES = {"a": "127.1.0.1", "b": "127.1.0.2", "c": "127.1.0.3"}
replies, processes, connections = {}, {}, {}


def until(holds):
    limit = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < limit, replies
        time.sleep(0.01)


def connect(name):
    try:
        connections[name] = socket.create_connection((ADDRESSES[name], 6379)).makefile("rwb")
    except ConnectionRefusedError:
        return False
    return True


def start(name):
    address = ADDRESSES[name]
    if IS_REAL:
        config = FOLDER / f"{name}.conf"
        config.write_text(
            f"bind {address}\nbind-source-addr {address}\nprotected-mode no\nsave ''\n"
            f"dbfilename {uuid.uuid4()}.rdb\nrepl-diskless-sync-delay 0\n"
            "repl-ping-replica-period 3600\nrepl-timeout 7200\n"
        )
        command = ["redis-server", config]
        processes[name] = subprocess.Popen(command, cwd=FOLDER, stdout=subprocess.DEVNULL)
    else:
        (FOLDER / address).write_text(str(uuid.uuid4()))
    until(lambda: connect(name))


def stop(name):
    if IS_REAL:
        processes[name].kill()
        processes.pop(name).wait()
    else:
        (FOLDER / ADDRESSES[name]).unlink()


def read(stream):
    line = stream.readline().decode().removesuffix("\r\n")
    if line.startswith(("$", "=")):
        text = stream.read(int(line[1:]) + 2).decode()[:-2]
        return text.removeprefix("txt:")
    if line.startswith("*"):
        return [read(stream) for _ in range(int(line[1:]))]
    if line.startswith("%"):
        return {read(stream): read(stream) for _ in range(int(line[1:]))}
    return line


def ask(name, command):
    words = command.split()
    request = f"*{len(words)}\r\n" + "".join(f"${len(it)}\r\n{it}\r\n" for it in words)
    try:
        connections[name].write(request.encode())
        connections[name].flush()
        return read(connections[name])
    except ConnectionError:
        return ""


def record(name, *commands):
    """Leaves out what differs between two real servers."""
    for command in commands:
        reply = ask(name, command)
        if command.startswith("INFO"):
            reply = re.sub(r",lag=.*|(?<=last_io_seconds_ago:)\d+", "", reply)
            reply = dict(line.split(":", 1) for line in reply.splitlines() if ":" in line)
        elif command.startswith("HELLO"):
            is_map = isinstance(reply, dict)
            fields = reply if is_map else dict(zip(reply[::2], reply[1::2], strict=True))
            reply = {key: fields[key] for key in ("server", "proto", "mode", "role")}
            reply["is a map"] = is_map
        replies[f"{len(replies) + 1} {name} {command}"] = reply


def await_info(name, text, count=1):
    until(lambda: ask(name, "INFO replication").count(text) == count)


def record_roles(names):
    for name in names:
        record(name, "ROLE", "INFO replication")


def failover():
    record("a", "HELLO", "PING", "select 1", "DBSIZE", "INFO persistence", "CLIENT SETNAME me")
    record("a", "CLIENT SETINFO lib-name test", "CLIENT MAINT_NOTIFICATIONS on")
    record("a", "CLIENT LIST TYPE pubsub", "CLIENT KILL TYPE pubsub", "AUTH default any")
    record("a", "CONFIG SET maxmemory 1000000000 maxclients 500", "CONFIG GET maxclients")
    record("a", "HELLO 3", "CONFIG GET maxmemory")
    record_roles("a")
    for count, replica in enumerate("bc", 1):
        record(replica, "SLAVEOF 127.1.0.1 6379")
        await_info(replica, "link_status:up")
        await_info("a", "state=online", count)
    record("b", "HELLO 2")
    record_roles("abc")
    # A restarted replica has forgotten its master, and its old connection is closed.
    old = connections["c"]
    stop("c")
    start("c")
    new, connections["c"] = connections["c"], old
    record("c", "PING")
    connections["c"] = new
    await_info("a", "state=online")
    record_roles("ac")
    stop("a")
    await_info("b", "link_status:down")
    record("b", "INFO replication", "REPLICAOF NO ONE", "ROLE", "QUIT")
    record("c", "REPLICAOF 127.1.0.3 6379", "INFO replication")


def send(address, port, *pieces):
    with socket.create_connection((address, port)) as connection:
        try:
            for piece in pieces:
                connection.sendall(piece)
                time.sleep(0.02)
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile("rb").read().decode()
        except OSError:
            return ""


def strangers():
    record("a", "MIGRATE secret", "cluster nodes", "CONFIG GET dir", "REPLICAOF db.svc 6379")
    record("a", "\x1b[2J", "SLAVEOF 127.1.0.2 6380", "CONFIG REWRITE")
    ping, address = b"*1\r\n$4\r\nPING\r\n", ADDRESSES["a"]
    replies["in pieces"] = send(address, 6379, ping + ping[:6], ping[6:])
    replies["HTTP"] = send(address, 8080, b"GET / HTTP/1.1\r\n\r\n")
    replies["no Pod"] = send("127.0.0.1", 8080, ping)
    replies["too long"] = send(address, 6379, b"*1\r\n$999999\r\n" + b"x" * 999999 + b"\r\n")


try:
    for server in ADDRESSES:
        start(server)
    {"failover": failover, "strangers": strangers}[SCENE]()
    (FOLDER / "replies.json").write_text(json.dumps(replies))
finally:
    for process in processes.values():
        process.kill()
