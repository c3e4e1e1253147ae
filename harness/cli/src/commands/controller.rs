//! `crashloop controller`

use super::Tester;
use crate::exit::{Exit, Failure};
use crate::options::{ClusterKind, SearchOptions, SubjectOptions};
use crate::progress;
use crate::session::{Session, Stop};
use crashloop_controller::{Coverage, Manifests, Setup, Survey, checks};
use crashloop_core::report::Figure;
use crashloop_core::{Finding, Replay};
use std::time::{Duration, Instant};

const NAME: &str = "controller";
const TIME_DEFAULT: Duration = Duration::from_secs(60);

pub const TESTER: Tester = Tester { name: NAME, checks, replay };

/// Test a controller or operator, in any language
#[derive(clap::Args)]
#[command(after_help = "\
The program finds the cluster through $KUBECONFIG. -f gives its CRDs, its webhook
configurations, and healthy samples of what it handles.

Examples:
  crashloop controller -f config/crd -f config/webhook -f config/samples -- ./bin/manager
  crashloop controller -f crd.yaml -f sample.yaml -- kopf run -A operator.py
  crashloop controller -f deploy --upstream hook=reply.json -- ./manager -hook {upstream:hook}")]
pub struct Args {
    #[command(flatten)]
    search: SearchOptions,
    #[command(flatten)]
    subject: SubjectOptions,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let (began, options) = (Instant::now(), &args.subject);
    options.launch()?;
    let (bundle, secrets) = options.manifests()?;
    let upstreams: Vec<_> = options.upstream.iter().map(|(name, _)| name.as_str()).collect();
    let setup = setup(options, Manifests::new(&bundle, &upstreams)?)?;
    let mut session = Session::begin(NAME, &args.search, &checks(), Some(TIME_DEFAULT))?;
    session.destination.replay_arguments = options.replay_arguments(NAME, &secrets);
    bundle.notes.iter().for_each(|note| session.note(note));

    let learning = || (0.0, "learning from the samples".to_owned());
    let survey = progress::during(learning, || Survey::take(&setup, &session.search.stop))?;
    survey.notes.iter().for_each(|note| session.note(note));

    let (mut search, origin) = (session.search.clone(), options.origin(NAME));
    // Learning comes out of the budget, but never takes more than half.
    search.time_max = search.time_max.map(|max| max.saturating_sub(began.elapsed()).max(max / 2));
    let searching = Instant::now();
    let status = || progress::of(&search, searching);
    let jobs = options.jobs(&args.search, setup.jobs_default());
    let (outcome, coverage) = progress::during(status, || survey.search(&search, &origin, jobs))?;
    session.add(&origin, outcome);
    session.report.figures.extend(figures(&coverage, began));
    for (heading, things) in [
        ("varies by itself, so not compared", Vec::from_iter(coverage.varying)),
        (
            "not all tried within the budget",
            coverage.unfinished.into_iter().map(String::from).collect(),
        ),
    ] {
        if !things.is_empty() {
            session.note(format!("{heading}: {}", things.join(", ")));
        }
    }
    session.finish()
}

fn replay(finding: &Finding, options: &SubjectOptions, stop: &Stop) -> Result<Replay, Failure> {
    let mut setup = setup(options, Manifests::of(finding)?)?;
    setup.stop = stop.clone();
    Ok(setup.replay(finding)?)
}

fn setup(options: &SubjectOptions, manifests: Manifests) -> Result<Setup, Failure> {
    let mut setup = Setup::new(options.launch()?, manifests);
    setup.upstreams = options.upstream.clone();
    setup.is_real = options.cluster == ClusterKind::Real;
    setup.settle = options.settle;
    setup.starts = options.starts.unwrap_or(setup.starts);
    setup.on_news = progress::interject;
    Ok(setup)
}

fn figures(coverage: &Coverage, began: Instant) -> Vec<Figure> {
    let first_failure = coverage.first_failure.map_or(0.0, |at| (at - began).as_secs_f64());
    let figures = [
        ("mutated objects", coverage.mutated as f64, ""),
        ("mutated objects refused", coverage.refused as f64, ""),
        ("rate of mutated objects", coverage.mutation_rate().round(), "a minute"),
        ("fault plans", coverage.fault_plans as f64, ""),
        ("rate of fault plans", coverage.fault_rate().round(), "a minute"),
        ("upstream replies altered", coverage.mock_faults as f64, ""),
        ("first violation after", first_failure, "s"),
    ];
    let measured = figures.into_iter().filter(|(_, value, _)| *value > 0.0);
    measured.map(|(name, value, unit)| Figure::new(name, value, unit)).collect()
}
