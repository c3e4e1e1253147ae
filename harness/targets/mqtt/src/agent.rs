//! An outside program that speaks MQTT, as a subject.
//!
//! One process serves case after case, and is replaced when it fails one. The first case also
//! calibrates: it learns what the agent does when nothing is wrong, and no more is expected of it.

use crate::calibrate::calibrate;
use crate::fact::in_full;
use crate::good_message::GoodMessage;
use crate::profile::Profile;
use crate::run::{CaseRun, Flow, Halt, Testbed};
use crate::step::inputs;
use crate::{Fact, Input, Recorder, Setup, Step, checks};
use crashloop_core::{
    Case, Check, Cutoff, Exhibit, History, Judgement, Notes, Purpose, Subject, Trouble,
};
use crashloop_guidance::{Reached, Reaching};
use crashloop_manifest::mask_secrets;
use crashloop_program::{CleanRun, Environment};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::time::Instant;

/// A failure that its own case does not bring back is tried with so many steps from before it.
const EARLIER_STEPS_MAX: usize = 20;

/// An agent with a broker of its own. Dropping it stops the process.
pub struct Agent {
    /// Whether it runs slow cases beside the search, which can pass without the last of them.
    pub(crate) is_copy: bool,
    pub(crate) testbed: Testbed,
    pub(crate) profile: Option<Profile>,
    /// The last steps of the cases that the present process has passed.
    earlier_steps: Vec<Step>,
    /// For each signature, those steps and the case in which it first showed.
    leading_cases: BTreeMap<String, Case<Step>>,
    reached: Option<Reached>,
}

impl Agent {
    /// Starts the broker and the mocks. The agent itself is started by the first case. It counts
    /// into `recorder`, under the names in [`counts`](crate::counts).
    pub fn new(
        setup: Setup,
        environment: &Environment,
        recorder: &Recorder,
        notes: Notes,
        cutoff: Cutoff,
    ) -> Result<Self, Trouble> {
        Ok(Self {
            testbed: Testbed::new(setup, environment, recorder, notes, cutoff)?,
            is_copy: false,
            profile: None,
            earlier_steps: Vec::new(),
            leading_cases: BTreeMap::new(),
            reached: None,
        })
    }

    /// After the first case: what tells whether the agent does the same in a sandbox and outside.
    pub(crate) fn clean_run(&self) -> CleanRun {
        let notes = self.profile.iter().flat_map(Profile::notes);
        CleanRun {
            is_healthy: self.profile.is_some(),
            has_hung: self.testbed.supervisor.down_reason().is_some(),
            needs_sandbox: false,
            results: notes.map(|note| (format!("whether {note}"), String::new())).collect(),
        }
        .with_crashes(self.testbed.supervisor.crashes_so_far())
    }

    fn run_steps(&mut self, steps: &[Step], history: &mut History<Fact>, began: Instant) -> Flow {
        let profile: &Profile = match &mut self.profile {
            Some(profile) => profile,
            unknown => {
                let empty = Profile::default();
                let mut run = CaseRun::new(&mut self.testbed, history, &empty, began)
                    .stopping_at_any_violation(steps.is_empty());
                unknown.insert(calibrate(&mut run)?)
            }
        };
        let mut run = CaseRun::new(&mut self.testbed, history, profile, began);
        let flow = run.run_steps(steps);
        run.heal();
        // An agent that a message tells to exit would have to be started again for each variation.
        let has_failed = flow.is_err() || !(run.testbed.process.is_running || profile.is_brief);
        self.reached = run.testbed.watch.end(&mut run.testbed.supervisor, has_failed);
        if run.has_bug() {
            run.testbed.stop();
        }
        flow
    }

    /// Keeps what [`Subject::case_leading_to`] needs.
    fn remember(&mut self, steps: &[Step], history: &History<Fact>) {
        if !self.earlier_steps.is_empty() && *history.purpose() == Purpose::Search {
            for (_, judgement) in history.judgements() {
                let Judgement::Violated(violations) = judgement else { continue };
                for violation in violations {
                    let leading = || Case::new([&self.earlier_steps, steps].concat());
                    self.leading_cases.entry(violation.signature).or_insert_with(leading);
                }
            }
        }
        if !self.testbed.process.is_running {
            return self.earlier_steps.clear();
        }
        self.earlier_steps.extend_from_slice(steps);
        let excess = self.earlier_steps.len().saturating_sub(EARLIER_STEPS_MAX);
        self.earlier_steps.drain(..excess);
    }
}

impl Reaching for Agent {
    fn reached(&self) -> &[Reached] {
        self.reached.as_slice()
    }

    fn can_go_on(&self) -> bool {
        self.testbed.supervisor.down_reason().is_none()
    }
}

impl Subject for Agent {
    type Step = Step;
    type Fact = Fact;

    fn checks(&self) -> Vec<Box<dyn Check<Fact>>> {
        checks::all()
    }

    fn run(&mut self, case: &Case<Step>, history: &mut History<Fact>) -> Result<(), Trouble> {
        let began = self.testbed.clock.now();
        self.reached = None;
        self.testbed.supervisor.begin_case();
        self.testbed.broker.forget_drops();
        let mut flow = self.run_steps(&case.steps, history, began);
        if matches!(flow, Err(Halt::NeedsFreshProcess)) {
            flow = self.run_steps(&case.steps, history, began);
        }
        history.attach_log(|| self.testbed.supervisor.log());
        if flow.is_err() {
            self.testbed.stop();
        }
        self.remember(&case.steps, history);
        if let Some(reason) = self.testbed.supervisor.down_reason() {
            history.doubt(reason);
        }
        match flow {
            Err(Halt::Trouble(trouble)) => return Err(trouble),
            Err(Halt::CutOff) if self.is_copy && *history.purpose() == Purpose::Search => {
                self.testbed.notes.note("the run ended during a slow case");
            }
            Err(Halt::CutOff) => history.doubt("the run ended while it was waiting for the agent"),
            _ => {}
        }
        Ok(())
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn exhibits(&self, case: &Case<Step>) -> Vec<Exhibit> {
        let good = self.profile.iter().flat_map(|profile| &profile.messages);
        let good: Vec<Input> = good.map(GoodMessage::input).collect();
        let exhibit = |input: &Input| {
            let sample = good.iter().find(|it| it.name == input.name && it.topic == input.topic);
            Exhibit {
                title: input.to_string(),
                text: in_full(&input.message()),
                sample: sample.filter(|it| *it != input).map(|it| in_full(&it.message())),
            }
        };
        inputs(&case.steps).map(exhibit).collect()
    }

    fn context(&self, _case: &Case<Step>) -> Option<Value> {
        let setup = &self.testbed.setup;
        let mut context = json!({ "samples": setup.samples });
        if !setup.objects.is_empty() {
            context["objects"] = setup.objects.clone().into();
            mask_secrets(&mut context["objects"]);
        }
        Some(context)
    }

    fn case_leading_to(&mut self, signature: &str) -> Option<Case<Step>> {
        self.leading_cases.get(signature).cloned()
    }
}
