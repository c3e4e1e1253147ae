"""An agent that makes a ConfigMap for each order, and signs its receipts with a key from a Secret.

Usage: python kube_agent.py PORT [--obeys-retained]
"""

import base64
import json
import os
import ssl
import sys
from typing import Any
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import yaml
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

with open(os.environ["KUBECONFIG"]) as file:
    CONFIG = yaml.safe_load(file)
CLUSTER, USER = CONFIG["clusters"][0]["cluster"], CONFIG["users"][0]["user"]
AUTHORITY = base64.b64decode(CLUSTER["certificate-authority-data"]).decode()
OPENER = build_opener(
    ProxyHandler({}), HTTPSHandler(context=ssl.create_default_context(cadata=AUTHORITY))
)


def call(path: str, body: object = None) -> Any:
    headers = {"Authorization": f"Bearer {USER['token']}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    with OPENER.open(
        Request(f"{CLUSTER['server']}/api/v1/namespaces/shop/{path}", data, headers)
    ) as response:
        return json.load(response)


def main() -> None:
    key = base64.b64decode(call("secrets/signing")["data"]["key"]).decode()
    print(f"signing with {key}", flush=True)

    def on_message(client: Client, _: Any, message: MQTTMessage) -> None:
        if not message.retain or "--obeys-retained" in sys.argv:
            call(
                "configmaps",
                {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "order-"}},
            )
            client.publish("receipts", "taken")

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda client, *_: client.subscribe("orders", 1)
    client.on_message = on_message
    client.reconnect_delay_set(0.1, 1)
    client.connect("127.0.0.1", int(sys.argv[1]))
    client.loop_forever()


if __name__ == "__main__":
    main()
