//! Which commands have something to test.

use crate::config;
use crate::exit::Failure;
use crate::options::{Sources, SubjectOptions};
use crashloop_manifest::{Bundle, Document, assumed_conversion};
use crashloop_mqtt::Files;

/// Rendering manifests takes a while, so those of the last command are kept.
#[derive(Default)]
pub struct Selection {
    last: Option<(Sources, Bundle)>,
}

impl Selection {
    pub fn has_work(&mut self, command: &str, subject: &SubjectOptions) -> Result<bool, Failure> {
        if subject.sources.has_pipe() {
            return Err(
                "test reads the manifests once for each command, so they cannot come from \
                        a pipe: save them to a file, or give -k or --helm"
                    .into(),
            );
        }
        // Such as an empty `[webhook]`, for a program that registers its own webhooks.
        if config::has_table(command)? {
            return Ok(true);
        }
        let is_agent = is_agent(subject);
        if is_agent || command == "mqtt" {
            return Ok(is_agent && command == "mqtt");
        }
        if self.last.as_ref().is_none_or(|(sources, _)| *sources != subject.sources) {
            self.last = Some((subject.sources.clone(), subject.sources.load()?));
        }
        Ok(self.last.iter().any(|(_, bundle)| commands_for(bundle).contains(&command)))
    }

    /// For a command that has no work: a note, if the program may have something for it all the same.
    pub fn doubt_about(&self, command: &str) -> Option<String> {
        let (_, bundle) = self.last.as_ref()?;
        let may_convert = |crd: &Document| assumed_conversion(&crd.value).is_some();
        let (reason, condition) = match command {
            "controller" if commands_for(bundle) == ["webhook"] => ("CRD", "is also a controller"),
            "webhook" if bundle.crds.iter().any(may_convert) => {
                ("webhook", "converts between versions")
            }
            _ => return None,
        };
        Some(format!(
            "{command} is not run, since the manifests have no {reason}. If the program {condition}, \
             add an empty [{command}] table to crashloop.toml"
        ))
    }
}

/// Whether it is given a broker's address, or sample messages.
fn is_agent(subject: &SubjectOptions) -> bool {
    let values = subject.env.iter().filter_map(|variable| variable.value.as_ref());
    subject.command.iter().chain(values).any(|word| word.contains("{broker"))
        || Files::read(&subject.sources.files).is_ok_and(|files| !files.samples.is_empty())
}

/// The commands that `bundle` gives something to test.
pub fn commands_for(bundle: &Bundle) -> Vec<&'static str> {
    let converts =
        bundle.crds.iter().any(|it| it.value["spec"]["conversion"]["strategy"] == "Webhook");
    let has_webhooks = !bundle.webhooks.is_empty() || converts;
    // A project that defines the kind of a declaration reconciles it, and is no hook.
    let is_hook = bundle.metacontrollers.iter().any(|declaration| {
        bundle.kinds().iter().all(|kind| Some(kind.kind.as_str()) != declaration.kind())
    });
    let mut commands = Vec::new();
    if has_webhooks {
        commands.push("webhook");
    }
    if is_hook {
        commands.push("hook");
    } else if !bundle.crds.is_empty() || !has_webhooks && !bundle.samples.is_empty() {
        // With no CRD, the samples beside a webhook are taken to be for that webhook.
        commands.push("controller");
    }
    commands
}
