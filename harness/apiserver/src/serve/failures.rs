//! The errors that an outside program gets, which excuse the exceptions that it logs about them.

use crate::{Answer, EventKind};
use crashloop_program::{Failure, FailureLog};
use futures::StreamExt;

/// `answer`, with each error in it noted in `failures` as the client gets it.
pub fn noting_failures(answer: Answer, failures: FailureLog) -> Answer {
    match answer {
        Answer::Done(ref response) if response.status().as_u16() >= 400 => {
            failures.note(Failure::Status(response.status().as_u16()));
        }
        Answer::Done(_) => {}
        Answer::Lost => failures.note(Failure::Connection),
        // The error of a watch comes inside its stream, as a Status.
        Answer::Watch(events) => {
            let events = events.inspect(move |event| {
                if event.kind == EventKind::Error
                    && let Some(code) = event.object["code"].as_u64()
                {
                    failures.note(Failure::Status(code as u16));
                }
            });
            return Answer::Watch(events.boxed());
        }
    }
    answer
}
