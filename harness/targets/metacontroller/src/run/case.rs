//! One case: take a step, sync until nothing changes, judge the result, and take the next.

use super::context::{Context, Halt};
use super::judge::Judge;
use super::settle::settle;
use super::steps::Steps;
use super::sync::Syncer;
use crate::fact::Fact;
use crate::step::Step;

pub(super) fn run_steps(context: &mut Context, steps: &[Step]) -> Result<(), Halt> {
    let mut taker = Steps::default();
    let mut syncer = Syncer::default();
    let mut judge = Judge::default();
    let mut is_hurried = false;
    for (index, step) in steps.iter().enumerate() {
        context.recorder.is_repeating = false;
        context.recorder.fact("case", Fact::Stepped);
        judge.before(context, &mut syncer, step, &taker)?;
        if matches!(step, Step::Hurry) {
            is_hurried = true;
        } else if taker.take(context, step) {
            if is_hurried && index + 1 < steps.len() {
                syncer.sync(context)?;
                judge.after_hurry();
            } else {
                settle(context, &mut syncer)?;
                judge.after(context, &mut syncer, step, &taker)?;
            }
            is_hurried = false;
        }
    }
    judge.finish(context, &mut syncer)
}
