//! Small agents on rumqttc, for the tests: `small-agent HOST:PORT HABIT [QOS]`.
//!
//! `events.rs` lists the habits. One more, `plain`, speaks MQTT 3.1.1 and no CloudEvents.

mod events;
mod plain;

use std::net::SocketAddr;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let broker: SocketAddr = arguments[0].parse().expect("the broker's address");
    let qos = arguments.get(2).map_or(1, |qos| qos.parse().expect("a QoS"));
    match arguments[1].as_str() {
        "plain" => plain::run(broker, qos),
        habit => events::run(broker, serde_json::from_value(habit.into()).expect("a habit"), qos),
    }
}
