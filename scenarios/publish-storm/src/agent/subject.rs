//! The agent between the hub, the broker and the API server.

use super::cases::Step;
use super::checks::{Handled, checks};
use super::program::{Agent, SPEC_TOPIC};
use crate::link::Link;
use crashloop_core::{Case, Check, History, Subject, Trouble};
use crashloop_mqtt::{CloudEvent, Message, Mode};
use crashloop_peers::{Kube, Status, Wire};
use serde_json::Value;
use std::time::Duration;

const NO_ENDPOINTS: &str = "failed calling webhook \"validate.example.com\": \
    no endpoints available for service \"policy-webhook\"";

pub(super) struct Edge {
    agent: Agent,
    kube: Kube,
    link: Option<Link>,
}

impl Edge {
    pub fn start(agent: Agent, wire: Wire) -> Result<Self, Trouble> {
        let link = (wire == Wire::Loopback).then(|| Link::open("#")).transpose()?;
        Ok(Self { agent, kube: Kube::start(wire, &[])?, link })
    }

    fn through_the_broker(&self, message: Message) -> Result<Message, Trouble> {
        let Some(link) = &self.link else { return Ok(message) };
        link.publish(&message).and_then(|()| link.receive())
    }

    fn send(
        &mut self,
        id: usize,
        data: Vec<u8>,
        now: &mut Duration,
        history: &mut History<Handled>,
    ) -> Result<(), Trouble> {
        let manifest =
            serde_json::from_slice::<Value>(&data).unwrap_or_default()["manifest"].clone();
        let key = self.kube.with(|server| {
            let mut healthy = server.clone();
            let key = healthy.create(&manifest).ok()?.key().clone();
            // One whose owner does not exist is collected at once.
            healthy.get(&key).is_some().then_some(key)
        });
        let event = CloudEvent::new(&format!("spec-{id}"), "hub", "com.example.works.spec");
        let message =
            event.with_data("application/json", data).encode(SPEC_TOPIC, Mode::BinaryPrefixed);
        let message = self.through_the_broker(message)?;
        let mut last_log = String::new();
        let answer = self.agent.handle(&message, &mut self.kube, now, &mut |at, line| {
            history.note(at, "agent", format_args!("logs: {line}"));
            last_log = line;
        });
        let answer = answer.map(|answer| self.through_the_broker(answer)).transpose()?;
        let handled = Handled {
            has_manifest: !manifest.is_null(),
            answer: answer.and_then(|answer| serde_json::from_slice(&answer.payload).ok()),
            is_stored: key.map(|key| self.kube.with(|server| server.get(&key).is_some())),
            last_log,
        };
        history.fact(*now, "hub", handled);
        Ok(())
    }
}

impl Subject for Edge {
    type Step = Step;
    type Fact = Handled;

    fn checks(&self) -> Vec<Box<dyn Check<Handled>>> {
        checks()
    }

    fn run(&mut self, case: &Case<Step>, history: &mut History<Handled>) -> Result<(), Trouble> {
        self.kube.reset();
        let mut now = Duration::ZERO;
        for (step, id) in case.steps.iter().zip(1..) {
            match step {
                Step::Spec(mutant) => {
                    self.send(id, mutant.value().to_string().into(), &mut now, history)?
                }
                Step::Verbatim(data) => self.send(id, data.clone(), &mut now, history)?,
                &Step::Outage(mut writes) => self.kube.meddle(move |_, call| {
                    writes = writes.checked_sub(call.is_write().into())?;
                    call.is_write().then(|| Status::internal(NO_ENDPOINTS))
                }),
            }
        }
        self.kube.take_trouble()
    }
}
