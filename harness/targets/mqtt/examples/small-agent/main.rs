//! Small agents, for the tests: `small-agent HOST:PORT HABIT [QOS]`.
//!
//! `events.rs` lists the habits. One more, `plain`, speaks MQTT 3.1.1 and no CloudEvents.
//! `small-agent HOST:PORT device FLAW KEEP_ALIVE` runs the agent of `device.rs`.

mod device;
mod events;
mod plain;

use std::net::SocketAddr;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let broker: SocketAddr = arguments[0].parse().expect("the broker's address");
    let qos = || arguments.get(2).map_or(1, |qos| qos.parse().expect("a QoS"));
    match arguments[1].as_str() {
        "device" => {
            let flaw = serde_json::from_value(arguments[2].as_str().into()).expect("a flaw");
            device::run(broker, flaw, arguments[3].parse().expect("a keep-alive"));
        }
        "plain" => plain::run(broker, qos()),
        habit => events::run(broker, serde_json::from_value(habit.into()).expect("a habit"), qos()),
    }
}
