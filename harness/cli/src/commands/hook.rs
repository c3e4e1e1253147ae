//! `crashloop hook`

use super::program::{Args, Prepared, Tester};
use crate::exit::Failure;
use crate::options::SubjectOptions;
use crate::session::Stop;
use crashloop_core::{Finding, Replay};
use crashloop_metacontroller::{Hook, Manifests, checks};
use std::time::Duration;

pub const TESTER: Tester =
    Tester { name: "hook", checks, time_default: Duration::from_secs(30), prepare, replay };

pub const AFTER_HELP: &str = "\
Give the CompositeController or DecoratorController, the parent's CRD, and sample parents.
The hook serves plain HTTP on {port}, which is also in CRASHLOOP_PORT, or on a port of its own.

Examples:
  crashloop hook -f manifests -- python3 sync.py
  crashloop hook -k deploy -f examples/site.yaml --env PORT={port} -- node server.js";

fn prepare(Args { subject, .. }: &Args) -> Result<Prepared, Failure> {
    let (mut bundle, secrets) = subject.manifests()?;
    let subject = &SubjectOptions { pod: subject.pod_in(&mut bundle)?, ..subject.clone() };
    let hook = hook(Manifests::new(&bundle)?, subject)?;
    let notes = bundle.notes.iter().chain(hook.manifests.notes()).cloned().collect();
    let prepared =
        Prepared::new(move |search, origin, jobs| Ok(hook.search(search, origin, jobs)?));
    Ok(Prepared { notes, secrets, ..prepared })
}

fn replay(finding: &Finding, options: &SubjectOptions, stop: &Stop) -> Result<Replay, Failure> {
    Ok(hook(Manifests::of_finding(finding)?, options)?.replay(finding, stop)?)
}

fn hook(manifests: Manifests, options: &SubjectOptions) -> Result<Hook, Failure> {
    let mut hook = Hook::new(options.launch()?, manifests);
    hook.settle = options.settle;
    hook.upstreams = options.upstream.clone();
    Ok(hook)
}
