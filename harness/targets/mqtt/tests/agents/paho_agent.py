"""An agent on paho-mqtt that answers each command with a CloudEvent in structured mode."""

import argparse
import json
import logging
import time
import uuid
from typing import Any
from urllib.request import ProxyHandler, build_opener

from paho.mqtt.client import CallbackAPIVersion, Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.properties import PacketTypes, Properties


def name_in(payload: bytes, is_trusting: bool) -> object:
    if is_trusting:
        return json.loads(payload)["name"]
    try:
        return json.loads(payload)["name"]
    except (ValueError, TypeError, KeyError):
        return None


def look_up(url: str, is_trusting: bool) -> None:
    try:
        with build_opener(ProxyHandler({})).open(url, timeout=1) as reply:
            body = reply.read()
    except OSError:
        logging.getLogger("agent").exception("the upstream failed")
    else:
        name_in(body, is_trusting)


def new_client(options: argparse.Namespace) -> Client:
    return Client(
        CallbackAPIVersion.VERSION2,
        client_id="paho-agent" if options.lasting else "",
        clean_session=None if options.v5 else not options.lasting,
        protocol=MQTTv5 if options.v5 else MQTTv311,
        transport="websockets" if options.websocket else "tcp",
    )


def connect(client: Client, options: argparse.Namespace) -> None:
    session: dict[str, Any] = {}
    if options.v5 and options.lasting:
        session = {"clean_start": False, "properties": Properties(PacketTypes.CONNECT)}
        session["properties"].SessionExpiryInterval = 3600
    client.connect("127.0.0.1", options.port, options.keep_alive, **session)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int)
    parser.add_argument("--v5", action="store_true")
    parser.add_argument("--qos", type=int, default=1)
    parser.add_argument("--lasting", action="store_true", help="keep the session")
    parser.add_argument("--keep-alive", type=int, default=60)
    parser.add_argument("--websocket", action="store_true")
    parser.add_argument("--ca", help="speak TLS, and trust this authority")
    parser.add_argument("--trusting", action="store_true", help="the faulty twin")
    parser.add_argument("--upstream", help="call this URL for each command")
    parser.add_argument("--heartbeat", action="store_true", help="tick, and answer nothing")
    options = parser.parse_args()

    def on_connect(client: Client, *_: Any) -> None:
        client.subscribe("commands/#", options.qos)

    def on_message(client: Client, _: Any, message: MQTTMessage) -> None:
        if options.upstream:
            look_up(options.upstream, options.trusting)
        name = name_in(message.payload, options.trusting and not options.upstream)
        event = {
            "specversion": "1.0",
            "id": str(uuid.uuid4()),
            "source": "paho-agent",
            "type": "test.reply",
            "data": {"status": "ok" if name else "refused"},
        }
        client.publish("replies", json.dumps(event), options.qos)

    client = new_client(options)
    client.on_connect = on_connect
    client.on_message = None if options.heartbeat else on_message
    if options.ca:
        client.tls_set(options.ca)
    connect(client, options)
    if options.heartbeat:
        client.loop_start()
        while True:
            time.sleep(1)
            client.publish("heartbeat", "alive")
    client.loop_forever()


if __name__ == "__main__":
    main()
