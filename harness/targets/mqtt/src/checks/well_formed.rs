//! `well-formed`

use super::causes;
use crate::Fact;
use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

pub(crate) const WELL_FORMED: CheckInfo =
    CheckInfo { name: "well-formed", meaning: "every packet keeps the rules of MQTT" };

#[derive(Default)]
pub(super) struct WellFormed {
    connected: bool,
    causes: Vec<Violation>,
}

impl Check<Fact> for WellFormed {
    fn info(&self) -> CheckInfo {
        WELL_FORMED
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(malformed @ Fact::Malformed { defect, start, .. }) => {
                causes::add(&mut self.causes, defect, |signature| {
                    Violation::new(signature, malformed.to_string())
                        .with_detail(dump(start) + cure(defect))
                });
            }
            Some(fact) => self.connected |= fact.lane() == "agent",
            None => {}
        }
    }

    fn judge(&self) -> Judgement {
        Judgement::of(self.causes.clone(), self.connected, "the agent sent no packet")
    }
}

fn cure(defect: &str) -> &'static str {
    if defect.contains("Receive Maximum") || defect.contains("Maximum Packet Size") {
        "\nthe limit came in the CONNACK: some client libraries leave it to the application to keep"
    } else {
        ""
    }
}

fn dump(bytes: &[u8]) -> String {
    let rows = bytes.chunks(16).map(|row| {
        let hex: String = row.iter().map(|byte| format!("{byte:02x} ")).collect();
        let shown = |byte: &u8| if byte.is_ascii_graphic() { char::from(*byte) } else { '.' };
        format!("{hex:<49}{}", row.iter().map(shown).collect::<String>())
    });
    rows.collect::<Vec<_>>().join("\n")
}
