//! Shrinking begins with the part of a case that the subject suspects.

use crate::toy::{Add, budget, origin, overflowing};
use crashloop_core::{Case, Check, FailedRun, History, NoCrash, Subject, Trouble};

struct Suspecting {
    suspect: Add,
    runs_of_several_steps: u32,
}

impl Subject for Suspecting {
    type Step = Add;
    type Fact = String;

    fn checks(&self) -> Vec<Box<dyn Check<String>>> {
        vec![Box::<NoCrash>::default()]
    }

    fn run(&mut self, case: &Case<Add>, history: &mut History<String>) -> Result<(), Trouble> {
        self.runs_of_several_steps += u32::from(case.steps.len() > 1);
        overflowing("overflow").run(case, history)
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn likely_part(&self, _: &FailedRun<Add>) -> Option<Case<Add>> {
        Some(Case::new(vec![self.suspect]))
    }
}

/// The finding's steps, and how many runs had more than one step.
fn shrunk(suspect: Add) -> (Vec<String>, u32) {
    let mut subject = Suspecting { suspect, runs_of_several_steps: 0 };
    let case = |_, _: &mut _| Some(Case::new([1, 2, 95, 3].map(Add).to_vec()));
    let mut outcome = budget(1, 1).run(&origin(), &mut subject, case).unwrap();
    (outcome.findings.remove(0).steps, subject.runs_of_several_steps)
}

#[test]
fn the_whole_case_is_not_run_again_if_the_suspected_part_fails() {
    assert_eq!(shrunk(Add(95)), (vec!["add 90".to_owned()], 1));
}

#[test]
fn the_whole_case_is_shrunk_if_the_suspected_part_passes() {
    assert_eq!(shrunk(Add(2)).0, ["add 90"]);
}
