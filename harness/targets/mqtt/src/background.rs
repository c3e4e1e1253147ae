//! Running the slow stages on copies of the agent, so that they do not hold the search up.

use crate::cases::{SlowStage, slow_stages};
use crate::{Agent, Recorder, Step};
use crashloop_core::{
    Agenda, Case, Choices, History, NoCrash, Origin, Outcome, Planned, Search, StageTally,
    Strategy, Subject, Trouble,
};
use crashloop_program::Environment;
use std::time::Duration;

/// An agent may open a port or a file a moment after it has connected.
const TRIAL_TIME: Duration = Duration::from_millis(700);

/// One slow stage, and the copy that runs it.
pub(crate) struct Background {
    agent: Agent,
    stage: SlowStage,
}

impl Background {
    /// One for each slow stage of `first`, which is calibrated. `None` if those stages have to take
    /// their turns in the search.
    pub fn prepare(
        first: &Agent,
        environment: &Environment,
        search: &Search,
    ) -> Result<Option<Vec<Self>>, Trouble> {
        // Under a budget in cases, each case has its number.
        let is_timed = search.time_max.is_some() && search.cases_max.is_none();
        if !is_timed || first.profile.as_ref().is_none_or(|profile| profile.is_brief) {
            return Ok(None);
        }
        let setup = &first.testbed.setup;
        if setup.runs_alone || !environment.allows_copies(&setup.launch) {
            return Ok(None);
        }
        let copy = || {
            let (notes, cutoff) = (search.notes.clone(), search.cutoff());
            let (setup, recorder) = (setup.clone(), Recorder::start(&[]));
            let mut agent = Agent::new(setup, &environment.another()?, &recorder, notes, cutoff)?;
            agent.is_copy = true;
            agent.profile.clone_from(&first.profile);
            agent.testbed.silence_time_max = search.cutoff().time_left();
            Ok::<_, Trouble>(agent)
        };
        let mut pair = [copy()?, copy()?];
        if !run_side_by_side(&mut pair) {
            search
                .notes
                .note("two copies of the agent did not run side by side, so slow cases take turns");
            return Ok(None);
        }
        let with_copy = |stage| {
            let mut agent = copy()?;
            agent.testbed.observed.has_connected = true;
            Ok(Self { agent, stage })
        };
        slow_stages(&pair[0], search).into_iter().map(with_copy).collect::<Result<_, _>>().map(Some)
    }

    pub fn run(mut self, search: &Search, origin: &Origin) -> Result<Outcome, Trouble> {
        let mut agenda = Agenda::default();
        agenda.add(self.stage.name, Vec::<Vec<Step>>::new(), self.stage.cases, 1);
        search.explore(origin, &mut self.agent, &mut Listed(agenda))
    }
}

/// Copies may share a port, a lock or a database, and a failure from that would be our doing.
fn run_side_by_side([first, second]: &mut [Agent; 2]) -> bool {
    let stays_up = |agent: &mut Agent| {
        let time = agent.profile.as_ref().map_or(Duration::ZERO, |it| it.startup) + TRIAL_TIME;
        let case = Case::new(vec![Step::Listen { ms: time.as_millis() as u32 }]);
        let mut history = History::new(vec![Box::new(NoCrash::default())]);
        agent.run(&case, &mut history).is_ok() && !history.is_violated()
    };
    let both_stay_up = std::thread::scope(|scope| {
        let other = scope.spawn(|| stays_up(second));
        stays_up(first) && other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    let [first, second] = [first, second].map(|it| it.testbed.supervisor.program_mut());
    let do_well = both_stay_up
        && first.is_running()
        && second.is_running()
        && first.files_being_written().is_disjoint(&second.files_being_written());
    first.stop();
    second.stop();
    do_well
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
