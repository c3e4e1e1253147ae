//! Aiming a target at one variant of a scenario.

use crashloop_core::{Trouble, Violation, text};
use std::cell::RefCell;

type Violated = Option<(&'static str, Violation)>;
type Run<Input> = dyn FnMut(&Input) -> Violated;

/// A scenario's subject, started once and then given one input after another.
pub struct Probe<Input: ?Sized>(RefCell<Box<Run<Input>>>);

impl<Input: ?Sized> Probe<Input> {
    /// From what a scenario's `probe` returns.
    pub fn new(started: Result<impl FnMut(&Input) -> Violated + 'static, Trouble>) -> Self {
        Self(RefCell::new(Box::new(started.expect("the scenario starts"))))
    }

    /// Turns a violated check into the crash that libFuzzer looks for.
    pub fn assert_holds(&self, input: &Input) {
        if let Some((check, violation)) = self.0.borrow_mut()(input) {
            panic!("VIOLATED {check}: {}", text::escape_controls(&violation.summary));
        }
    }
}

/// The variant that `CRASHLOOP_FUZZ_VARIANT` names, or else `fixed`.
pub fn variant<T: Copy>(variants: &[(&str, T)]) -> T {
    let wanted = std::env::var_os("CRASHLOOP_FUZZ_VARIANT").unwrap_or_else(|| "fixed".into());
    let Some((_, variant)) = variants.iter().find(|(name, _)| wanted == *name) else {
        let names: Vec<&str> = variants.iter().map(|(name, _)| *name).collect();
        eprintln!("CRASHLOOP_FUZZ_VARIANT is {wanted:?}; this target has: {}", names.join(", "));
        std::process::exit(2);
    };
    *variant
}
