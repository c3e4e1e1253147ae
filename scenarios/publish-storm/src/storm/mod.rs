//! Publishers that share one client.

mod checks;
mod event;
mod program;
mod sdk;
mod soak;
mod subject;
mod tally;

pub use checks::checks;
pub use event::{Defect, Update};
pub use program::{Fact, storm};
pub use sdk::Sdk;
pub use soak::{Load, Soak};

use crashloop_core::Variant;

/// The storm's variants: the name, how it differs, the SDK, and whether it should hold.
const VARIANTS: [(&str, &str, Sdk, bool); 4] = [
    ("buggy", "one message is every call's scratch space", Sdk::BUGGY, false),
    ("upstream-fix", "a new message for each call", Sdk::UPSTREAM_FIX, true),
    ("upstream-fix-preset", "the same, with preset properties", Sdk::UPSTREAM_FIX_PRESET, false),
    ("fixed", "a deep copy for each call", Sdk::FIXED, true),
];

/// The SDK of each variant of the storm, by the variant's name.
pub fn sdks() -> [(&'static str, Sdk); 4] {
    VARIANTS.map(|(name, _, sdk, _)| (name, sdk))
}

pub(crate) fn variants() -> [Variant; 4] {
    VARIANTS.map(|(name, about, sdk, should_hold)| {
        let variant = Variant::new(name, about, move || subject::Storm::new(sdk), subject::case);
        if should_hold {
            return variant;
        }
        variant
            .fails("no-crash", "nil pointer dereference")
            .fails("whole-messages", "a corrupt message")
    })
}
