//! `crashloop mqtt`

use super::program::{Args, Prepared, Tester};
use crate::exit::Failure;
use crate::options::SubjectOptions;
use crate::session::Stop;
use crashloop_core::{Finding, Replay, text};
use crashloop_manifest::{WrittenDocument, broken_link_notes};
use crashloop_mqtt::{Recorder, Sample, Setup, checks, counts};
use std::path::PathBuf;
use std::time::Duration;

pub const TESTER: Tester =
    Tester { name: "mqtt", checks, time_default: Duration::from_secs(30), prepare, replay };

pub const AFTER_HELP: &str = "\
Each document of -f is a good message for the agent: `topic`, and `payload` or `event`.
With none, the messages are made from what the agent publishes. Here --port fixes the broker's port.

Examples:
  crashloop mqtt -f messages.yaml -- ./agent --broker {broker}
  crashloop mqtt --time 10m -- python3 agent.py --host {broker_host} --port {broker_port}";

fn prepare(Args { subject, .. }: &Args) -> Result<Prepared, Failure> {
    if !subject.kustomize.is_empty() {
        return Err(
            "-k renders manifests, but mqtt takes sample messages: give them with -f".into()
        );
    }
    subject.mask_variables();
    let mut setup = setup(subject)?;
    setup.samples = samples(&subject.files)?;
    let mut notes = vec![match setup.samples.len() as u64 {
        0 => "no sample messages: they are made from what the agent publishes".to_owned(),
        samples => format!("took {}", text::count(samples, "sample message")),
    }];
    notes.extend(subject.files.iter().flat_map(|path| broken_link_notes(path)));
    let recorder = Recorder::start(&counts::ALL);
    let shared = recorder.clone();
    let prepared = Prepared::new(move |search, origin, jobs| {
        Ok(crashloop_mqtt::search(&setup, &shared, search, origin, jobs)?)
    });
    Ok(Prepared { notes, recorder: Some(recorder), ..prepared })
}

fn replay(finding: &Finding, options: &SubjectOptions, stop: &Stop) -> Result<Replay, Failure> {
    let mut setup = setup(options)?;
    setup.restore(finding)?;
    Ok(crashloop_mqtt::replay(finding, &setup, stop)?)
}

fn setup(options: &SubjectOptions) -> Result<Setup, Failure> {
    let mut setup = Setup::new(options.launch()?);
    setup.settle = options.settle;
    setup.tls = options.tls;
    setup.starts = options.starts.unwrap_or(setup.starts);
    setup.upstreams = options.upstream.clone();
    Ok(setup)
}

fn samples(paths: &[PathBuf]) -> Result<Vec<Sample>, Failure> {
    let mut samples = Vec::new();
    for path in paths {
        let before = samples.len();
        for document in WrittenDocument::read_path(path)? {
            samples.extend(Sample::all_in(&document)?);
        }
        if samples.len() == before {
            return Err(format!("{} holds no sample message", path.display()).into());
        }
    }
    Ok(samples)
}
