//! Gives each string of a function its role, from the call that takes it.

use std::collections::BTreeMap;

use super::callee::Callee;
use crate::rank::{Literal, Place, Role};
use crate::shape::{domain_of_key, is_key_prefix};

const STRINGS_MAX: usize = 2048;
const VARIABLE_STRINGS_MAX: usize = 64;
/// A function with more strings of its own does more than look up the key that it is given.
const HELPER_STRINGS_MAX: usize = 4;
/// How many instructions a key that was just built may be from the map that it is looked up in.
const LOOKUP_GAP_MAX: usize = 16;
/// How many instructions may lie between two items of a list. A write barrier takes about ten.
const LIST_GAP_MAX: usize = 24;

/// The strings that go into each of a package's variables when the program starts, by its address.
pub(super) type Variables = BTreeMap<u64, Vec<String>>;

struct Use {
    /// The number of the instruction.
    at: usize,
    literal: Literal,
    /// It is in a list or a variable, so whatever the function compares may be compared with it.
    is_listed: bool,
    /// The address of the function that it is passed to.
    callee: Option<u64>,
}

#[derive(Default)]
pub(super) struct Found {
    uses: Vec<Use>,
    /// The uses from here on wait for the next call to tell their role.
    settled: usize,
    /// The uses from here on have gone into no variable yet.
    assigned: usize,
    /// The offset at which the last string was stored.
    stored_at: Option<u64>,
    /// It compares or looks up strings that are not constants, such as its arguments.
    compares_variables: bool,
    /// It looks up labels by keys that are not constants.
    reads_labels: bool,
    sets_up_flags: bool,
    /// What the function puts before a name that it is given, to make a key.
    prefix: Option<String>,
    pub(super) variables: Variables,
}

impl Found {
    pub(super) fn add(&mut self, at: usize, text: &str, role: Role) {
        self.push(at, text, role, false);
    }

    pub(super) fn add_list<'a>(&mut self, at: usize, texts: impl IntoIterator<Item = &'a str>) {
        texts.into_iter().for_each(|text| self.push(at, text, Role::Plain, true));
    }

    /// Strings that are stored side by side are taken for a list.
    pub(super) fn add_stored(&mut self, at: usize, text: &str, offset: u64) {
        let mut is_listed = self.stored_at.replace(offset) == Some(offset.wrapping_sub(16));
        if let Some(last) = self.uses[self.settled..].last_mut() {
            is_listed |= last.is_listed && last.at + LIST_GAP_MAX > at;
            last.is_listed |= is_listed;
        }
        self.push(at, text, Role::Plain, is_listed);
    }

    fn push(&mut self, at: usize, text: &str, role: Role, is_listed: bool) {
        if self.uses.len() < STRINGS_MAX {
            let literal = Literal { text: text.into(), role };
            self.uses.push(Use { at, literal, is_listed, callee: None });
        }
    }

    /// Notes that what was built since the last assignment goes into the variable at `address`.
    pub(super) fn assign(&mut self, address: u64) {
        let uses =
            self.uses[self.assigned..].iter().filter(|each| each.literal.role != Role::Incidental);
        let texts: Vec<_> =
            uses.map(|each| each.literal.text.clone()).take(VARIABLE_STRINGS_MAX).collect();
        if !texts.is_empty() {
            self.variables.insert(address, texts);
        }
        self.assigned = self.uses.len();
    }

    pub(super) fn call(
        &mut self,
        at: usize,
        callee: Callee,
        target: u64,
        arguments: &[&str],
        is_labels: bool,
    ) {
        let role = match callee {
            Callee::Helper => return,
            Callee::MapRead if is_labels => Role::LookedUp,
            Callee::KeyRead => Role::LookedUp,
            Callee::Equal | Callee::Search => Role::Compared,
            Callee::MapRead | Callee::MapWrite | Callee::Other => Role::Plain,
            Callee::Concatenate | Callee::Format | Callee::Flag | Callee::Incidental => {
                Role::Incidental
            }
        };
        self.sets_up_flags |= callee == Callee::Flag;
        self.compares_variables |= arguments.is_empty()
            && matches!(callee, Callee::Equal | Callee::Search | Callee::MapRead);
        if arguments.is_empty() && is_labels {
            // The key was built, or came from a variable.
            let last = self.uses.last_mut().filter(|last| at - last.at <= LOOKUP_GAP_MAX);
            if let Some(Use { literal, .. }) =
                last.filter(|last| domain_of_key(&last.literal.text).is_some())
            {
                literal.role = role;
            } else {
                self.reads_labels = true;
            }
        }
        let mut pending = self.uses.split_off(self.settled);
        pending.retain(|each| !arguments.contains(&each.literal.text.as_str()));
        if role == Role::Incidental {
            pending.iter_mut().for_each(|each| each.literal.role = role);
        }
        let mut parts = pending.iter().map(|each| each.literal.text.as_str());
        let built = match callee {
            Callee::Concatenate if arguments.is_empty() => parts.collect(),
            Callee::Concatenate => arguments.concat(),
            Callee::Format => arguments.first().map_or(String::new(), |format| {
                let mut pieces = format.split("%s");
                let first = pieces.next().unwrap_or_default().to_owned();
                pieces.fold(first, |text, piece| text + parts.next().unwrap_or_default() + piece)
            }),
            _ => String::new(),
        };
        if is_key_prefix(&built) {
            self.prefix = Some(built.clone());
        }
        if is_key_prefix(&built) || domain_of_key(&built).is_some() {
            self.add(at, &built, Role::Plain);
        } else {
            self.uses.append(&mut pending);
            for (number, text) in arguments.iter().enumerate() {
                // What follows a key is its default, or the value that it should have.
                let is_value = callee == Callee::KeyRead && number > 0;
                self.add(at, text, if is_value { Role::Compared } else { role });
            }
            let passed = self.uses.iter_mut().rev().take_while(|each| each.at == at);
            passed.for_each(|each| each.callee = Some(target));
        }
        self.settled = self.uses.len();
        self.assigned = self.assigned.min(self.settled);
        self.stored_at = None;
    }

    /// The function's strings. `callees` has the program's other functions, by their address.
    pub(super) fn place(&self, callees: &BTreeMap<u64, Found>) -> Place {
        let mut uses: Vec<&Use> = self.uses.iter().collect();
        uses.sort_by_key(|each| each.at);
        let mut called_at = None;
        let literals = uses.into_iter().map(|each| {
            let Literal { mut text, mut role } = each.literal.clone();
            let callee = each.callee.and_then(|address| callees.get(&address));
            let prefix = callee.and_then(|callee| callee.prefix.as_deref());
            let is_first = callee.is_some() && called_at.replace(each.at) != Some(each.at);
            if let Some(prefix) = prefix.filter(|_| is_first && !text.contains('/')) {
                (text, role) = (format!("{prefix}{text}"), Role::LookedUp);
            } else if is_first
                && callee.is_some_and(|callee| {
                    callee.reads_labels && callee.uses.len() <= HELPER_STRINGS_MAX
                })
            {
                // A helper such as `enabled(pod, "inject")`.
                role = Role::LookedUp;
            } else if role == Role::Plain
                && (each.is_listed && self.compares_variables
                    || callee.is_some_and(|callee| callee.compares_variables))
            {
                role = Role::Compared;
            }
            Literal { text, role }
        });
        Place { literals: literals.collect(), is_minor: self.sets_up_flags }
    }
}
