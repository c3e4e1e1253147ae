//! The inputs that one case tries, and why each is tried.

use crate::inputs::Inputs;
use crate::reached::Reached;

/// The most inputs in a shared case, and the most times that the program comes to rest in it.
pub(crate) const INPUTS_MAX: usize = 64;
const GROUPS_MAX: usize = 12;
/// So many new inputs are applied at once. If that reaches something new, each is tried by itself.
pub(crate) const GROUP_INPUTS_MAX: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It comes from the target's own lists.
    Listed,
    /// It has the program's strings, or is a variation of an entry.
    Guided,
    /// An earlier run saved it.
    Stored,
    /// It may take the place of this entry.
    Reduction { entry: usize, version: u32 },
}

#[derive(Clone)]
pub(crate) struct Candidate<S> {
    pub input: Vec<S>,
    pub role: Role,
}

/// What follows a group is known only of the group as a whole.
pub(crate) type Group<S> = Vec<Candidate<S>>;

pub(crate) fn is_shareable<I: Inputs>(inputs: &I, input: &[I::Step]) -> bool {
    matches!(input, [step] if inputs.can_share(step))
}

/// One input that is a whole case, or groups of inputs that share one.
pub(crate) enum Round<S> {
    Alone(Candidate<S>),
    Shared(SharedRound<S>),
}

pub(crate) struct SharedRound<S> {
    pub groups: Vec<Group<S>>,
    /// The group that new inputs are added to.
    open: Option<usize>,
    inputs_max: usize,
}

impl<S: Clone> Round<S> {
    pub fn steps(&self, inputs: &impl Inputs<Step = S>) -> Vec<S> {
        match self {
            Self::Alone(candidate) => candidate.input.clone(),
            Self::Shared(round) => {
                let groups = round.groups.iter();
                let steps = groups.map(|group| group.iter().map(|it| &it.input[0]).collect());
                inputs.shared_case(&Vec::from_iter(steps))
            }
        }
    }

    pub fn is_stored(&self) -> bool {
        match self {
            Self::Alone(candidate) => candidate.role == Role::Stored,
            Self::Shared(round) => round.groups.iter().flatten().all(|it| it.role == Role::Stored),
        }
    }

    pub fn input_count(&self) -> usize {
        match self {
            Self::Alone(_) => 1,
            Self::Shared(round) => round.input_count(),
        }
    }
}

impl<S> SharedRound<S> {
    pub fn new(inputs_max: usize) -> Self {
        Self { groups: Vec::new(), open: None, inputs_max }
    }

    pub fn input_count(&self) -> usize {
        self.groups.iter().map(Vec::len).sum()
    }

    pub fn is_full(&self) -> bool {
        self.input_count() >= self.inputs_max || self.groups.len() >= GROUPS_MAX
    }

    /// A new input joins others. A reduction is judged by itself.
    pub fn add(&mut self, candidate: Candidate<S>) {
        if candidate.role != Role::Guided {
            return self.groups.push(vec![candidate]);
        }
        match self.open.filter(|open| self.groups[*open].len() < GROUP_INPUTS_MAX) {
            Some(open) => self.groups[open].push(candidate),
            None => {
                self.open = Some(self.groups.len());
                self.groups.push(vec![candidate]);
            }
        }
    }

    /// Splits what a case of `step_count` steps reached: what came before the first group, and then
    /// each group with its own part. A group that the case never got to has reached nothing.
    pub fn credit(
        self,
        step_count: usize,
        reached: &[Reached],
    ) -> (Reached, Vec<(Group<S>, Reached)>) {
        let mut start = step_count - self.input_count();
        let before = Reached::joined(reached.iter().filter(|it| it.step < Some(start)));
        let mut credited = Vec::new();
        for group in self.groups {
            let steps = start..start + group.len();
            start = steps.end;
            let is_own = |it: &&Reached| it.step.is_some_and(|step| steps.contains(&step));
            credited.push((group, Reached::joined(reached.iter().filter(is_own))));
        }
        (before, credited)
    }
}
