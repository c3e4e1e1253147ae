//! Cutting traces out of a stream of lines.

use super::boxed::Unboxer;
use super::detected::{CrashKind, DetectedCrash, Fit, normalise};
use super::errors::{runtime_error_in, runtime_error_phrase};
use super::exit::exit_as_crash;
use super::pattern::pattern;
use super::rules::OutputRules;
use super::{go, python, rust, stack};
use crashloop_core::{Finding, Impact, baseline};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

const TRACE_LINES_MAX: usize = 300;
/// How many lines of other output may land inside a trace.
const STRAY_LINES_MAX: usize = 8;
/// How many lines an exception's message may have before the next one of its chain.
const TRAILING_LINES_MAX: usize = 12;
/// Some traces are known by their frames. Their message is in the lines before those.
const LINES_BEFORE_MAX: usize = 6;
const MESSAGES_REMEMBERED_MAX: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Language {
    Go,
    /// A Go stack under a message that we do not recognise.
    GoStack,
    GoRace,
    Rust,
    Python,
    /// Java and Node.
    Stack,
}

#[derive(Debug)]
struct Trace {
    language: Language,
    before: Vec<String>,
    lines: Vec<String>,
    trailing: Vec<String>,
    /// What a logger put before its first line, and may put before each.
    prefix: String,
    strays: usize,
    at: Instant,
}

#[derive(Debug, Default)]
pub(crate) struct Scanner {
    rules: Arc<OutputRules>,
    unboxer: Unboxer,
    trace: Option<Trace>,
    before: VecDeque<String>,
    /// An error text or a line of `--crash-pattern`, and how many lines have followed it. A trace
    /// may yet follow, and say more.
    lone_line: Option<(DetectedCrash, usize)>,
    /// Messages that came with a trace. Programs often log them again without.
    traced: VecDeque<String>,
    /// Where the last Go panic was raised, until a stack has followed it.
    last_panic_at: Option<String>,
}

/// The crashes with a trace or a panic in a whole text, such as the message of a response.
pub fn crashes_in(text: &str) -> Vec<DetectedCrash> {
    let mut crashes = Scanner::default().scan(text);
    crashes.retain(|crash| crash.kind != CrashKind::ErrorText);
    crashes
}

/// Lets a crash that an earlier release saved be recognised, by reading its trace again.
pub fn rediagnose(saved: &mut Finding, rules: &OutputRules) {
    baseline::rediagnose(saved, |summary, trace| {
        let message =
            pattern!(", (again after each|but not again after a) restart").replace(summary, "");
        let crash = match message.strip_prefix("the process ") {
            Some(how) => exit_as_crash(how, trace, trace),
            None if trace.is_empty() => DetectedCrash::new(CrashKind::Panic, &message, &[]),
            None => {
                let mut crashes = Scanner::new(Arc::new(rules.clone())).scan(trace);
                crashes.retain(|crash| crash.kind != CrashKind::ErrorText);
                crashes.into_iter().next()?
            }
        };
        Some(crash.diagnosis(Impact::Died))
    });
}

impl Scanner {
    pub fn new(rules: Arc<OutputRules>) -> Self {
        Self { rules, ..Self::default() }
    }

    pub fn scan(mut self, text: &str) -> Vec<DetectedCrash> {
        let mut crashes = Vec::new();
        text.lines().for_each(|line| self.feed(line, &mut crashes));
        self.finish(&mut crashes);
        crashes
    }

    pub fn feed(&mut self, line: &str, crashes: &mut Vec<DetectedCrash>) {
        let line = pattern!(r"\x1b\[[0-9;]*m").replace_all(line, "");
        let folded = pattern!(
            r"goroutine \d+ \[[^\]]*\]:\\n|\\npanic\(|runtime\.gopanic\\n|call last\):\\n|\\n(\\t| +)at \S|panicked at \S+:\\n"
        );
        if !folded.is_match(&line) {
            if let Some(line) = self.unboxer.plain(&line) {
                self.feed_plain(&line, crashes);
            }
            return;
        }
        // A structured logger has put the whole trace on one line. The line before may have said
        // "Observed a panic", and its stack is this.
        if !self.trace.as_ref().is_some_and(|it| it.language == Language::Go && it.lines.len() == 1)
        {
            self.end_trace(crashes);
        }
        for line in unfold(&line).lines() {
            self.feed_plain(line, crashes);
        }
        self.end_trace(crashes);
    }

    /// Whether something has begun that more lines may add to.
    pub fn is_in_trace(&self) -> bool {
        self.trace.is_some() || self.lone_line.is_some()
    }

    /// Whether enough of the trace has come for a short silence to mean its end.
    pub fn has_frames(&self) -> bool {
        self.trace.as_ref().is_none_or(|trace| match trace.language {
            Language::Go => go::has_last_frame(&trace.lines),
            Language::GoRace => false,
            Language::Python => python::is_whole(&trace.lines),
            // The program logs it in one piece.
            Language::GoStack | Language::Rust | Language::Stack => {
                trace.before.len() + trace.lines.len() > 1
            }
        })
    }

    /// Ends whatever is being read.
    pub fn finish(&mut self, crashes: &mut Vec<DetectedCrash>) {
        self.end_trace(crashes);
        crashes.extend(self.lone_line.take().map(|(crash, _)| crash));
    }

    fn end_trace(&mut self, crashes: &mut Vec<DetectedCrash>) {
        let Some(Trace { language, before, lines, trailing, at, .. }) = self.trace.take() else {
            return;
        };
        let rules = &*self.rules;
        let found: Vec<DetectedCrash> = match language {
            Language::Go => Vec::from_iter(go::read(&lines, rules)),
            Language::GoStack => Vec::from_iter(go::read_logged_stack(&before, &lines, rules)),
            Language::GoRace => vec![go::read_race(&lines, rules)],
            Language::Rust => Vec::from_iter(rust::read(&lines, rules)),
            Language::Python => python::read(&lines, rules),
            Language::Stack => Vec::from_iter(stack::read(&[&before[..], &lines].concat(), rules)),
        };
        // The line just above a trace is often the program's own message about it.
        let is_ignored = before.last().into_iter().chain(&lines).any(|line| rules.ignores(line));
        if found.is_empty() {
            lines.iter().for_each(|line| self.look_at_line(line, crashes));
        }
        for crash in found {
            let follows_a_panic = self.traced.iter().any(|it| it.starts_with("panic: "));
            if language == Language::Rust
                && follows_a_panic
                && rust::is_consequence(&crash.crash.message)
            {
                continue;
            }
            // zap adds a stack of its own to the line that logs a panic with its stack.
            let earlier = self.last_panic_at.take();
            if language == Language::Go {
                self.last_panic_at.clone_from(&crash.crash.location);
            } else if language == Language::GoStack
                && earlier.is_some()
                && earlier == crash.crash.location
            {
                continue;
            }
            self.lone_line.take_if(|(lone, _)| lone.kind == CrashKind::ErrorText);
            if !self.traced.contains(&crash.crash.message) {
                self.traced.truncate(MESSAGES_REMEMBERED_MAX);
                self.traced.push_front(crash.crash.message.clone());
            }
            if !is_ignored {
                crashes.push(DetectedCrash { at, ..crash });
            }
        }
        trailing.iter().for_each(|line| self.look_at_line(line, crashes));
    }

    fn feed_plain(&mut self, line: &str, crashes: &mut Vec<DetectedCrash>) {
        if self.trace.as_mut().is_some_and(|trace| trace.takes(line)) {
            return;
        }
        self.end_trace(crashes);
        let suspect = pattern!(
            r"panic|fatal error: |DATA RACE|Traceback \(|^\s+at \S|overflowed its|goroutine \d"
        );
        if suspect.is_match(line) {
            if let Some(language) = language_begun_by(line) {
                self.trace = Some(Trace::begin(language, self.before.drain(..).collect(), line));
                return;
            }
            // controller-runtime logs a panic with its trace, and then again as an error.
            if let Some(crash) = go::recovered(line) {
                if !self.traced.contains(&crash.crash.message) && !self.rules.ignores(line) {
                    crashes.push(crash);
                }
                return;
            }
        }
        self.look_at_line(line, crashes);
    }

    /// Takes in a line that is no part of a trace.
    fn look_at_line(&mut self, line: &str, crashes: &mut Vec<DetectedCrash>) {
        if self.before.len() == LINES_BEFORE_MAX {
            self.before.pop_front();
        }
        self.before.push_back(line.to_owned());
        let lone = self.lone_crash(line);
        if let Some((_, followers)) = &mut self.lone_line {
            *followers += 1;
        }
        let ended =
            self.lone_line.take_if(|(_, after)| lone.is_some() || *after > LINES_BEFORE_MAX);
        crashes.extend(ended.map(|(crash, _)| crash));
        if let Some(crash) = lone {
            self.lone_line = Some((crash, 0));
        }
    }

    fn lone_crash(&self, line: &str) -> Option<DetectedCrash> {
        if self.rules.ignores(line) {
            return None;
        }
        if let Some(found) = self.rules.crash_patterns.iter().find_map(|it| it.find(line)) {
            // What comes before the match is usually a time and a logger's name.
            let message = if found.is_empty() { line } else { &line[found.start()..] };
            return Some(DetectedCrash::new(CrashKind::Pattern, message, &[]));
        }
        let phrase = runtime_error_phrase(line)?.as_str().trim_end_matches([':', '(']);
        if self.traced.iter().any(|message| message.contains(phrase)) {
            return None;
        }
        Some(DetectedCrash::new(CrashKind::ErrorText, runtime_error_in(line)?, &[]))
    }
}

impl Trace {
    fn begin(language: Language, before: Vec<String>, line: &str) -> Self {
        let header = pattern!(r"goroutine \d+ |Traceback \(").find(line);
        let prefix = &line[..header.map_or(0, |header| header.start())];
        // A group's margin, and indentation, are the trace's own.
        let is_own = !prefix.contains(char::is_alphanumeric) || prefix.contains("Exception Group");
        Self {
            language,
            before,
            lines: vec![line.to_owned()],
            trailing: Vec::new(),
            prefix: if is_own { String::new() } else { prefix.to_owned() },
            strays: 0,
            at: Instant::now(),
        }
    }

    /// Adds `line`, unless the trace has ended before it.
    fn takes(&mut self, line: &str) -> bool {
        let line = match line.split_at_checked(self.prefix.len()) {
            Some((prefix, rest)) if normalise(prefix) == normalise(&self.prefix) => rest,
            _ => line,
        };
        let fit = match self.language {
            Language::Go | Language::GoStack => go::fit(&self.lines, line),
            Language::GoRace => go::fit_race(line),
            Language::Rust => rust::fit(&self.lines, line),
            Language::Python => python::fit(&self.lines, line),
            Language::Stack => stack::fit(&self.lines, line),
        };
        match fit {
            Fit::After => return false,
            Fit::Trailing if self.trailing.len() == TRAILING_LINES_MAX => return false,
            Fit::Trailing | Fit::Stray if self.gives_way_to(line) => return false,
            Fit::Trailing => {
                self.trailing.push(line.to_owned());
                return true;
            }
            Fit::Stray if self.strays == STRAY_LINES_MAX => return false,
            Fit::Stray => self.strays += 1,
            Fit::Inside => self.lines.append(&mut self.trailing),
        }
        // Drop the middle of a deep recursion, since Python's message comes last.
        while self.lines.len() >= TRACE_LINES_MAX {
            self.lines.remove(TRACE_LINES_MAX / 2);
        }
        self.lines.push(line.to_owned());
        true
    }

    /// Whether `line` begins another trace, after this one could have ended.
    fn gives_way_to(&self, line: &str) -> bool {
        let may_end = !matches!(self.language, Language::Go | Language::GoRace);
        may_end && language_begun_by(line).is_some()
    }
}

/// Undoes the escapes of a quoted string.
fn unfold(line: &str) -> String {
    let unescape = |escape: &regex::Captures| match &escape[1] {
        "n" => "\n".to_owned(),
        "t" | "u0009" => "\t".to_owned(),
        other => other.to_owned(),
    };
    pattern!(r#"\\([nt"\\]|u0009)"#).replace_all(line, unescape).into_owned()
}

fn language_begun_by(line: &str) -> Option<Language> {
    if line.starts_with("WARNING: DATA RACE") {
        Some(Language::GoRace)
    } else if go::begins(line) {
        Some(Language::Go)
    } else if go::begins_stack(line) {
        Some(Language::GoStack)
    } else if rust::begins(line) {
        Some(Language::Rust)
    } else if python::begins(line) {
        Some(Language::Python)
    } else if stack::is_frame(line) {
        Some(Language::Stack)
    } else {
        None
    }
}
