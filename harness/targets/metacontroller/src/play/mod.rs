//! One case: take a step, then sync until nothing changes, then take the next.

mod blame;
mod children;
mod churn;
mod exchange;
mod finalize;
mod parent;
mod steps;
mod sync;

pub(crate) use blame::number;

use crate::caller::Caller;
use crate::cluster::{Cluster, Verb, Write};
use crate::fact::{Fact, Site};
use crate::input::{Declaration, Manifests, Role};
use crate::object::Object;
use crate::protocol::{Excuse, Rule};
use crate::step::Step;
use blame::Blame;
use churn::Churn;
use crashloop_core::{Event, Happening, History, Trouble};
use finalize::Patience;
use serde_json::Value;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// A timeline names this many of the things that happen at once.
const NEWS_TOLD_MAX: usize = 3;

/// Why a case ends before its steps do.
enum Halt {
    /// It has failed, or nothing more can be learnt from it.
    Over,
    Trouble(Trouble),
}

impl From<Trouble> for Halt {
    fn from(trouble: Trouble) -> Self {
        Self::Trouble(trouble)
    }
}

/// What a case leaves behind, beside its history.
#[derive(Debug, Default)]
pub(crate) struct Trace {
    pub last_request: Value,
    pub reply_bytes_max: usize,
    /// The parent's children when the case ended.
    pub children: Vec<Value>,
    /// The identities of the objects that the customize hook selected.
    pub related: BTreeSet<String>,
    pub has_accepted_reply: bool,
    /// The status and the words of the hook's last refusal.
    pub refusal: Option<String>,
    pub has_timed_out: bool,
    pub has_crashed: bool,
    /// Whether it waited in vain for a finalize hook.
    pub has_waited: bool,
}

pub(crate) struct Play<'a> {
    manifests: &'a Manifests,
    caller: &'a mut Caller,
    history: &'a mut History<Fact>,
    cluster: Cluster<'a>,
    /// That of the parent, once there is one.
    declaration: Option<&'a Declaration>,
    /// The parent as it was last applied.
    applied: Value,
    /// The customize hook's rules, and the generation of the parent for which they hold.
    rules: Option<(Value, Vec<Rule>)>,
    blame: Blame,
    churn: Churn,
    /// The flaws that the case has gone on from. Each is told once.
    told: BTreeSet<String>,
    /// The writes of the current sync.
    writes: Vec<Write>,
    /// How long a finalize hook that asks to be called again is waited for.
    finalize_wait: Option<Duration>,
    is_waiting: bool,
    started: Instant,
    trace: Trace,
}

impl<'a> Play<'a> {
    /// `case` must differ from case to case.
    pub fn new(
        manifests: &'a Manifests,
        caller: &'a mut Caller,
        history: &'a mut History<Fact>,
        case: u64,
        finalize_wait: Option<Duration>,
    ) -> Self {
        Self {
            manifests,
            caller,
            history,
            cluster: Cluster::new(manifests, case),
            declaration: None,
            applied: Value::Null,
            rules: None,
            blame: Blame::default(),
            churn: Churn::default(),
            told: BTreeSet::new(),
            writes: Vec::new(),
            finalize_wait,
            is_waiting: false,
            started: Instant::now(),
            trace: Trace::default(),
        }
    }

    pub fn run(mut self, steps: &[Step]) -> Result<Trace, Trouble> {
        let ending = self.take_all(steps);
        self.caller.upstreams.inject(None);
        self.trace.children = self.observed().into_iter().cloned().collect();
        match ending {
            Err(Halt::Trouble(trouble)) => Err(trouble),
            Ok(()) | Err(Halt::Over) => Ok(self.trace),
        }
    }

    fn take_all(&mut self, steps: &[Step]) -> Result<(), Halt> {
        let mut is_hurried = false;
        for (step, number) in steps.iter().zip(1..) {
            self.churn = Churn::default();
            if matches!(step, Step::Hurry) {
                is_hurried = true;
            } else if self.take(step)? {
                let is_cut_short = std::mem::take(&mut is_hurried) && number < steps.len();
                if is_cut_short { self.sync().map(drop)? } else { self.settle()? }
            }
        }
        Ok(())
    }

    /// Syncs, and lets the cluster move on, until neither changes anything.
    fn settle(&mut self) -> Result<(), Halt> {
        let mut patience = Patience::default();
        loop {
            let sync = self.sync()?;
            let writes = std::mem::take(&mut self.writes);
            if let Some(write) = self.churn.observe(&writes) {
                return Err(self.give_up(sync.role, write.clone()));
            }
            patience.observe(&writes);
            // The collector does not wait for a hook to fall silent.
            let is_being_collected = self.churn.is_repetitive() && self.parent().is_terminating();
            if sync.causes_another && !is_being_collected {
                continue;
            }
            let news = self.cluster.advance();
            if self.tell(news) || sync.causes_another || self.urge(&sync, &mut patience)? {
                continue;
            }
            if sync.is_accepted {
                self.record("cluster", Fact::Rested);
            }
            return Ok(());
        }
    }

    fn give_up(&mut self, role: Role, write: Write) -> Halt {
        self.churn = Churn::default();
        let could_end = !write.is_parent && write.verb != Verb::Replace;
        if could_end && self.blame.sets_a_number(churn::may_explain_repeats) {
            self.history.tag("cut short: a large number is approached step by step");
        } else if write.verb == Verb::Replace && self.blame.excuses(&Excuse::Setting) {
            self.history.tag("the hook passes on a value that the API server drops");
        } else {
            self.record("cluster", Fact::Restless { site: self.site(role), write });
        }
        Halt::Over
    }

    fn site(&self, role: Role) -> Site {
        Site { controller: self.declaration.map_or("", Declaration::name).to_owned(), role }
    }

    fn record(&mut self, lane: &str, fact: Fact) {
        let is_routine = matches!(fact, Fact::Accepted(_) | Fact::Wrote(_));
        let is_one_of_many =
            matches!(fact, Fact::Wrote(_)) && self.writes.len() > 2 * NEWS_TOLD_MAX;
        let (at, lane) = (self.started.elapsed(), lane.to_owned());
        let event = Event { at, lane, what: Happening::Fact(fact) };
        if is_one_of_many || is_routine && (self.is_waiting || self.churn.is_repetitive()) {
            self.history.record_quietly(&event);
        } else {
            self.history.record(event);
        }
    }

    fn note(&mut self, lane: &str, note: impl std::fmt::Display) {
        if !self.churn.is_repetitive() {
            self.history.note(self.started.elapsed(), lane, note);
        }
    }

    /// Notes what the cluster did, and says whether it did anything.
    fn tell(&mut self, mut news: Vec<String>) -> bool {
        if news.len() > NEWS_TOLD_MAX {
            let more = news.split_off(NEWS_TOLD_MAX).len();
            news.push(format!("and {more} more"));
        }
        if !news.is_empty() {
            self.note("cluster", news.join(", "));
        }
        !news.is_empty()
    }
}
