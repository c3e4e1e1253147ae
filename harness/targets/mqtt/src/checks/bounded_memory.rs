//! `bounded-memory`

use crate::{Fact, Load, Loads};
use crashloop_core::{CheckInfo, Rule, Violation};
use crashloop_program::Usage;

/// A shorter load could show only a gross leak, so it is no pass.
const MESSAGES_MIN: u64 = 1000;
/// In each of the last two quarters of a load, memory must grow by both of these.
const BYTES_MIN: u64 = 256 << 10;
const BYTES_A_MESSAGE_MIN: u64 = 16;
/// The same for threads and for files.
const HANDLES_MIN: u64 = 20;
/// It must grow this many times as much as under fixed values.
const WARM_UP_FACTOR: u64 = 3;

type Amount = fn(&Usage) -> u64;
const HANDLES: [(&str, Amount); 2] = [("threads", |it| it.threads), ("open files", |it| it.files)];

pub(crate) static BOUNDED_MEMORY: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "bounded-memory",
        meaning: "memory, threads and open files level off while ids, keys and topics keep changing",
    },
    is_exercised_by: |fact| matches!(fact, Fact::Loads(it) if it.changing.messages >= MESSAGES_MIN),
    violations: |fact| match fact {
        Fact::Loads(loads) => violations(loads),
        _ => Vec::new(),
    },
};

/// The least that was held in each quarter of a load, so that garbage does not count.
struct Quarters([u64; 4]);

impl Quarters {
    fn of(load: &Load, amount: Amount) -> Option<Self> {
        let length = load.usage.len();
        let least = |quarter: usize| {
            load.usage[length * quarter / 4..length * (quarter + 1) / 4].iter().map(amount).min()
        };
        Some(Self([least(0)?, least(1)?, least(2)?, least(3)?]))
    }

    /// Whether each of the last two rose by `least`, and the rise is not dying down.
    fn keep_rising(&self, least: u64) -> bool {
        let [_, second, third, fourth] = self.0;
        let (earlier, later) = (third.saturating_sub(second), fourth.saturating_sub(third));
        earlier >= least && later >= least && 3 * later >= earlier
    }

    fn rise(&self) -> u64 {
        self.0[3].saturating_sub(self.0[1])
    }
}

fn rising_memory(load: &Load) -> Option<Quarters> {
    let least = BYTES_MIN.max(BYTES_A_MESSAGE_MIN * load.messages / 4);
    Quarters::of(load, |it| it.memory_bytes).filter(|it| it.keep_rising(least))
}

fn rising_handles(load: &Load, amount: Amount) -> Option<Quarters> {
    Quarters::of(load, amount).filter(|it| it.keep_rising(HANDLES_MIN))
}

/// Whether the agent must be left to rest, to show if its threads and files go away again.
pub(crate) fn has_rising_handles(load: &Load) -> bool {
    HANDLES.iter().any(|(_, amount)| rising_handles(load, *amount).is_some())
}

/// Whether `load` must be compared with one on fixed values.
pub(crate) fn has_rising_memory(load: &Load) -> bool {
    rising_memory(load).is_some()
}

fn violations(Loads { changing, fixed }: &Loads) -> Vec<Violation> {
    let violation = |what: &str, amounts: String| {
        let messages = changing.messages;
        let summary = format!(
            "under {messages} messages with new ids, keys and topics, the agent's {what} did not level off"
        );
        let detail = format!(
            "in each quarter of the load: {amounts}\n\
             a cache that fills up or expires only after more than this load looks the same"
        );
        Violation::new(what, summary).with_detail(detail).advice().tentative()
    };
    let mut violations = Vec::new();
    // No runtime takes that many of these to warm up, so they need no comparison.
    for (what, amount) in HANDLES {
        if let Some(quarters) = rising_handles(changing, amount)
            && let (Some(last), Some(at_rest)) = (changing.usage.last(), &changing.at_rest)
            && amount(at_rest) + HANDLES_MIN > amount(last)
        {
            violations.push(violation(what, quarters.0.map(|it| it.to_string()).join(", ")));
        }
    }
    // Each thread and file takes memory too.
    if !has_rising_handles(changing)
        && let Some(memory) = rising_memory(changing)
        && let Some(control) = Quarters::of(fixed, |it| it.memory_bytes)
        && memory.rise() > WARM_UP_FACTOR * control.rise()
    {
        let [memory, control] = [memory, control].map(|quarters| {
            quarters.0.map(|bytes| format!("{:.1}", bytes as f64 / 1e6)).join(", ")
        });
        violations
            .push(violation("memory", format!("{memory} MB; with fixed values {control} MB")));
    }
    violations
}
