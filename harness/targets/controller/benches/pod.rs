//! A kubebuilder-shaped manager with webhooks and no flags: in a sandbox and on a virtual clock,
//! beside `--clock real --sandbox off`. Needs Go and Linux namespaces.

#[allow(dead_code)]
#[path = "../tests/controller/support.rs"]
mod support;

use std::time::{Duration, Instant};

use crashloop_controller::Setup;
use crashloop_core::Search;
use crashloop_program::Mode;

/// As in the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn manager(mode: Mode, flags: &[&str]) -> Setup {
    let folder = support::path("tests/operators/manager");
    let files = ["crd.yaml", "webhook.yaml", "sample.yaml"].map(|file| folder.join(file));
    let binary = support::go(&folder, "manager");
    let mut setup = support::setup(&[&[binary.as_str()], flags].concat(), &files);
    (setup.launch.sandbox, setup.launch.clock) = (mode, mode);
    setup
}

/// The clock ticks of CPU time that we have used, and that the processes we waited for have.
fn cpu_ticks() -> [f64; 2] {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let fields: Vec<&str> = stat.rsplit_once(") ").unwrap().1.split(' ').collect();
    [11, 13].map(|at| fields[at..at + 2].iter().map(|it| it.parse::<f64>().unwrap()).sum())
}

/// Searches for a minute, and returns the rate of fault plans.
fn rates(name: &str, mode: Mode) -> f64 {
    let (setup, mut search) = (manager(mode, &[]), Search::new(1));
    search.time_max = Some(Duration::from_secs(60));
    let (before, began) = (cpu_ticks(), Instant::now());
    let outcome = support::try_run(&setup, &search, setup.jobs_default()).unwrap();
    let (after, minutes) = (cpu_ticks(), began.elapsed().as_secs_f64() / 60.0);
    let (ours, its) = (after[0] - before[0], after[1] - before[1]);
    let fault_rate = support::figure(&search, "rate of fault plans");
    println!(
        "{name}: {}; {:.0} cases a minute; {fault_rate} fault plans a minute, of {}; \
         the program has {:.0}% of the CPU time",
        outcome.verdict(),
        outcome.total.cases as f64 / minutes,
        support::figure(&search, "fault plans"),
        100.0 * its / (its + ours),
    );
    fault_rate
}

fn idle_hour() {
    let (mut setup, search) = (manager(Mode::On, &[]), support::cases(1, 24));
    setup.horizon = Some(Duration::from_secs(3600));
    support::run(&setup, &search);
    println!(
        "a case in which the manager is idle for an hour: {} s",
        support::figure(&search, "aging took")
    );
}

fn same_end_state(name: &str, mode: Mode) {
    let (setup, began) = (manager(mode, &["-flaw=never-retries"]), Instant::now());
    let finding = support::first_finding(&setup, &support::for_one_finding(1));
    println!(
        "{name}: {} found, confirmed and shrunk to {} steps in {:.1?}, calibration included",
        finding.check,
        finding.steps.len(),
        began.elapsed()
    );
}

fn main() {
    let (real, in_pod) = ("real clock, no sandbox", "virtual clock, sandbox");
    let ratio = rates(in_pod, Mode::On) / rates(real, Mode::Off);
    println!("{ratio:.1} times the fault plans a minute");
    idle_hour();
    same_end_state(in_pod, Mode::On);
    same_end_state(real, Mode::Off);
}
