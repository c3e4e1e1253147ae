//! The conversions that are made of one sample.

use crate::manifests::{Manifests, Sample};
use crate::step::{Conversion, RequestOption, Step};
use crashloop_core::Choices;
use crashloop_manifest::{Edit, Mutant, Mutator, Path, Stage};

/// How many single changes go into the object that has every field set, and are tried for it.
const FULL_EDITS_MAX: usize = 100;
const FULL_TRIES_MAX: usize = 300;
const BATCH_MAX: usize = 4;

fn step(objects: Vec<Mutant>, to: &str, edits: Vec<Edit>, options: Vec<RequestOption>) -> Step {
    let objects = objects.into_iter().map(Into::into).collect();
    Step::Convert(Conversion { objects, to: to.to_owned(), edits, options })
}

fn unchanged(mutator: &Mutator) -> Mutant {
    Mutant::unchanged(mutator.sample().clone())
}

/// The other versions of its kind.
fn targets(manifests: &Manifests, sample: &Sample) -> Vec<String> {
    let versions = manifests.converter_of(&sample.kind).into_iter().flat_map(|it| &it.versions);
    versions.filter(|it| it.version != sample.kind.version).map(|it| it.api_version()).collect()
}

/// The sample of `sample`'s kind in the version `to`.
fn counterpart<'a>(manifests: &'a Manifests, sample: &Sample, to: &str) -> Option<&'a Mutator> {
    let same = manifests.samples.iter().filter(|it| it.kind.is(to, &sample.kind.kind));
    same.filter_map(|it| it.valid.as_ref()).next()
}

pub(super) fn plain(manifests: &Manifests, sample: &Sample) -> Vec<Step> {
    let to_each = |mutator: &Mutator| {
        let step = |to: &String| step(vec![unchanged(mutator)], to, Vec::new(), Vec::new());
        targets(manifests, sample).iter().map(step).collect()
    };
    sample.valid.as_ref().map(to_each).unwrap_or_default()
}

/// Each request option, an object with no spec, a batch of every other version, and an object with
/// every field off its default.
pub(super) fn unusual(manifests: &Manifests, samples: &[&Sample]) -> Vec<Step> {
    let mut steps = Vec::new();
    for sample in samples {
        let (plain, full) = (unchanged(sample.mutator()), full(sample));
        for to in targets(manifests, sample) {
            let others = batch_mates(samples, sample, &to).map(|it| unchanged(it.mutator()));
            let batch = [full.clone(), plain.clone()].into_iter().chain(others).take(BATCH_MAX + 1);
            let options = [RequestOption::Http1, RequestOption::OtherVersion];
            steps.extend(options.map(|it| step(vec![plain.clone()], &to, Vec::new(), vec![it])));
            steps.extend(pruned(sample, &to).take(1));
            steps.push(step(vec![full.clone()], &to, Vec::new(), Vec::new()));
            steps.push(step(batch.clone().skip(1).collect(), &to, Vec::new(), Vec::new()));
            steps.push(step(batch.collect(), &to, Vec::new(), Vec::new()));
        }
    }
    steps
}

/// The sample without each of its fields in turn, required or not, from the outermost in.
fn pruned(sample: &Sample, to: &str) -> impl Iterator<Item = Step> + use<> {
    let mut places = vec![(Path::default(), sample.mutator().sample())];
    let mut next = 0;
    while let Some((path, value)) = places.get(next).cloned() {
        let is_kept = |key: &str| next == 0 && ["apiVersion", "kind", "metadata"].contains(&key);
        let fields = value.as_object().into_iter().flatten().filter(|(key, _)| !is_kept(key));
        places.extend(fields.map(|(key, value)| (path.key(key), value)));
        next += 1;
    }
    let paths: Vec<Path> = places.into_iter().skip(1).map(|(path, _)| path).collect();
    let (plain, to) = (unchanged(sample.mutator()), to.to_owned());
    paths.into_iter().map(move |path| {
        step(vec![plain.clone()], &to, Vec::new(), vec![RequestOption::Pruned(path)])
    })
}

fn batch_mates<'a>(
    samples: &'a [&'a Sample],
    sample: &'a Sample,
    to: &'a str,
) -> impl Iterator<Item = &'a Sample> + Clone {
    let is_mate = move |it: &&Sample| {
        (&it.kind.group, &it.kind.kind) == (&sample.kind.group, &sample.kind.kind)
            && it.kind.api_version() != to
    };
    samples.iter().copied().filter(is_mate)
}

fn is_about_metadata(mutant: &Mutant) -> bool {
    let metadata = Path::from("metadata");
    mutant.edits.iter().any(|edit| edit.path().starts_with(&metadata))
}

fn full(sample: &Sample) -> Mutant {
    let mut full = unchanged(sample.mutator());
    let mut object = full.value();
    let changes = sample.mutator().sweep().map(|(mutant, _)| mutant);
    for mutant in changes.filter(|it| !is_about_metadata(it)).take(FULL_TRIES_MAX) {
        let is_new = |edit: &Edit| match edit {
            Edit::Set { path, value } => {
                !value.is_null() && path.get(&object).is_none_or(|old| *old == false)
            }
            Edit::Remove { .. } => false,
        };
        if full.edits.len() < FULL_EDITS_MAX && mutant.edits.iter().all(is_new) {
            let mut fuller = object.clone();
            mutant.edits.iter().for_each(|edit| edit.apply(&mut fuller));
            if sample.kind.admit(fuller.clone(), Stage::Stored).is_ok() {
                object = fuller;
                full.edits.extend(mutant.edits);
            }
        }
    }
    full
}

/// Each pruned field, each single change before the trip, and each between its legs.
pub(super) fn sweeps<'a>(
    manifests: &'a Manifests,
    sample: &'a Sample,
) -> Vec<Box<dyn Iterator<Item = Step> + 'a>> {
    let mut sweeps: Vec<Box<dyn Iterator<Item = Step>>> = Vec::new();
    for to in targets(manifests, sample) {
        let changes = counterpart(manifests, sample, &to).into_iter().flat_map(Mutator::sweep);
        let changes = changes.map(|(mutant, _)| mutant).filter(|it| !is_about_metadata(it));
        sweeps.push(Box::new(pruned(sample, &to).skip(1)));
        let (plain, there) = (unchanged(sample.mutator()), to.clone());
        let before = move |(mutant, _)| step(vec![mutant], &to, Vec::new(), Vec::new());
        let between = move |it: Mutant| step(vec![plain.clone()], &there, it.edits, Vec::new());
        sweeps.push(Box::new(sample.mutator().sweep().map(before)));
        sweeps.push(Box::new(changes.map(between)));
    }
    sweeps
}

pub(super) fn random(
    manifests: &Manifests,
    samples: &[&Sample],
    choices: &mut Choices,
) -> Option<Step> {
    let sample = *choices.pick(samples)?;
    let to = choices.pick(&targets(manifests, sample))?.clone();
    let mut objects = vec![sample.mutator().random(choices).0];
    let mut edits = Vec::new();
    if choices.one_in(3) {
        let mates: Vec<&Sample> = batch_mates(samples, sample, &to).collect();
        for _ in 0..=choices.below(BATCH_MAX - 1) {
            objects.push(choices.pick(&mates)?.mutator().random(choices).0);
        }
    } else if choices.one_in(2) {
        let edited = counterpart(manifests, sample, &to).map(|it| it.random(choices).0);
        edits = edited.filter(|it| !is_about_metadata(it)).map(|it| it.edits).unwrap_or_default();
    }
    Some(step(objects, &to, edits, Vec::new()))
}
