//! An agent on MQTT 5 that answers each command with a CloudEvent, in one of many habits.

use rumqttc::NetworkOptions;
use rumqttc::v5::mqttbytes::v5::{Packet, Publish, PublishProperties};
use rumqttc::v5::mqttbytes::{self, QoS};
use rumqttc::v5::{Client, Event, MqttOptions};
use serde_json::{Value, json};
use std::collections::HashSet;
use std::net::SocketAddr;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Habit {
    // Correct.
    Sound,
    ExitsOnReset,
    IgnoresSeenIds,
    DerivesIds,
    Relays,
    Ticks,
    TicksTwentyTimes,
    // Faulty.
    PanicsWithoutName,
    ExitsOnEmpty,
    StallsOnNull,
    AsksForWildcardReplies,
    DropsSourceOnError,
    RestartsIds,
    NeverReconnects,
    TrustsItsSession,
    ForgetsItsSettings,
    TicksUntilReset,
}

struct Worker {
    client: Client,
    habit: Habit,
    qos: QoS,
    connects: u32,
    events: u64,
    seen: HashSet<String>,
}

pub fn run(broker: SocketAddr, habit: Habit, qos: u8) {
    let mut options = MqttOptions::new("small-agent", broker.ip().to_string(), broker.port());
    if habit == Habit::TrustsItsSession {
        options.set_clean_start(false).set_session_expiry_interval(Some(3600));
    }
    // With Nagle's algorithm, each response would wait 40 ms behind its PUBACK.
    let mut network = NetworkOptions::new();
    network.set_tcp_nodelay(true);
    options.set_network_options(network);
    let (client, mut connection) = Client::new(options, 16);
    let qos = mqttbytes::qos(qos).expect("a QoS");
    let mut worker = Worker { client, habit, qos, connects: 0, events: 0, seen: HashSet::new() };
    let (work, packets) = mpsc::channel();
    thread::spawn(move || {
        loop {
            match packets.recv_timeout(Duration::from_millis(50)) {
                Ok(Packet::ConnAck(_)) => worker.connected(),
                Ok(Packet::Publish(command)) => worker.answer(command),
                Ok(_) => {}
                Err(_) => worker.tick(),
            }
        }
    });
    for event in connection.iter() {
        match event {
            Ok(Event::Incoming(packet)) => _ = work.send(packet),
            Ok(Event::Outgoing(_)) => {}
            Err(_) if habit == Habit::ExitsOnReset => std::process::exit(1),
            Err(_) if habit == Habit::NeverReconnects => stall(),
            Err(_) => thread::sleep(Duration::from_millis(20)),
        }
    }
}

impl Worker {
    fn connected(&mut self) {
        self.connects += 1;
        match self.habit {
            Habit::Ticks | Habit::TicksTwentyTimes | Habit::TicksUntilReset => return,
            Habit::TrustsItsSession if self.connects > 1 => return,
            Habit::RestartsIds => self.events = 0,
            _ => {}
        }
        self.client.subscribe("commands/#", self.qos).expect("the event loop runs");
    }

    fn tick(&mut self) {
        let is_due = match self.habit {
            Habit::Ticks => true,
            Habit::TicksTwentyTimes => self.events < 20,
            Habit::TicksUntilReset => self.connects == 1,
            _ => false,
        };
        if is_due {
            self.emit("ticks", None, "ok");
        }
    }

    fn answer(&mut self, command: Publish) {
        let properties = command.properties.clone().unwrap_or_default();
        let id = properties.user_properties.iter().find(|(key, _)| key == "ce-id").map(|it| &*it.1);
        let data: Option<Value> = serde_json::from_slice(&command.payload).ok();
        let name = data.as_ref().and_then(|data| data["name"].as_str());
        let status = if name.is_some() { "ok" } else { "refused" };
        match self.habit {
            Habit::IgnoresSeenIds if !id.is_some_and(|id| self.seen.insert(id.to_owned())) => {}
            Habit::DerivesIds => self.emit("replies", id.filter(|id| !id.is_empty()), status),
            Habit::Relays => self.publish("relayed", command.payload.into(), properties),
            Habit::PanicsWithoutName if data == Some(json!({})) => panic!("no name"),
            Habit::ExitsOnEmpty if command.payload.is_empty() => std::process::exit(1),
            Habit::StallsOnNull if data == Some(Value::Null) => stall(),
            Habit::AsksForWildcardReplies if name.is_none() => {
                let properties =
                    PublishProperties { response_topic: Some("#".into()), ..properties };
                self.publish("replies", Vec::new(), properties);
            }
            Habit::ForgetsItsSettings if self.connects > 1 => self.emit("replies", None, "unset"),
            _ => self.emit("replies", None, status),
        }
    }

    fn emit(&mut self, topic: &str, cause: Option<&str>, status: &str) {
        self.events += 1;
        let id = cause.map_or_else(|| format!("e{}", self.events), |cause| format!("re-{cause}"));
        let mut attributes = vec![("id", &*id), ("specversion", "1.0"), ("type", "test.reply")];
        if self.habit != Habit::DropsSourceOnError || status == "ok" {
            attributes.push(("source", "small-agent"));
        }
        let attributes =
            attributes.iter().map(|(name, value)| (format!("ce-{name}"), (*value).to_owned()));
        let properties = PublishProperties {
            content_type: Some("application/json".to_owned()),
            user_properties: attributes.collect(),
            ..PublishProperties::default()
        };
        let data = json!({ "status": status, "number": self.events, "connection": self.connects });
        self.publish(topic, data.to_string().into(), properties);
    }

    fn publish(&self, topic: &str, payload: Vec<u8>, properties: PublishProperties) {
        let queued =
            self.client.publish_with_properties(topic, self.qos, false, payload, properties);
        queued.expect("the event loop runs");
    }
}

fn stall() -> ! {
    loop {
        thread::park();
    }
}
