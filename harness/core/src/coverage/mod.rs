//! What a run has reached: the statements of a Go program built with `-cover`, and the behaviours
//! of any program.

mod code;
mod reached;

pub use code::{Block, Function, Package, Share, SourceFile};
pub use reached::Reached;

use crate::{Notes, lock, secrets, text};
use reached::HOW_TO_GET_COUNTERS;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Instant;

const GROUPS_MAX: usize = 32;
const BEHAVIOURS_MAX: usize = 500;
const BEHAVIOUR_CHARS_MAX: usize = 200;
/// A behaviour is shortened only after masking, since half of a secret would not be recognised.
const UNMASKED_BYTES_MAX: usize = 4096;
/// A point of the chart stands for at least this share of the time before it.
const POINT_SHARE: f64 = 0.02;
/// Enough blocks for the cases of a small switch.
const FOLLOWERS_MAX: usize = 4;

/// The coverage of one run. Clones share it, so every copy of the program adds to the same.
#[derive(Clone, Default)]
pub struct Coverage(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    notes: Notes,
    began: Option<Instant>,
    is_required: bool,
    lack: Option<String>,
    /// The code of each binary, and the id of its first block.
    binaries: Vec<(Arc<[Package]>, u32)>,
    /// By id: the statements of each block, and whether it has run.
    blocks: Vec<(u32, bool)>,
    /// By id: the block that comes next in the source of its function.
    next_blocks: Vec<Option<u32>>,
    statements_reached: u64,
    /// Seconds, and the statements reached by then.
    points: Vec<(f64, u64)>,
    behaviours: BTreeMap<String, BTreeSet<String>>,
}

impl Coverage {
    /// Says where its notes go, when the run began, and whether a pass needs counters.
    pub fn begin(&self, notes: &Notes, began: Instant, is_required: bool) {
        let state = &mut *lock(&self.0);
        (state.notes, state.began, state.is_required) = (notes.clone(), Some(began), is_required);
    }

    /// Whether the counters of a process have been found.
    pub fn has_counters(&self) -> bool {
        !lock(&self.0).binaries.is_empty()
    }

    /// Records a behaviour for the report, such as `what` "create Service" in `group` "calls".
    pub fn saw(&self, group: &str, what: &str) {
        let shortened = (what.len() > UNMASKED_BYTES_MAX).then(|| presentable(what));
        let what = shortened.as_deref().unwrap_or(what);
        let behaviours = &mut lock(&self.0).behaviours;
        if behaviours.len() < GROUPS_MAX && !behaviours.contains_key(group) {
            behaviours.insert(group.to_owned(), BTreeSet::new());
        }
        if let Some(seen) = behaviours.get_mut(group)
            && seen.len() < BEHAVIOURS_MAX
            && !seen.contains(what)
        {
            seen.insert(what.to_owned());
        }
    }

    /// Says that the program is up and has no counters, and why if that is worth a note.
    pub fn lacks_counters(&self, reason: Option<String>) {
        let (notes, is_required) = {
            let state = &mut *lock(&self.0);
            state.lack = reason.clone().or(state.lack.take());
            (state.notes.clone(), state.is_required)
        };
        if is_required {
            let reason = reason.as_deref().unwrap_or(HOW_TO_GET_COUNTERS);
            notes.note(format!("--min-coverage cannot be met: {reason}"));
        } else if let Some(reason) = reason {
            notes.note(reason);
        }
    }

    /// Adds the code of a binary, unless it is known. Its blocks are numbered in order, from the id
    /// that this returns.
    pub fn add_binary(&self, packages: &Arc<[Package]>) -> u32 {
        let state = &mut *lock(&self.0);
        if let Some((_, first)) = state.binaries.iter().find(|(known, _)| known == packages) {
            return *first;
        }
        let first = state.blocks.len() as u32;
        let blocks = packages.iter().flat_map(Package::blocks);
        state.blocks.extend(blocks.map(|block| (block.statements, false)));
        let files = packages.iter().flat_map(|package| &package.files);
        for function in files.flat_map(|file| &file.functions) {
            let first = state.next_blocks.len() as u32;
            let next_blocks = function.next_blocks().into_iter();
            state.next_blocks.extend(next_blocks.map(|next| Some(first + next? as u32)));
        }
        state.binaries.push((Arc::clone(packages), first));
        first
    }

    /// Records that the blocks with these ids have run.
    pub fn reach(&self, ids: &[u32]) {
        let state = &mut *lock(&self.0);
        let before = state.statements_reached;
        for id in ids {
            if let Some((statements, has_run @ false)) = state.blocks.get_mut(*id as usize) {
                *has_run = true;
                state.statements_reached += u64::from(*statements);
            }
        }
        if state.statements_reached > before {
            let seconds = state.began.get_or_insert_with(Instant::now).elapsed().as_secs_f64();
            if let [.., (earlier, _), (last, _)] = state.points[..]
                && last - earlier < last * POINT_SHARE
            {
                state.points.pop();
            }
            state.points.push((seconds, state.statements_reached));
        }
    }

    /// Whether one of these blocks is closely followed by code that has never run, such as the body
    /// of a condition that it tests.
    pub fn has_unreached_code_after(&self, ids: impl IntoIterator<Item = u32>) -> bool {
        let state = lock(&self.0);
        let next = |id: &u32| *state.next_blocks.get(*id as usize)?;
        let followers = |id| std::iter::successors(next(&id), next).take(FOLLOWERS_MAX);
        ids.into_iter().flat_map(followers).any(|id| !state.blocks[id as usize].1)
    }

    /// All that has been reached so far, with secrets masked.
    pub fn reached(&self) -> Reached {
        let state = lock(&self.0);
        let mut reached = Reached::default();
        for (packages, first) in &state.binaries {
            let mut packages = packages.to_vec();
            let blocks = packages.iter_mut().flat_map(Package::blocks_mut);
            for (block, (_, has_run)) in blocks.zip(&state.blocks[*first as usize..]) {
                block.has_run = *has_run;
            }
            reached.add_packages(packages);
        }
        if state.binaries.is_empty() {
            reached.lack = state.lack.as_deref().map(secrets::mask);
        } else {
            reached.over_time.push(state.line());
        }
        for (group, seen) in &state.behaviours {
            let seen = seen.iter().map(|what| presentable(what)).collect();
            reached.behaviours.insert(presentable(group), seen);
        }
        reached
    }
}

impl State {
    /// The share of statements over time, up to now.
    fn line(&self) -> Vec<(f64, f64)> {
        let statements = self.blocks.iter().map(|block| u64::from(block.0)).sum();
        let now = self.began.map(|it| (it.elapsed().as_secs_f64(), self.statements_reached));
        let rounded = |number: f64| (number * 100.0).round() / 100.0;
        let point = |(seconds, reached)| {
            (rounded(seconds), rounded(Share { reached, statements }.percent()))
        };
        self.points.iter().copied().chain(now).map(point).collect()
    }
}

fn presentable(what: &str) -> String {
    text::abridge(&secrets::mask(what), BEHAVIOUR_CHARS_MAX)
}

impl fmt::Debug for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Coverage").finish_non_exhaustive()
    }
}
