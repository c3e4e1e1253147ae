//! The user's own rules for output and frames.

use regex::Regex;

/// What `--crash-pattern`, `--ignore-pattern` and `--own-code` say.
#[derive(Clone, Debug, Default)]
pub struct OutputRules {
    /// A line that matches one of these is a crash.
    pub crash_patterns: Vec<Regex>,
    /// A trace or an error with a line that matches one of these is not a crash.
    pub ignore_patterns: Vec<Regex>,
    /// A frame is the program's own if its function, or a part of its path, begins with one of these.
    pub own_code: Vec<String>,
}

impl OutputRules {
    pub(super) fn ignores(&self, line: &str) -> bool {
        self.ignore_patterns.iter().any(|pattern| pattern.is_match(line))
    }

    pub(super) fn is_own(&self, function: &str, path: &str) -> bool {
        self.own_code.iter().any(|prefix| {
            // A Python package is written with dots, and found under folders.
            let folder = format!("/{}", prefix.replace('.', "/"));
            function.starts_with(prefix)
                || path.starts_with(prefix)
                || path.contains(&format!("/{prefix}"))
                || path.contains(&folder)
        })
    }
}
