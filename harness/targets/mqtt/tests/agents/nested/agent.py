"""An agent that crashes behind three conditions on a command, unless it is given --fixed."""

import json
import socket
import sys
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion


def reply_to(command: dict[str, Any]) -> dict[str, Any]:
    reply: dict[str, Any] = {"done": True}
    if command.get("action") == "calibrate":
        reply["offset"] = 0
        if command.get("sensor") == "humidity":
            print("warming up the probe", flush=True)
            if command.get("unit") == "dewpoint":
                reply["offset"] = 1 if "--fixed" in sys.argv else reply["temperature"]
    return reply


def on_message(client: Client, _: Any, message: MQTTMessage) -> None:
    try:
        command = json.loads(message.payload)
    except ValueError:
        command = None
    client.publish("replies", json.dumps(reply_to(command if isinstance(command, dict) else {})))


def on_connect(client: Client, *_: Any) -> None:
    # Otherwise each reply would wait 40 ms behind the acknowledgement.
    if isinstance(connection := client.socket(), socket.socket):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.subscribe("commands/#", 1)


def main() -> None:
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect = on_connect
    client.on_message = on_message
    client.connect("127.0.0.1", int(sys.argv[1]))
    client.loop_forever()


if __name__ == "__main__":
    main()
