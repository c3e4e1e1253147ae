"""Runs commands in a Pod with the official Python client, and exits 0 if each gave what it should."""

from kubernetes import client, config, stream  # type: ignore

config.load_kube_config()
core = client.CoreV1Api()
assert core.read_namespaced_pod_log("web", "default", tail_lines=1).strip() == "two"

run = core.connect_get_namespaced_pod_exec
role = stream.stream(run, "web", "default", command=["cat", "/etc/role"], stdout=True)
assert role == "primary\n", role

# This client keeps its input open, which must not keep the command from ending.
streams = {"stdin": True, "stdout": True, "stderr": True, "_preload_content": False}
check = stream.stream(run, "web", "default", command=["check"], **streams)
check.run_forever()
assert (check.read_stdout(), check.read_stderr(), check.returncode) == ("out", "err", 3)
print("all done")
