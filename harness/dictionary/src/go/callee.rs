//! What a function does with the strings that it is given, as far as its name tells.

use crate::shape::among;

/// Packages whose arguments are messages, or the names of fields, flags, files and metrics.
const INCIDENTAL: &str = "errors field filepath fmt http klog log logr logrus os path rtcov \
    prometheus record recorder regexp slog template time trace zap zerolog";
const FLAGS: &str = "cobra flag kingpin pflag viper";
const SEARCHES: &str = "Compare Contains Cut CutPrefix CutSuffix EqualFold HasPrefix HasSuffix \
    Index LastIndex Split SplitN TrimPrefix TrimSuffix genSplit";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Callee {
    /// The compiler put it there, on the way to the call that the source names.
    Helper,
    /// `runtime.memequal`, which takes two pointers and one length.
    Equal,
    /// It reads from a map, whose type is its first argument.
    MapRead,
    MapWrite,
    /// It reads a label or an annotation.
    KeyRead,
    Concatenate,
    /// `fmt.Sprintf`.
    Format,
    /// It compares strings, or searches in a string, a list or a set.
    Search,
    Flag,
    Incidental,
    Other,
}

pub(super) fn callee(function: &str) -> Callee {
    let function = function.split('[').next().unwrap_or(function);
    let (path, rest) = function.rsplit_once('/').unwrap_or(("", function));
    let (package, name) = rest.split_once('.').unwrap_or((rest, ""));
    let is_version = package.strip_prefix('v').is_some_and(|rest| rest.parse::<u8>().is_ok());
    let package = if is_version { path.rsplit('/').next().unwrap_or(path) } else { package };
    let name = name.rsplit('.').next().unwrap_or(name);
    let starts = |list: &str| list.split(' ').any(|start| name.starts_with(start));
    let lower = name.to_ascii_lowercase();
    let holds = |list: &str| list.split(' ').any(|part| lower.contains(part));
    match package {
        "runtime" if name == "memequal" => Callee::Equal,
        "runtime" if name == "cmpstring" => Callee::Search,
        "runtime" if starts("mapaccess") => Callee::MapRead,
        "runtime" if starts("mapassign") => Callee::MapWrite,
        "runtime" if starts("concatstring") => Callee::Concatenate,
        "runtime" if starts("addCovMeta gopanic print") => Callee::Incidental,
        // The oldest of the routines in assembly have no package.
        "runtime" | "" => Callee::Helper,
        _ if name.is_empty() => Callee::Helper,
        "fmt" if name == "Sprintf" => Callee::Format,
        "strings" | "stringslite" if among(SEARCHES, name) => Callee::Search,
        "sets" | "slices" => Callee::Search,
        _ if among(FLAGS, package) => Callee::Flag,
        _ if among(INCIDENTAL, package) || starts("Event Info Debug Warn Error Log log Nested") => {
            Callee::Incidental
        }
        _ if holds("label annotation") && starts("get Get has Has lookup Lookup") => {
            Callee::KeyRead
        }
        _ if holds("contains equal oneof") => Callee::Search,
        _ => Callee::Other,
    }
}
