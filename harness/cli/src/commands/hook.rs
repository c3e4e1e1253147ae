//! `crashloop hook`

use super::Tester;
use crate::exit::{Exit, Failure};
use crate::options::{SearchOptions, SubjectOptions};
use crate::session::{Session, Stop};
use crashloop_core::{Finding, Replay, Search};
use crashloop_metacontroller::{Hook, Manifests, checks};
use std::collections::BTreeSet;
use std::sync::mpsc;
use std::time::Duration;

const NAME: &str = "hook";
const TIME_DEFAULT: Duration = Duration::from_secs(30);

pub const TESTER: Tester = Tester { name: NAME, checks, replay };

/// Test a metacontroller hook
#[derive(clap::Args)]
#[command(after_help = "\
Give the CompositeController or DecoratorController, the parent's CRD, and sample parents.
The hook serves plain HTTP on {port}, which is also in CRASHLOOP_PORT, or on a port of its own.

Examples:
  crashloop hook -f manifests -- python3 sync.py
  crashloop hook -k deploy -f examples/site.yaml --env PORT={port} -- node server.js")]
pub struct Args {
    #[command(flatten)]
    search: SearchOptions,
    #[command(flatten)]
    subject: SubjectOptions,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let (bundle, secrets) = args.subject.manifests()?;
    let hook = hook(Manifests::new(&bundle)?, &args.subject)?;
    let mut session = Session::begin(NAME, &args.search, &checks(), Some(TIME_DEFAULT))?;
    session.destination.replay_arguments = args.subject.replay_arguments(NAME, &secrets);
    bundle.notes.iter().chain(hook.manifests.notes()).for_each(|note| session.note(note));

    let (origin, (teller, told)) = (args.subject.origin(NAME), mpsc::channel());
    let job = |search: &Search| Ok(hook.search(search, &origin, |note| drop(teller.send(note)))?);
    session.explore(&origin, args.subject.jobs(&args.search, 1), job)?;
    told.try_iter().collect::<BTreeSet<_>>().into_iter().for_each(|note| session.note(note));
    session.finish()
}

fn replay(finding: &Finding, options: &SubjectOptions, stop: &Stop) -> Result<Replay, Failure> {
    Ok(hook(Manifests::of_finding(finding)?, options)?.replay(finding, stop)?)
}

fn hook(manifests: Manifests, options: &SubjectOptions) -> Result<Hook, Failure> {
    let mut hook = Hook::new(options.launch()?, manifests);
    (hook.settle, hook.upstreams) = (options.settle, options.upstream.clone());
    Ok(hook)
}
