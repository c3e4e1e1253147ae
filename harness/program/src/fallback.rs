//! `--sandbox auto`: keeps the sandbox only if the program does there what it does outside.

use crate::environment::Environment;
use crate::launch::{Launch, LaunchError, Mode};
use crate::sandbox::Sandbox;
use crashloop_core::{Cutoff, Notes, SavedNotes};
use std::collections::BTreeMap;

/// What a program did with healthy input.
#[derive(Clone, Debug, Default)]
pub struct CleanRun {
    /// Whether it came up, reacted, and did not crash.
    pub is_healthy: bool,
    /// Whether it failed only by not responding. A sandbox does not cause that, unless it has also
    /// refused a connection, and a second trial would take long.
    pub has_hung: bool,
    /// What can be compared with another run, such as each response or each field of the end state.
    pub results: BTreeMap<String, String>,
}

struct Trial<T, E> {
    calibrated: Result<T, E>,
    clean_run: CleanRun,
    environment: Environment,
    notes: SavedNotes,
}

/// Calibrates the program in the environment that suits it, and returns that too.
///
/// The program is run outside its sandbox only if it was unhealthy inside, or tried to reach
/// something that is not there. The notes of a calibration that is not kept are taken back.
pub fn calibrate_where_it_works<T, E: From<LaunchError>>(
    launch: &Launch,
    notes: &Notes,
    cutoff: &Cutoff,
    mut calibrate: impl FnMut(&Environment) -> Result<(T, CleanRun), E>,
) -> Result<(T, Environment), E> {
    let environment = Environment::new(launch, notes)?;
    let before = notes.save();
    let mut try_in = |environment: Environment| {
        notes.restore(&before);
        let (calibrated, clean_run) = match calibrate(&environment) {
            Ok((calibrated, clean_run)) => (Ok(calibrated), clean_run),
            Err(error) => (Err(error), CleanRun::default()),
        };
        Trial { calibrated, clean_run, environment, notes: notes.save() }
    };
    let mut kept = try_in(environment);
    let has_missed = kept.environment.sandbox().is_some_and(Sandbox::has_failed_connections);
    let has_failed = !kept.clean_run.is_healthy && !kept.clean_run.has_hung;
    let is_in_doubt = kept.environment.is_sandboxed() && (has_missed || has_failed);
    let mut difference = None;
    if is_in_doubt && launch.sandbox == Mode::Auto && !cutoff.has_come() {
        notes.progress("calibrating outside the sandbox too, to see whether that differs");
        let unsandboxed = Launch { sandbox: Mode::Off, ..launch.clone() };
        let outside = try_in(Environment::new(&unsandboxed, notes)?);
        let (inside, theirs) = (&kept.clean_run, &outside.clean_run);
        if theirs.is_healthy && has_missed && !inside.is_healthy {
            difference = Some(FAILS.to_owned());
        } else if theirs.is_healthy && lasting_difference(inside, inside, theirs).is_some() {
            // A race, or a random value, differs between any two runs.
            let again = try_in(kept.environment.another()?).clean_run;
            difference = lasting_difference(inside, &again, theirs);
        }
        if difference.is_some() {
            kept = outside;
        }
    }
    notes.restore(&kept.notes);
    if let Some(difference) = difference {
        let cause = if has_missed { ", where a connection of its own fails" } else { "" };
        notes.note(format!(
            "running without a sandbox: {difference} inside one{cause}. --sandbox off spares this trial"
        ));
    }
    let Trial { calibrated, environment, clean_run, .. } = kept;
    let has_volumes = !launch.pod.files.is_empty() || !launch.pod.cert_dirs.is_empty();
    if has_volumes && !environment.is_sandboxed() {
        notes.note("the Deployment's volumes are not mounted, since that takes a sandbox");
    }
    let calibrated = calibrated?;
    // A program that crashed at once may never have been looked at.
    if let Some(obstacle) = environment.clock.obstacle().filter(|_| clean_run.is_healthy) {
        environment.keep_real_clock(obstacle, launch, notes)?;
    }
    Ok((calibrated, environment))
}

const FAILS: &str = "the clean run fails";

/// Something in which two runs inside agree with each other, and not with the one outside.
fn lasting_difference(first: &CleanRun, second: &CleanRun, outside: &CleanRun) -> Option<String> {
    match (first.is_healthy, second.is_healthy) {
        (false, false) => return Some(FAILS.to_owned()),
        (true, true) => {}
        _ => return None,
    }
    let mut names = first.results.keys().chain(outside.results.keys());
    let name = names.find(|name| {
        let result = first.results.get(*name);
        result == second.results.get(*name) && result != outside.results.get(*name)
    })?;
    Some(format!("{name} differs"))
}
