//! The single variations, as the stages of an agenda.

use super::lifecycle::Lifecycle;
use super::lives::{likely_edits, neighbours, there_and_back, workload_faults};
use crate::calibrate::Profile;
use crate::object::{identity_of, namespace_of};
use crate::step::{Change, Step};
use crashloop_core::{Agenda, first_of_each, in_turn};
use crashloop_manifest::{Edit, Mutant, Mutator, sweep_in_rounds};
use crashloop_program::MockFault;

const LIFECYCLES: &str = "lifecycles of the samples";
const UNDONE_IN_FIRST_ROUND: usize = 6;

type Cases<'a> = Box<dyn Iterator<Item = Vec<Step>> + 'a>;

/// Only the creation and deletion of each sample.
pub(super) fn plain_agenda<'a>(profiles: &[Profile<'a>]) -> Agenda<'a, Step> {
    let mut agenda = Agenda::default();
    agenda.add(LIFECYCLES, plain_cases(profiles), Vec::<Vec<Step>>::new(), 1);
    agenda
}

pub(super) fn full_agenda<'a>(profiles: &[Profile<'a>], faults: &[MockFault]) -> Agenda<'a, Step> {
    let mut lifecycles = Stage { first_round: plain_cases(profiles), ..Stage::default() };
    let [mut children, mut created, mut edited, mut related, mut upstreams]: [Stage; 5] =
        Default::default();
    let [mut undone, mut workloads, mut pairs, mut statuses]: [Stage; 4] = Default::default();
    for (index, profile) in profiles.iter().enumerate() {
        let life = profile.lifecycle;
        // One sample of each controller and kind is enough for the first round.
        let leads = profiles[..index].iter().all(|earlier| {
            !std::ptr::eq(earlier.lifecycle.declaration, life.declaration)
                || earlier.lifecycle.parent.sample()["kind"] != life.parent.sample()["kind"]
        });

        let hurried = life.case([Step::Hurry, life.create()]);
        let in_foreground = vec![life.create(), Step::Delete { foreground: true }];
        let mut endings = vec![hurried, in_foreground];
        if life.declaration.finalize.is_some() && !namespace_of(life.parent.sample()).is_empty() {
            endings.push(vec![life.create(), Step::DeleteNamespace]);
        }
        lifecycles.add(leads, endings, []);

        let likely = likely_edits(profile);
        let mut first = Vec::from_iter(likely.iter().map(|it| there_and_back(profile, it.clone())));
        let rest = first.split_off(first.len().min(UNDONE_IN_FIRST_ROUND));
        undone.add(leads, first, rest);
        let [first, rest] = workload_faults(profile, &likely);
        workloads.add(leads, first, rest);
        pairs.add(leads, neighbours(profile, &likely), []);
        let lacking =
            profile.status_changes.iter().map(|it| life.case([life.create(), it.clone()]));
        let mut first = Vec::from_iter(lacking);
        let rest = first.split_off(first.len().min(1));
        statuses.add(leads, first, rest);

        let (first, rest) = child_cases(profile);
        children.add(leads, first, rest);

        created.add_mutations(leads, life.parent, move |mutant| {
            life.declaration.selects(&mutant.value()).then(|| life.case([life.apply(mutant)]))
        });
        // This adds each field that the sample has, and removes each that it lacks.
        let (first, rest) = sweep_in_rounds(life.parent);
        let mutants = first.into_iter().chain(rest).filter(is_of_spec);
        undone.add(
            false,
            Vec::new(),
            mutants.map(move |it| vec![life.apply(it), life.create(), Step::Compare]),
        );
        let edits = life.parent.clone().keeping("metadata.name").keeping("status");
        edited.add_mutations(leads, &edits, move |mutant| {
            let compare = is_of_spec(&mutant).then_some(Step::Compare);
            let mut steps = vec![life.create(), life.apply(mutant)];
            steps.extend(compare);
            Some(life.case(steps))
        });

        for (nth, object) in profile.related.iter().enumerate() {
            let kind = &object.sample()["kind"];
            let leads =
                leads && profile.related[..nth].iter().all(|it| it.sample()["kind"] != *kind);
            let absent = Step::Unrelate(identity_of(object.sample()));
            related.add(leads, before_and_after(life, absent).into(), []);
            related.add_mutations(leads, object, move |mutant| {
                Some(life.case([Step::Related(mutant), life.create()]))
            });
        }

        let (first, rest) = first_of_each(faults.iter().cloned(), MockFault::kind);
        let with_fault = move |fault| before_and_after(life, Step::Upstream(fault));
        let (before, after): (Vec<_>, Vec<_>) =
            first.into_iter().map(|it| with_fault(it).into()).unzip();
        upstreams.add(
            leads,
            before,
            after.into_iter().chain(rest.into_iter().flat_map(with_fault)),
        );
    }

    let mut agenda = Agenda::default();
    lifecycles.put_on(&mut agenda, LIFECYCLES, 1);
    created.put_on(&mut agenda, "mutations of a new parent", 2);
    children.put_on(&mut agenda, "changes to children", 1);
    edited.put_on(&mut agenda, "edits of a running parent", 1);
    related.put_on(&mut agenda, "changes to related objects", 1);
    upstreams.put_on(&mut agenda, "upstream faults", 4);
    workloads.put_on(&mut agenda, "workload faults", 1);
    undone.put_on(&mut agenda, "edits that are undone", 1);
    pairs.put_on(&mut agenda, "second parents", 1);
    statuses.put_on(&mut agenda, "statuses that lack fields", 1);
    agenda
}

fn is_of_spec(mutant: &Mutant) -> bool {
    mutant.edits.iter().all(|edit| edit.path().starts_with(&"spec".into()))
}

fn plain_cases(profiles: &[Profile]) -> Vec<Vec<Step>> {
    profiles.iter().map(|profile| profile.lifecycle.case([profile.lifecycle.create()])).collect()
}

/// `step` before the parent is created, and once it has settled.
fn before_and_after(life: Lifecycle, step: Step) -> [Vec<Step>; 2] {
    [life.case([step.clone(), life.create()]), life.case([life.create(), step])]
}

/// The first round, with each sort of change to each kind of child, and then the rest.
fn child_cases(profile: &Profile) -> (Vec<Vec<Step>>, Vec<Vec<Step>>) {
    let life = profile.lifecycle;
    let sort = |step: &&Step| match step {
        Step::Child { kind, change: Change::Edited(edits), .. } => {
            format!("{kind} is edited: {}", matches!(edits[..], [Edit::Remove { .. }]))
        }
        Step::Child { kind, change, .. } => format!("{kind} {change}"),
        other => other.to_string(),
    };
    let (first, rest) = first_of_each(&profile.child_changes, sort);
    let settled = |step: &Step| life.case([life.create(), step.clone()]);
    let mut later: Vec<_> = rest.into_iter().map(settled).collect();
    // The parent is deleted before the change has settled, so that the finalize hook sees it.
    if life.declaration.finalize.is_some() {
        let hurried = |step: &Step| life.case([life.create(), Step::Hurry, step.clone()]);
        later.extend(profile.child_changes.iter().map(hurried));
    }
    (first.into_iter().map(settled).collect(), later)
}

/// The cases of one stage, from all of the samples.
#[derive(Default)]
struct Stage<'a> {
    first_round: Vec<Vec<Step>>,
    /// These lists take turns.
    rest: Vec<Cases<'a>>,
}

impl<'a> Stage<'a> {
    /// `first` goes into the first round only if its sample `leads`.
    fn add(
        &mut self,
        leads: bool,
        mut first: Vec<Vec<Step>>,
        rest: impl IntoIterator<Item = Vec<Step>, IntoIter: 'a>,
    ) {
        if leads {
            self.first_round.append(&mut first);
        }
        self.rest.push(Box::new(first.into_iter().chain(rest)));
    }

    fn add_mutations(
        &mut self,
        leads: bool,
        mutator: &Mutator,
        case: impl Fn(Mutant) -> Option<Vec<Step>> + 'a,
    ) {
        let (first, rest) = sweep_in_rounds(mutator);
        self.add(leads, first.into_iter().filter_map(&case).collect(), rest.filter_map(case));
    }

    fn put_on(self, agenda: &mut Agenda<'a, Step>, name: &'static str, share: usize) {
        agenda.add(name, self.first_round, in_turn(self.rest), share);
    }
}
