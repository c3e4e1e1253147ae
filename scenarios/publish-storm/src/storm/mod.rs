//! Publishers that share one client.

mod checks;
mod event;
mod program;
mod sdk;
mod subject;

pub use checks::checks;
pub use event::{Defect, Update};
pub use program::{Fact, storm};
pub use sdk::Sdk;

use crashloop_core::Variant;

pub(crate) fn variants() -> [Variant; 4] {
    let variant = |name, about, sdk| {
        Variant::new(name, about, move || subject::Storm::new(sdk), subject::case)
    };
    let corrupts_then_crashes = |variant: Variant| {
        variant
            .fails("whole-messages", "a corrupt message")
            .fails("no-crash", "nil pointer dereference")
    };
    [
        corrupts_then_crashes(variant(
            "buggy",
            "one message is every call's scratch space",
            Sdk::BUGGY,
        )),
        variant("upstream-fix", "a new message for each call", Sdk::UPSTREAM_FIX),
        corrupts_then_crashes(variant(
            "upstream-fix-preset",
            "the same, with properties set on the template",
            Sdk::UPSTREAM_FIX_PRESET,
        )),
        variant("fixed", "a deep copy for each call", Sdk::FIXED),
    ]
}
