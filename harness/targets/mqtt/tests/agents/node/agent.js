// An agent on MQTT.js that answers each command.

const { parseArgs } = require("node:util");
const mqtt = require("mqtt");

const { values: flags, positionals: [port] } = parseArgs({
  allowPositionals: true,
  options: {
    v5: { type: "boolean" },
    qos: { type: "string", default: "1" },
    lasting: { type: "boolean" },
    "keep-alive": { type: "string", default: "60" },
    websocket: { type: "boolean" },
  },
});
const qos = Number(flags.qos);

function reply(payload) {
  try {
    return JSON.parse(payload).name ? "ok" : "refused";
  } catch {
    return "refused";
  }
}

const client = mqtt.connect(`${flags.websocket ? "ws" : "mqtt"}://127.0.0.1:${port}`, {
  clientId: "node-agent",
  protocolVersion: flags.v5 ? 5 : 4,
  clean: !flags.lasting,
  keepalive: Number(flags["keep-alive"]),
  properties: flags.lasting ? { sessionExpiryInterval: 3600 } : {},
});
client.on("error", (error) => console.log(`connection lost: ${error.message}`));
client.on("connect", () => client.subscribe("commands/#", { qos }));

// MQTT.js does not keep to the broker's Receive Maximum, so replies wait here for their turn.
const waiting = [];
let inFlight = 0;
let inFlightMax = 1;

function sendWaiting() {
  while (waiting.length > 0 && inFlight < inFlightMax) {
    inFlight += 1;
    client.publish("replies", waiting.shift(), { qos }, () => {
      inFlight -= 1;
      setImmediate(sendWaiting);
    });
  }
}

// Queued commands may come before the "connect" event.
client.on("packetreceive", (packet) => {
  if (packet.cmd === "connack") inFlightMax = packet.properties?.receiveMaximum ?? 65535;
});
client.on("message", (_topic, payload) => {
  waiting.push(JSON.stringify({ status: reply(payload) }));
  sendWaiting();
});
