"""Compares `crashloop webhook` with wrk and Schemathesis, against one fast server over TLS.

Usage: rates.py PATH_TO_CRASHLOOP [SECONDS]
"""

import json
import os
import re
import socket
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped, unused-ignore]

HERE = Path(__file__).resolve().parent
CONFIG = HERE.parent / "tests/kubebuilder/config"
Json = dict[str, Any]


def run(*command: str | Path, folder: Path) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def reviews(url: str) -> int:
    """How many the server has answered. Its certificate is a throwaway."""
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    direct = urllib.request.ProxyHandler({})
    opener = urllib.request.build_opener(direct, urllib.request.HTTPSHandler(context=context))
    return int(opener.open(f"{url}/count").read())


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [folder / "server", "-port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:  # type: ignore[arg-type]
        try:
            time.sleep(1)
            yield f"https://127.0.0.1:{port}"
        finally:
            server.kill()


def crashloop(program: Path, folder: Path, seconds: int) -> tuple[float, float, Json]:
    """Requests a second, and cases a second of those that were sent, with the samples' CRD."""
    crd = yaml.safe_load((CONFIG / "crd/backups.yaml").read_text())
    del crd["spec"]["versions"][1:]
    *_, configuration = yaml.safe_load_all((CONFIG / "webhook/manifests.yaml").read_text())
    configuration["webhooks"][0]["clientConfig"]["service"]["path"] = "/validate"
    (folder / "manifests.yaml").write_text(yaml.safe_dump_all([crd, configuration]))
    flags = f"-f manifests.yaml --starts 0 --jobs {os.cpu_count()} --time {seconds}s --out out"
    flags += " --skip drains"
    command = "-- ./server -port {port} -cert-dir {cert_dir}"
    run(program, "webhook", "-f", CONFIG / "samples", *f"{flags} {command}".split(), folder=folder)
    report = json.loads((folder / "out/report.json").read_text())
    requests = next(it["value"] for it in report["figures"] if it["name"] == "requests")
    tags = report["tested"][0]["tags"]
    unsent = sum(it["cases"] for tag, it in tags.items() if tag.startswith("not sent"))
    return requests / report["seconds"], (report["cases"] - unsent) / report["seconds"], crd


def wrk(url: str, folder: Path, seconds: int, *flags: str) -> float:
    """Requests a second, for the review of the first sample."""
    sample, *_ = yaml.safe_load_all((CONFIG / "samples/backup.yaml").read_text())
    name = {"group": "storage.example.com", "version": "v1"}
    kind, resource = {**name, "kind": "Backup"}, {**name, "resource": "backups"}
    request = {
        "uid": "705ab4f5-6393-41e8-b7cc-42010a800002",
        "kind": kind,
        "requestKind": kind,
        "resource": resource,
        "requestResource": resource,
        "name": "nightly",
        "namespace": "default",
        "operation": "CREATE",
        "dryRun": False,
        "userInfo": {"username": "admin", "groups": ["system:masters", "system:authenticated"]},
        "object": sample,
    }
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    body = json.dumps(review, separators=(",", ":"))
    (folder / "post.lua").write_text(f'wrk.method = "POST"\nwrk.body = [==[{body}]==]\n')
    output = run("wrk", *flags, f"-d{seconds}s", "-s", "post.lua", f"{url}/validate", folder=folder)
    assert "Non-2xx" not in output, output
    return float(re.findall(r"Requests/sec:\s+(\S+)", output)[0])


def schemathesis(url: str, folder: Path, seconds: int, crd: Json) -> float:
    """Cases a second, counted by the server from the first one on."""

    def holding(**properties: Json) -> Json:
        return {"type": "object", "required": list(properties), "properties": properties}

    backup = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    review = holding(request=holding(uid={"type": "string"}, object=backup))
    body = {"required": True, "content": {"application/json": {"schema": review}}}
    paths = {
        "/validate": {"post": {"requestBody": body, "responses": {"200": {"description": ""}}}}
    }
    document = {"openapi": "3.0.3", "info": {"title": "webhook", "version": "1"}, "paths": paths}
    (folder / "openapi.json").write_text(json.dumps(document))
    flags = "--tls-verify false --phases fuzzing --mode positive --checks not_a_server_error"
    program = str(Path(sys.executable).with_name("schemathesis"))
    command = [program, "run", "openapi.json", "--url", url, "-n", "1000000", *flags.split()]
    before, direct = reviews(url), {**os.environ, "no_proxy": "127.0.0.1"}
    with subprocess.Popen(command, cwd=folder, env=direct, stdout=subprocess.DEVNULL) as process:
        while (first := reviews(url)) == before:
            assert process.poll() is None, "Schemathesis sent nothing"
            time.sleep(0.1)
        began = time.monotonic()
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
        process.kill()
    return (reviews(url) - first) / (time.monotonic() - began)


def main() -> None:
    program, seconds = Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 10
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run("go", "build", "-o", folder / "server", ".", folder=HERE / "server")
        requests, cases, crd = crashloop(program, folder, seconds)
        print(f"crashloop: {requests:.0f} requests/s, {cases:.0f} cases/s")
        with serving(folder) as url:
            for flags in [f"-t1 -c{os.cpu_count()}", "-t2 -c10"]:
                rate = wrk(url, folder, seconds, *flags.split())
                print(
                    f"wrk {flags}: {rate:.0f} requests/s; crashloop has {requests / rate:.2f} of it"
                )
            rate = schemathesis(url, folder, seconds, crd)
            print(
                f"Schemathesis: {rate:.0f} cases/s; crashloop has {cases / rate:.0f} times as many"
            )


if __name__ == "__main__":
    main()
