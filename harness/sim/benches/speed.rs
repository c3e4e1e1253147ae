//! Runs a second, against a real control plane, and how time grows with the number of objects.

#[path = "../examples/operator/mod.rs"]
#[allow(dead_code)]
mod operator;

use std::error::Error;
use std::time::{Duration, Instant};

use crashloop_cluster::trial::{Fact, Plan, Step};
use crashloop_cluster::{ApiService, Call, ControlPlane};
use crashloop_core::Case;
use crashloop_manifest::Kind;
use kube::runtime::wait::await_condition;
use kube::{Client, CustomResourceExt};
use operator::site::{GATEWAY, Site};
use serde_json::json;

const RUNS: u64 = 3000;
const REAL_RUNS: u32 = 30;

fn main() -> Result<(), Box<dyn Error>> {
    let plan = Plan::new(&Kind::from_crd(&json!(Site::crd()))?, vec![json!(Site::sample())])?;
    let simulation = operator::simulation(None);
    let create = plan.clean().steps;
    let delete = plan.lifecycle().steps.into_iter().find(|it| matches!(it, Step::Delete { .. }));
    let steps: Vec<_> = create.into_iter().chain(delete).collect();
    let cases: Vec<_> = (0..RUNS).map(|seed| Case::seeded(steps.clone(), seed)).collect();
    let runs = simulation.histories(&cases)?;
    let calls =
        runs.iter().flat_map(|(run, _)| run.facts()).filter(|it| matches!(it, Fact::Called(_)));
    let calls = calls.count() as f64 / RUNS as f64;
    let simulated = RUNS as f64 / runs.iter().map(|(_, time)| time.as_secs_f64()).sum::<f64>();
    println!("simulated: {simulated:.0} runs a second, of at least {calls:.1} calls each");

    let sizes = [100, 1000, 10_000];
    let runs = simulation.histories(&sizes.map(|size| Case::seeded(plan.burst(size), 1)))?;
    for (size, (run, time)) in sizes.into_iter().zip(runs) {
        assert!(run.facts().any(|fact| matches!(fact, Fact::Settled(_))), "{:?}", run.doubts);
        println!("{size} objects: {time:.2?}, {:.0?} each", time / size as u32);
    }

    let real = real_rate()?;
    println!("real: {real:.1} runs a second; simulation is {:.0} times as fast", simulated / real);
    Ok(())
}

/// The same workload, with the control plane running already and no waiting for rest.
fn real_rate() -> Result<f64, Box<dyn Error>> {
    let plane = ControlPlane::start()?;
    let crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
    plane.client().send(&Call::new("POST", crds, &json!(Site::crd())))?;
    let gateway = json!({"metadata": {"name": GATEWAY}});
    plane.client().send(&Call::new("POST", "/api/v1/namespaces", &gateway))?;
    std::thread::sleep(Duration::from_secs(3));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let run = async |number: u32| -> Result<(), Box<dyn Error>> {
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
