//! What must be stored after a sync, whether it succeeded or failed.

use crashloop_core::{Check, CheckInfo, Event, Judgement, NoCrash, Violation};
use serde_json::{Value, json};
use std::fmt;

/// One pass that ended without a crash.
#[derive(Clone, Debug)]
pub(crate) struct Sync {
    /// The hook's body, if it answered 200 with JSON.
    pub reply: Option<Value>,
    pub result: Result<(), String>,
    pub before: Stored,
    pub after: Stored,
}

#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub parent: Value,
    pub warnings: usize,
}

impl fmt::Display for Sync {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.result {
            Ok(()) => write!(f, "has synced; the status is {}", self.after.parent["status"]),
            Err(why) => write!(f, "fails, and will try again: {why}"),
        }
    }
}

pub(crate) fn checks() -> Vec<Box<dyn Check<Sync>>> {
    let follows = CheckInfo {
        name: "status-follows-hook",
        meaning: "after a sync, the status is the hook's, with observedGeneration",
    };
    let reported = CheckInfo {
        name: "failure-reported",
        meaning: "a hook's failure becomes a Warning Event and a retry, and never the status",
    };
    vec![
        Box::<NoCrash>::default(),
        Box::new(EachSync {
            info: follows,
            judge: status_follows,
            seen: Judgement::Untested("no sync succeeded".to_owned()),
        }),
        Box::new(EachSync {
            info: reported,
            judge: failure_reported,
            seen: Judgement::Untested("no sync failed".to_owned()),
        }),
    ]
}

/// A rule about single passes. `judge` gives `None` for one that it says nothing about.
struct EachSync {
    info: CheckInfo,
    judge: fn(&Sync) -> Option<Result<(), Violation>>,
    seen: Judgement,
}

impl Check<Sync> for EachSync {
    fn info(&self) -> CheckInfo {
        self.info
    }

    fn observe(&mut self, event: &Event<Sync>) {
        match (&self.seen, event.fact().and_then(self.judge)) {
            (Judgement::Violated(_), _) | (_, None) => {}
            (_, Some(Ok(()))) => self.seen = Judgement::Held,
            (_, Some(Err(violation))) => self.seen = Judgement::Violated(vec![violation]),
        }
    }

    fn judge(&self) -> Judgement {
        self.seen.clone()
    }
}

fn status_follows(sync: &Sync) -> Option<Result<(), Violation>> {
    if sync.result.is_err() {
        return None;
    }
    let reply = sync.reply.as_ref()?;
    let mut expected = Some(reply["status"].clone()).filter(Value::is_object).unwrap_or(json!({}));
    expected["observedGeneration"] = sync.after.parent["metadata"]["generation"].clone();
    let stored = &sync.after.parent["status"];
    let wrong = || Violation::new("wrong", format!("the status is {stored}, and not {expected}"));
    Some(if is_same(stored, &expected) { Ok(()) } else { Err(wrong()) })
}

fn failure_reported(sync: &Sync) -> Option<Result<(), Violation>> {
    let fault = match (&sync.result, &sync.reply) {
        (Ok(()), Some(_)) => return None,
        (Ok(()), None) => "is not tried again",
        _ if sync.after.parent["status"] != sync.before.parent["status"] => "goes into the status",
        _ if sync.after.warnings == sync.before.warnings => "leaves no Warning Event",
        _ => return Some(Ok(())),
    };
    Some(Err(Violation::new(fault, format!("a failure of the hook {fault}"))))
}

/// The API server keeps a number's value, but not how it was written.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => a == b,
    }
}
