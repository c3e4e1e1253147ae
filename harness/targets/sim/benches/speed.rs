//! How soon bugs are found, how time grows with the number of objects, and runs a second beside a
//! real control plane.

#[path = "../examples/operator/mod.rs"]
mod operator;

use std::error::Error;
use std::time::{Duration, Instant};

use crashloop_apiserver::{ApiService, Call, ControlPlane};
use crashloop_core::Case;
use crashloop_manifest::Kind;
use crashloop_reconcile::{Fact, Plan, Step};
use kube::runtime::wait::await_condition;
use kube::{Client, CustomResourceExt};
use operator::bug::Bug;
use operator::site::{GATEWAY, Site};
use serde_json::json;

const BUG_SEEDS: u64 = 20;
const SOUND_CASES: u64 = 10_000;
const RUNS: u64 = 1000;
const REAL_RUNS: u32 = 30;

type Fallible<T = ()> = Result<T, Box<dyn Error>>;

/// An argument chooses one part: `bugs`, `sound`, `scale` or `rate`.
fn main() -> Fallible {
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let parts: [(_, fn() -> Fallible); 4] =
        [("bugs", bugs), ("sound", sound), ("scale", scale), ("rate", rate)];
    let mut chosen = parts.iter().filter(|(name, _)| only.as_ref().is_none_or(|it| it == name));
    chosen.try_for_each(|(_, part)| part())
}

fn bugs() -> Fallible {
    for (bug, _) in Bug::ALL {
        let (mut seconds, mut cases, mut steps) = (0.0_f64, 0, 0);
        for seed in 1..=BUG_SEEDS {
            let report = operator::simulation(Some(bug)).seed(seed).search()?;
            let finding = report.findings.first();
            steps = steps.max(finding.ok_or(format!("{bug:?}: {report}"))?.case.steps.len());
            (seconds, cases) = (seconds.max(report.seconds), cases.max(report.cases));
        }
        println!("{bug:?}, worst of {BUG_SEEDS} seeds: {seconds:.2}s, case {cases}, {steps} steps");
    }
    Ok(())
}

fn sound() -> Fallible {
    println!("{}", operator::simulation(None).seed(1).cases(SOUND_CASES).search()?);
    Ok(())
}

fn plan() -> Fallible<Plan> {
    Ok(Plan::new(&Kind::from_crd(&json!(Site::crd()))?, vec![json!(Site::sample())])?)
}

fn scale() -> Fallible {
    let (plan, sizes) = (plan()?, [100, 1000, 10_000]);
    let cases = sizes.map(|size| Case::seeded(plan.burst(size), 1));
    for (size, (run, time)) in sizes.into_iter().zip(operator::simulation(None).histories(&cases)?)
    {
        assert!(run.facts().any(|fact| matches!(fact, Fact::Settled(_))), "{:?}", run.doubts);
        println!("{size} objects: {time:.2?}, {:.2?} each", time / size as u32);
    }
    Ok(())
}

/// A run starts the controller, creates a site and deletes it. The controller writes no workload.
fn rate() -> Fallible {
    let plan = plan()?;
    let delete = plan.lifecycle().steps.into_iter().find(|it| matches!(it, Step::Delete { .. }));
    let steps: Vec<_> = plan.clean().steps.into_iter().chain(delete).collect();
    let cases: Vec<_> = (0..RUNS).map(|seed| Case::seeded(steps.clone(), seed)).collect();
    // In this order, a machine that gets steadily faster or slower favours neither cluster.
    let (mut seconds, mut calls) = ([0.0; 2], 0);
    for runs_workloads in [true, false, false, true] {
        for (run, time) in operator::simulation(None).histories_in(&cases, runs_workloads)? {
            seconds[usize::from(runs_workloads)] += time.as_secs_f64();
            calls += run.facts().filter(|fact| matches!(fact, Fact::Called(_))).count();
        }
    }
    let [without, simulated] = seconds.map(|seconds| 2.0 * RUNS as f64 / seconds);
    let calls = calls as f64 / (4.0 * RUNS as f64);
    println!("simulated: {simulated:.0} runs a second, of at least {calls:.1} calls each");
    let ratio = simulated / without;
    println!("that is {ratio:.2} of the {without:.0} in a cluster whose workloads do not run");
    let real = real_rate()?;
    println!("real: {real:.1} runs a second; simulation is {:.0} times as fast", simulated / real);
    Ok(())
}

/// The same workload, with the control plane running already and no waiting for rest.
fn real_rate() -> Fallible<f64> {
    let plane = ControlPlane::start()?;
    let crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
    plane.client().send(&Call::new("POST", crds, &json!(Site::crd())))?;
    let gateway = json!({"metadata": {"name": GATEWAY}});
    plane.client().send(&Call::new("POST", "/api/v1/namespaces", &gateway))?;
    std::thread::sleep(Duration::from_secs(3));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let run = async |number: u32| -> Fallible {
        let client = Client::new(ApiService::new(plane.api()), "default");
        let sites = kube::Api::<Site>::default_namespaced(client.clone());
        let controller = tokio::spawn(operator::controller::run(client, None));
        let name = format!("shop-{number}");
        sites.create(&Default::default(), &Site::new(&name, Site::sample().spec)).await?;
        let is_ready = |site: Option<&Site>| site.is_some_and(|site| site.status.is_some());
        await_condition(sites.clone(), &name, is_ready).await?;
        sites.delete(&name, &Default::default()).await?;
        await_condition(sites, &name, |site: Option<&Site>| site.is_none()).await?;
        controller.abort();
        Ok(())
    };
    runtime.block_on(async {
        run(0).await?;
        let began = Instant::now();
        for number in 1..=REAL_RUNS {
            tokio::time::timeout(Duration::from_secs(60), run(number)).await??;
        }
        Ok(f64::from(REAL_RUNS) / began.elapsed().as_secs_f64())
    })
}
