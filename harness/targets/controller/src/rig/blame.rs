//! Which traces and exits are the controller's fault.

use crashloop_program::{CrashKind, DetectedCrash, Exit};

/// In the name of an exception, these say that it reports a failed call.
const CALL_FAILURES: [&str; 12] = [
    "api",
    "http",
    "client",
    "connect",
    "timeout",
    "status",
    "urlerror",
    "protocolerror",
    "incompleteread",
    "maxretry",
    "fetcherror",
    "watchingerror",
];
/// A client's `ApiKeyError` and its kin are the caller's own.
const MISTAKES: [&str; 4] = ["typeerror", "valueerror", "keyerror", "attributeerror"];
const DECODING_FAILURES: [&str; 3] = ["json", "contenttype", "syntaxerror"];

/// Whether a logged exception only reports a call that failed. Whether the controller recovers from
/// that is for the other checks to say. `is_garbled`: an upstream answers with something unreadable.
pub(super) fn only_reports(sighting: &DetectedCrash, is_garbled: bool) -> bool {
    let message = sighting.crash.message.to_lowercase();
    let name = message.split(':').next().unwrap_or_default();
    // A package such as `myoperator.api` says nothing of the exception in it.
    let name = name.rsplit('.').next().unwrap_or(name);
    let names = |words: &[&str]| words.iter().any(|word| name.contains(word));
    sighting.kind == CrashKind::Exception
        && !names(&MISTAKES)
        && (names(&CALL_FAILURES)
            || begins_with_a_status(&message)
            || is_garbled && names(&DECODING_FAILURES)
            || message.contains("injected by crashloop")
            || sighting.is_about_a_connection())
}

/// Generated clients have a class for each status, and write `NotFoundException: (404)`.
fn begins_with_a_status(message: &str) -> bool {
    let status = message.split_once(": (").and_then(|(_, rest)| rest.split_once(')'));
    status.is_some_and(|(status, _)| matches!(status.parse(), Ok(400..600)))
}

/// Whether it chose to end, and to leave the rest to its next start.
pub(super) fn is_deliberate(exit: Exit, has_met_fault: bool, output: &str) -> bool {
    matches!(exit, Exit::Code(_))
        && (exit.is_success() || has_met_fault || output.contains("leader election lost"))
}

pub(super) fn lacks_its_port(output: &str) -> bool {
    output.contains("EADDRINUSE") || output.to_lowercase().contains("address already in use")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excuses(exception: &str, is_garbled: bool) -> bool {
        let trace = format!(
            "Traceback (most recent call last):\n  File \"op.py\", line 3, in f\n{exception}"
        );
        only_reports(&crashloop_program::crashes_in(&trace)[0], is_garbled)
    }

    #[test]
    fn only_a_failed_call_is_excused() {
        assert!(excuses("kubernetes.client.exceptions.ApiException: (500)", false));
        assert!(excuses("kubernetes.client.exceptions.NotFoundException: (404)", false));
        assert!(!excuses("kubernetes.client.exceptions.ApiValueError: Missing `name`", false));
        assert!(excuses("json.decoder.JSONDecodeError: Expecting value", true));
        assert!(!excuses("json.decoder.JSONDecodeError: Expecting value", false));
        assert!(!excuses("KeyError: 'status'", true));
        assert!(!excuses("shop.api.OutOfStock: none left", true));
    }

    #[test]
    fn an_exit_needs_a_reason() {
        assert!(is_deliberate(Exit::Code(1), true, ""));
        assert!(is_deliberate(Exit::Code(1), false, "error: leader election lost"));
        assert!(!is_deliberate(Exit::Code(1), false, "no such plan"));
        assert!(!is_deliberate(Exit::Signal(11), true, ""));
    }
}
