//! `--sandbox auto`: keeps the sandbox only if the program does there what it does outside.

use crate::environment::Environment;
use crate::launch::{Launch, LaunchError, Mode};
use crate::sandbox::Sandbox;
use crashloop_core::{Crash, Cutoff, Notes, SavedNotes};
use serde_json::Value;
use std::collections::BTreeMap;

const FAILS: &str = "the clean run fails";

/// What a program did with healthy input.
#[derive(Clone, Debug, Default)]
pub struct CleanRun {
    /// Whether it came up, reacted, and did not crash.
    pub is_healthy: bool,
    /// Whether it failed only by not responding. A sandbox seldom causes that without also refusing
    /// a connection, and a second trial would take long.
    pub has_hung: bool,
    /// Whether it uses servers that only a sandbox can have. Outside it would do less, and might reach
    /// a server of this machine in their place.
    pub needs_sandbox: bool,
    /// What can be compared with another run, such as each response or each field of the end state.
    pub results: BTreeMap<String, String>,
}

impl CleanRun {
    /// Adds `crashes` to the results of a run that is not healthy.
    #[must_use]
    pub fn with_crashes(mut self, crashes: Vec<Crash>) -> Self {
        if !self.is_healthy {
            self.results.extend(crashes.iter().map(|it| (it.signature(), String::new())));
        }
        self
    }

    /// `value` as a result. Its lists are sorted, since one that is built from a map has any order.
    pub fn result_of(value: &Value) -> String {
        let mut parts: Vec<String> = match value {
            Value::Array(items) => items.iter().map(Self::result_of).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, it)| format!("{key}: {}", Self::result_of(it))).collect()
            }
            _ => return value.to_string(),
        };
        parts.sort();
        format!("({})", parts.join(", "))
    }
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
/// something other than a Pod or a Service that is not there. `stop` ends the process of a
/// calibration before another begins. The notes of a calibration that is not kept are taken back.
pub fn calibrate_where_it_works<T, E: From<LaunchError>>(
    launch: &Launch,
    notes: &Notes,
    cutoff: &Cutoff,
    mut calibrate: impl FnMut(&Environment) -> Result<(T, CleanRun), E>,
    stop: impl Fn(&mut T),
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
    let inside = kept.clean_run.clone();
    let has_missed = kept.environment.sandbox().is_some_and(Sandbox::may_lack_the_outside);
    let may_leave =
        kept.environment.is_sandboxed() && launch.sandbox == Mode::Auto && !inside.needs_sandbox;
    let mut remark = None;
    if may_leave && !cutoff.has_come() && (has_missed || !inside.is_healthy && !inside.has_hung) {
        notes.progress("calibrating outside the sandbox too, to see whether that differs");
        kept.calibrated.iter_mut().for_each(&stop);
        let unsandboxed =
            || Environment::new(&Launch { sandbox: Mode::Off, ..launch.clone() }, notes);
        let outside = try_in(unsandboxed()?);
        let mut difference = difference([&inside; 2], [&outside.clean_run; 2]);
        if difference.is_some() && has_missed && !inside.is_healthy {
            kept = outside;
        } else if difference.is_some() {
            // A race, or a random value, differs between any two runs.
            let outside_run = outside.clean_run.clone();
            drop(outside);
            let again = try_in(kept.environment.another()?).clean_run;
            difference = self::difference([&inside, &again], [&outside_run; 2]);
            if difference.is_some() {
                // Two runs inside can also agree by chance.
                let last = try_in(unsandboxed()?);
                difference = self::difference([&inside, &again], [&outside_run, &last.clean_run]);
                if difference.is_some() {
                    kept = last;
                }
            }
        }
        let cause = if has_missed { ", where a connection of its own fails" } else { "" };
        remark = difference.map(|difference| {
            format!("running without a sandbox: {difference} inside one{cause}. --sandbox off spares this trial")
        });
    } else if may_leave && inside.has_hung {
        remark =
            Some("if the program waits for this machine's network, try --sandbox off".to_owned());
    }
    notes.restore(&kept.notes);
    remark.into_iter().for_each(|remark| notes.note(remark));
    kept.environment.note_what_it_lacks(launch, notes);
    let calibrated = kept.calibrated?;
    // A program that crashed at once may never have been looked at.
    if kept.clean_run.is_healthy {
        kept.environment.judge_clock(launch, notes)?;
    }
    Ok((calibrated, kept.environment))
}

/// How the program does better in both runs outside, in a way that both runs inside agree on.
fn difference([first, second]: [&CleanRun; 2], outside: [&CleanRun; 2]) -> Option<String> {
    let differs = |name: &&String| {
        let result = first.results.get(*name);
        result == second.results.get(*name)
            && outside.iter().all(|run| result != run.results.get(*name))
    };
    let is_healthy_outside = outside.iter().all(|run| run.is_healthy);
    let mut names_outside = outside[0].results.keys();
    match (first.is_healthy, second.is_healthy) {
        // It may get further outside, only to meet a real bug there.
        (false, false) => {
            let gets_further = is_healthy_outside || names_outside.any(|it| differs(&it));
            gets_further.then(|| FAILS.to_owned())
        }
        (true, true) if is_healthy_outside => {
            let mut names = first.results.keys().chain(names_outside);
            names.find(differs).map(|name| format!("{name} differs"))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_result_keeps_the_items_of_each_list_but_not_their_order() {
        let result = |env: Value| CleanRun::result_of(&json!({"containers": [{"env": env}]}));
        let usual = result(json!([{"a": 1}, {"b": 2}]));
        assert_eq!(usual, result(json!([{"b": 2}, {"a": 1}])));
        assert_ne!(usual, result(json!([{"a": 2}, {"b": 1}])));
        assert_ne!(usual, result(json!([{"a": 1}])));
    }
}
