//! Telling which large numbers are safe to send.
//!
//! A correct hook that is asked for two billion replicas would take all of the machine's memory. So
//! the case is first run with two small numbers, to see whether the response grows with them.

use crate::object::{number, title_of};
use crate::step::Step;
use crashloop_manifest::Edit;
use crashloop_manifest::json::each_scalar;

/// A larger number is sent only where the response does not grow with it.
const COUNT_MAX: f64 = 100.0;
/// These have equally many digits, so a response that only repeats them keeps its size.
const COUNTS_TRIED: [usize; 2] = [10, 30];

/// Two small versions of a case that sets a large number.
pub(super) struct SizeProbe {
    pub cases: [Vec<Step>; 2],
    /// The steps, whatever their large numbers are. Cases of one shape get the same result.
    pub shape: Vec<String>,
}

impl SizeProbe {
    pub fn of(steps: &[Step]) -> Option<Self> {
        let cases = [with_count(steps, COUNTS_TRIED[0])?, with_count(steps, COUNTS_TRIED[1])?];
        // Another step, or another value, may keep the hook from the branch that uses the number.
        let shape = cases[0].iter().map(|step| match step.mutant() {
            Some(it) => format!("{} {:?}", title_of(&it.sample), it.edits),
            None => step.to_string(),
        });
        Some(Self { shape: shape.collect(), cases })
    }

    /// Takes the size of the largest response in each of its cases.
    pub fn shows_growth([fewer, more]: [usize; 2]) -> bool {
        more >= fewer + (COUNTS_TRIED[1] - COUNTS_TRIED[0])
    }
}

/// `steps` with `count` for each large number that they set. `None` if they set none.
fn with_count(steps: &[Step], count: usize) -> Option<Vec<Step>> {
    let mut steps = steps.to_vec();
    let mut is_changed = false;
    let edits = steps.iter_mut().flat_map(|step| match step {
        Step::Apply { parent: mutant, .. } | Step::Related(mutant) => &mut mutant.edits[..],
        _ => &mut [],
    });
    for edit in edits {
        let Edit::Set { value, .. } = edit else { continue };
        each_scalar(value, &mut |scalar| {
            if number(scalar).is_some_and(|it| it > COUNT_MAX) {
                *scalar = if scalar.is_string() { count.to_string().into() } else { count.into() };
                is_changed = true;
            }
        });
    }
    is_changed.then_some(steps)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crashloop_manifest::Mutant;
    use serde_json::json;

    #[test]
    fn a_number_that_is_safe_in_one_mode_is_probed_again_in_another() {
        let shape = |mode: &str, size: u32| {
            let set = |path: &str, value| Edit::Set { path: path.into(), value };
            let edits = vec![set("mode", mode.into()), set("size", size.into())];
            let steps = [Step::Related(Mutant { sample: json!({}).into(), edits })];
            SizeProbe::of(&steps).unwrap().shape
        };
        assert_eq!(shape("single", 1000), shape("single", 2_000_000_000));
        assert_ne!(shape("single", 1000), shape("sharded", 1000));
    }
}
