//! Running the slow stages on copies of the agent, so that they do not hold the search up.

use crate::cases::{SlowStage, slow_stages};
use crate::{Agent, Recorder, Step};
use crashloop_core::{
    Agenda, Case, Choices, History, NoCrash, Origin, Outcome, Planned, Search, StageTally,
    Strategy, Subject, Trouble,
};
use crashloop_program::Environment;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// One slow stage, and the copy that runs it.
pub(crate) struct Background {
    agent: Agent,
    stage: SlowStage,
}

impl Background {
    /// One for each slow stage of `first`, which is calibrated. `None` if those stages have to take
    /// their turns in the search. The copies end their work when `cancel` is set.
    pub fn prepare(
        first: &mut Agent,
        environment: &Environment,
        search: &Search,
        cancel: &Arc<AtomicBool>,
    ) -> Result<Option<Vec<Self>>, Trouble> {
        // Under a budget in cases, each case has its number.
        let is_timed = search.time_max.is_some() && search.cases_max.is_none();
        if !is_timed || first.profile.as_ref().is_none_or(|profile| profile.is_brief) {
            return Ok(None);
        }
        let copy = |first: &Agent| {
            let (notes, cutoff) = (search.notes.clone(), search.cutoff().or_on(cancel));
            let (setup, recorder) = (first.setup.clone(), Recorder::start(&[]));
            let mut agent = Agent::new(setup, &environment.another()?, &recorder, notes, cutoff)?;
            agent.profile.clone_from(&first.profile);
            agent.testbed.silence_time_max = search.cutoff().time_left();
            Ok::<_, Trouble>(agent)
        };
        if !environment.allows_copies(&first.setup.launch) {
            return Ok(None);
        }
        let mut trial = copy(first)?;
        if !run_side_by_side(first, &mut trial) {
            search
                .notes
                .note("two copies of the agent did not run side by side, so slow cases take turns");
            return Ok(None);
        }
        let with_copy = |stage| {
            let mut agent = copy(first)?;
            agent.testbed.observed.has_connected = true;
            Ok(Self { agent, stage })
        };
        slow_stages(&trial, search).into_iter().map(with_copy).collect::<Result<_, _>>().map(Some)
    }

    pub fn run(mut self, search: &Search, origin: &Origin) -> Result<Outcome, Trouble> {
        let mut agenda = Agenda::default();
        agenda.add(self.stage.name, Vec::<Vec<Step>>::new(), self.stage.cases, 1);
        search.explore(origin, &mut self.agent, &mut Listed(agenda))
    }
}

/// Copies may share a lock file or a database, and the failure of the second would be our doing.
fn run_side_by_side(first: &mut Agent, second: &mut Agent) -> bool {
    let comes_up = |agent: &mut Agent| {
        let mut history = History::new(vec![Box::new(NoCrash::default())]);
        agent.run(&Case::new(Vec::new()), &mut history).is_ok() && agent.testbed.process.is_running
    };
    let both_run =
        comes_up(first) && comes_up(second) && first.testbed.supervisor.program_mut().is_running();
    first.testbed.stop();
    second.testbed.stop();
    both_run
}

struct Listed(Agenda<'static, Step>);

impl Strategy<Agent> for Listed {
    fn next(&mut self, agent: &Agent, index: u64, _: &mut Choices) -> Option<Planned<Step>> {
        let supervisor = &agent.testbed.supervisor;
        if supervisor.down_reason().is_some() || supervisor.program().is_cut_off() {
            return None;
        }
        self.0.case(index)
    }

    fn stages(&mut self, time_max: Duration) -> Vec<StageTally> {
        self.0.sizes(time_max)
    }
}
