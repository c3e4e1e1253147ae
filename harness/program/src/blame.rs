//! The one rule for which traces and exits are the program's fault.

use crate::crash::pattern::pattern;
use crate::crash::{CrashKind, DetectedCrash, is_programming_error};
use crate::exit::Exit;
use crate::failures::Failure;

/// How our error ends, for a request that a real server would have served.
pub(crate) const NOT_SERVED: &str = "crashloop does not serve it";
/// How a shell reports a child that SIGILL, SIGABRT, SIGSEGV or their like has ended.
const SIGNALS_IN_A_SHELL: std::ops::RangeInclusive<i32> = 132..=139;

/// Whether the program is a server or a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It answers requests, as a webhook does. They fail while it is down, so it must never exit.
    Server,
    /// It connects to a server, as a controller or an agent does. It may exit to be restarted.
    Client,
}

/// Whether `crash` is an exception that only reports one of `failures`, which happened just before.
/// Whether the program recovers from that is for other checks to say.
pub fn is_excused(crash: &DetectedCrash, failures: &[Failure]) -> bool {
    if is_our_doing(crash) {
        return true;
    }
    let is_reported = |exception: &String| {
        is_unreachable(exception) || failures.iter().any(|failure| reports(exception, *failure))
    };
    crash.kind == CrashKind::Exception
        && !crash.chain.iter().any(|exception| is_programming_error(exception))
        && crash.chain.iter().any(is_reported)
}

/// Whether `crash` only reports an error that no real server would have sent.
pub(crate) fn is_our_doing(crash: &DetectedCrash) -> bool {
    let mut texts = crash.chain.iter().chain([&crash.crash.message]);
    texts.any(|text| text.contains(NOT_SERVED))
        && !crash.chain.iter().any(|exception| is_programming_error(exception))
}

/// Whether the program chose to end, and to leave the rest to its next start.
pub fn is_deliberate(exit: Exit, role: Role, has_met_fault: bool, output: &str) -> bool {
    match exit {
        _ if role == Role::Server => false,
        Exit::Signal(_) => false,
        Exit::Code(code) if SIGNALS_IN_A_SHELL.contains(&code) => false,
        Exit::Code(_) if output.contains(NOT_SERVED) => true,
        Exit::Code(code) => code == 0 || has_met_fault || output.contains("leader election lost"),
    }
}

/// We cannot observe connections to services that we do not serve. But these errors come from the
/// operating system, so such a connection really did fail.
fn is_unreachable(exception: &str) -> bool {
    let errors = pattern!(
        r"(?i)connection ?refused|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|gaierror|UnknownHost|UnresolvedAddress|NameResolution|(host|network) is unreachable|no route to host|connect ?(timeout|timed out|ETIMEDOUT)|java\.net\.ConnectException"
    );
    errors.is_match(exception)
}

fn reports(exception: &str, failure: Failure) -> bool {
    match failure {
        Failure::Status(status) => reports_status(exception, status),
        // A client gives up on a stall by closing, and notices a dead connection by a time-out.
        Failure::Connection | Failure::Stall => pattern!(
            r"(?i)connect(ion|ed|or)?(\b|error|exception|reset|abort|closed|lost|fail)|broken ?pipe|\bE(PIPE|CONN[A-Z]+|TIMEDOUT)\b|EOF|ClosedChannel|socket|hang up|side closed|received no bytes|IncompleteRead|ProtocolError|ClientPayload|ClientOSError|ChunkedEncoding|premature close|abort|terminated|GOAWAY|RST_STREAM|stream.*(reset|closed|cancel)|time ?out|timed out|server (unavailable|busy|shutting down)|taken over|keep.?alive|administrative action"
        )
        .is_match(exception),
        Failure::Garbled => pattern!(
            r"(?i)^[^:]*(json|decod|pars|ContentType|MismatchedInput|ValidationError)|^SyntaxError"
        )
        .is_match(exception),
    }
}

/// Clients give the status as a number, or have a class or a phrase for it.
fn reports_status(exception: &str, status: u16) -> bool {
    let phrase = match status {
        400 => pattern!(r"Bad ?Request"),
        401 => pattern!(r"Unauthori[sz]ed"),
        403 => pattern!(r"(?i)forbidden"),
        404 => {
            pattern!(r#"Not Found|\b(API|Api|Resource|Object)?NotFound|DoesNotExist|" not found"#)
        }
        409 => pattern!(r"Conflict(\b|Error|Exception)|(?i:already ?exists)|has been modified"),
        410 => pattern!(r"\bGone\b|Expired|too old resource version"),
        422 => pattern!(r#"Unprocessable|" is invalid"#),
        429 => pattern!(r"(?i)too ?many ?requests"),
        503 => pattern!(r"(?i)service ?unavailable"),
        _ => pattern!(r"(?i)internal ?(server ?)?error|ServerError"),
    };
    let mut numbers = pattern!(r"\b\d{3}\b").find_iter(exception);
    phrase.is_match(exception) || numbers.any(|number| number.as_str().parse() == Ok(status))
}
