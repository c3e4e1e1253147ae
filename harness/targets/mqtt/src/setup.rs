//! What the user says about an agent.

use crate::Sample;
use crashloop_core::{Finding, Trouble};
use crashloop_program::Launch;
use serde::Deserialize;
use serde_json::Value;
use std::path::PathBuf;
use std::time::Duration;

const STARTS_DEFAULT: u32 = 20;

/// How to start an agent, and what to send it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setup {
    /// Its command, in which `{broker}` stands for the broker's address. A fixed port is the
    /// broker's, for an agent that cannot be told where to connect.
    pub launch: Launch,
    /// With none, they are made from what the agent publishes.
    pub samples: Vec<Sample>,
    /// With any, the agent also gets an API server that holds them.
    pub objects: Vec<Value>,
    /// How long it may take to respond or to reconnect; by default, learnt from the clean run.
    pub settle: Option<Duration>,
    /// How many cold starts to try.
    pub starts: u32,
    /// Whether the slow cases must do without copies of the agent.
    pub runs_alone: bool,
    /// Whether the broker speaks TLS.
    pub tls: bool,
    /// Mock servers, each with the file of its sample response.
    pub upstreams: Vec<(String, PathBuf)>,
}

impl Setup {
    /// With no samples, on plain TCP.
    pub fn new(launch: Launch) -> Self {
        Self {
            launch,
            samples: vec![],
            objects: vec![],
            settle: None,
            starts: STARTS_DEFAULT,
            runs_alone: false,
            tls: false,
            upstreams: vec![],
        }
    }

    /// Takes the samples and the objects with which `finding` was made, to replay it.
    pub fn restore(&mut self, finding: &Finding) -> Result<(), Trouble> {
        let saved = finding.context.as_ref().map_or(&Value::Null, |context| &context["samples"]);
        self.samples = Vec::deserialize(saved)
            .map_err(|cause| Trouble::new("read the finding's samples", cause))?;
        let objects = finding.context.as_ref().and_then(|context| context["objects"].as_array());
        self.objects = objects.cloned().unwrap_or_default();
        Ok(())
    }
}
