//! The sync types under each of the three runners.

mod exhaustive;
mod go;
mod real;
mod seeded;

use crashloop_race::{Mutex, Word, spawn};
use std::sync::Arc;

/// Each of `threads` adds one to a count, under a lock or not.
fn count_up(threads: usize, locked: bool) {
    let shared = Arc::new((Mutex::new(()), Word::new(0)));
    let add = |_| {
        let shared = Arc::clone(&shared);
        spawn("adder", move || {
            let _guard = locked.then(|| shared.0.lock());
            shared.1.store(shared.1.load() + 1);
        })
    };
    (0..threads).map(add).collect::<Vec<_>>().into_iter().for_each(|thread| thread.join());
    assert_eq!(shared.1.load(), threads, "an increment was lost");
}

fn lock_in_both_orders() {
    let locks = Arc::new((Mutex::new(()), Mutex::new(())));
    let other = Arc::clone(&locks);
    let thread = spawn("other", move || drop((other.1.lock(), other.0.lock())));
    drop((locks.0.lock(), locks.1.lock()));
    thread.join();
}
