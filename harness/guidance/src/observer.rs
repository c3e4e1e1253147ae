//! Collects what a program does with a step: its code, its output, and what its target sees of it.

use crate::echoes::Echoes;
use crate::messages::{Kinds, kind_of, message_in};
use crate::reached::{Reached, hash_of};
use crashloop_core::Coverage;
use crashloop_manifest::{Comparison, Segment, diff};
use crashloop_program::Supervisor;
use serde_json::Value;
use std::collections::HashSet;

/// A field that lies deeper than this in a patch or a response is no shape of its own.
const SHAPE_DEPTH_MAX: usize = 8;
/// Of a flood of output, only the last lines are read.
const LINES_MAX: u64 = 200;

/// One for each copy of a program.
#[derive(Debug)]
pub struct Observer {
    coverage: Coverage,
    /// How many starts there had been at the last look, and how many lines that process had printed.
    output_read: (u64, u64),
    kinds: Kinds,
    reported: HashSet<u64>,
    echoes: Echoes,
    current: Reached,
}

impl Observer {
    /// What it sees is listed in the report of `coverage`.
    pub fn new(coverage: &Coverage) -> Self {
        Self {
            coverage: coverage.clone(),
            output_read: (0, 0),
            kinds: Kinds::default(),
            reported: HashSet::new(),
            echoes: Echoes::default(),
            current: Reached::default(),
        }
    }

    /// Forgets all that the program has done so far, as when it was run to shrink another case.
    pub fn begin_case(&mut self, supervisor: &mut Supervisor) {
        supervisor.take_blocks();
        self.output_read = (supervisor.starts(), supervisor.program().output_lines());
        self.current = Reached::default();
    }

    /// What follows may repeat these parts of the input.
    pub fn expect(&mut self, echoes: Echoes) {
        self.echoes = echoes;
    }

    /// A behaviour that the report lists under `group`, such as a kind of API call.
    pub fn saw(&mut self, group: &str, what: &str) {
        if self.reported.insert(hash_of((group, what))) {
            self.coverage.saw(group, what);
        }
        self.current.add((group, what));
    }

    /// A message from `source`, such as a denial from one webhook.
    pub fn heard(&mut self, source: &str, message: &str) {
        self.take_message(source, message, message);
    }

    /// The step's object was refused, with this message.
    pub fn refused(&mut self, message: &str) {
        self.current.refusal = Some(kind_of(message, &self.echoes));
    }

    /// The program crashed or hung.
    pub fn failed(&mut self) {
        self.current.has_failed = true;
    }

    /// `source` has turned `before` into `after`. Each field that differs is a behaviour.
    pub fn changed(&mut self, source: &str, before: &Value, after: &Value) {
        for difference in diff(before, after, Comparison::Edits) {
            let keys = difference.path.segments().iter().filter_map(|segment| match segment {
                Segment::Key(key) => Some(key.as_str()),
                Segment::Index(_) => None,
            });
            let keys: Vec<&str> = keys.collect();
            let own = keys.iter().take_while(|key| !self.echoes.has_key(key)).count();
            let place = hash_of((source, &keys[..own]));
            self.current.add((place, difference.after.is_some()));
            if let Some(value) = difference.after.filter(|_| own == keys.len()) {
                self.add_fields(place, value, own);
            }
        }
    }

    /// `source` has made `value`. Each of its fields is a behaviour.
    pub fn made(&mut self, source: &str, value: &Value) {
        self.add_fields(hash_of(source), value, 0);
    }

    fn add_fields(&mut self, place: u64, value: &Value, depth: usize) {
        match value {
            Value::Object(fields) if depth < SHAPE_DEPTH_MAX => {
                for (key, value) in fields {
                    // A key with a digit tends to be a name or a hash.
                    if !self.echoes.has_key(key) && !key.ends_with(|c: char| c.is_ascii_digit()) {
                        let place = hash_of((place, key));
                        self.current.add(place);
                        self.add_fields(place, value, depth + 1);
                    }
                }
            }
            Value::Array(items) => items.iter().for_each(|it| self.add_fields(place, it, depth)),
            _ => {}
        }
    }

    /// All that the program has done since the last look, as the result of `step`.
    pub fn look(&mut self, supervisor: &mut Supervisor, step: Option<usize>) -> Reached {
        self.current.add_blocks(supervisor.take_blocks());
        let now = (supervisor.starts(), supervisor.program().output_lines());
        let (starts, lines) = std::mem::replace(&mut self.output_read, now);
        let unread = if starts == now.0 { now.1.saturating_sub(lines) } else { now.1 };
        if unread > 0 {
            for line in supervisor.program().tail(unread.min(LINES_MAX) as usize).lines() {
                if let Some(message) = message_in(line) {
                    self.take_message("output", &message, line);
                }
            }
        }
        Reached { step, ..std::mem::take(&mut self.current) }
    }

    fn take_message(&mut self, source: &str, message: &str, whole: &str) {
        let kind = kind_of(message, &self.echoes);
        let Some(is_new) = self.kinds.insert(&kind) else { return };
        self.current.add((source, kind));
        if is_new {
            self.current.new_messages.push(whole.to_owned());
        }
    }
}
