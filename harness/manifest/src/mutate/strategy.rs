//! The admissible stream as a proptest strategy.

use crashloop_core::{Choices, Step};
use proptest::prelude::{Strategy, any};
use proptest::strategy::{NewTree, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::Value;

use super::{Mutant, Mutator};

impl Mutator {
    /// Admissible objects, which shrink towards the sample one edit at a time.
    pub fn strategy(&self) -> impl Strategy<Value = Value> + use<> {
        Objects(self.clone())
    }
}

#[derive(Debug)]
struct Objects(Mutator);

impl Strategy for Objects {
    type Tree = Shrinking;
    type Value = Value;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let seed = any::<u64>().new_tree(runner)?.current();
        let current = self.0.random(&mut Choices::from_seed(seed));
        Ok(Shrinking { mutator: self.0.clone(), current, failing: None, offers: Vec::new() })
    }
}

struct Shrinking {
    mutator: Mutator,
    current: (Mutant, Value),
    /// The smallest that is known to fail, while `current` is being tested.
    failing: Option<(Mutant, Value)>,
    /// Its simpler forms that are still untried, the next one last.
    offers: Vec<Mutant>,
}

impl Shrinking {
    fn try_next(&mut self) -> bool {
        while let Some(mutant) = self.offers.pop() {
            if let Ok(object) = self.mutator.admit(mutant.value()) {
                self.current = (mutant, object);
                return true;
            }
        }
        false
    }
}

impl ValueTree for Shrinking {
    type Value = Value;

    fn current(&self) -> Value {
        self.current.1.clone()
    }

    fn simplify(&mut self) -> bool {
        if self.failing.as_ref() != Some(&self.current) {
            self.offers = self.current.0.simpler().into_iter().rev().collect();
            self.failing = Some(self.current.clone());
        }
        self.try_next()
    }

    fn complicate(&mut self) -> bool {
        let Some(failing) = self.failing.clone().filter(|it| *it != self.current) else {
            return false;
        };
        if !self.try_next() {
            self.current = failing;
        }
        true
    }
}
