//! A correct agent on MQTT 3.1.1, with a lasting session and a will.

use rumqttc::{Client, Event, LastWill, MqttOptions, Packet};
use serde_json::{Value, json};
use std::net::SocketAddr;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

pub fn run(broker: SocketAddr, qos: u8) {
    let qos = rumqttc::qos(qos).expect("a QoS");
    let mut options = MqttOptions::new("site/lamp", broker.ip().to_string(), broker.port());
    options.set_clean_session(false).set_credentials("lamp", "any password");
    options.set_last_will(LastWill::new("status/lamp", "offline", qos, true));
    let (client, mut connection) = Client::new(options, 16);
    let (work, packets) = mpsc::channel();
    thread::spawn(move || {
        for packet in packets {
            match packet {
                Packet::ConnAck(_) => {
                    client.subscribe("commands/+", qos).expect("the event loop runs");
                    client.publish("status/lamp", qos, true, "online")
                }
                Packet::Publish(command) => {
                    let ok = serde_json::from_slice(&command.payload)
                        .is_ok_and(|it: Value| it.is_object());
                    client.publish("replies/lamp", qos, false, json!({ "ok": ok }).to_string())
                }
                _ => Ok(()),
            }
            .expect("the event loop runs");
        }
    });
    for event in connection.iter() {
        match event {
            Ok(Event::Incoming(packet)) => work.send(packet).expect("the worker runs"),
            Ok(Event::Outgoing(_)) => {}
            Err(_) => thread::sleep(Duration::from_millis(20)),
        }
    }
}
