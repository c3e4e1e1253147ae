//! Cutting traces out of a stream of lines.

use super::{DetectedCrash, go, pattern, python, rust, stack};
use std::collections::VecDeque;
use std::time::Instant;

const TRACE_LINES_MAX: usize = 300;
/// How many lines of other output may land inside a trace.
const STRAY_LINES_MAX: usize = 8;
/// A Java or Node trace is known by its frames. Its message is in the lines before them.
const LINES_BEFORE_MAX: usize = 6;
const PANICS_REMEMBERED_MAX: usize = 32;

/// What a line is to the trace that is being read.
pub(super) enum Fit {
    /// It is part of it.
    Inside,
    /// It is not, but the trace must go on.
    Stray,
    /// It is not, and the trace is whole.
    After,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Language {
    Go,
    GoRace,
    Rust,
    Python,
    /// Java and Node.
    Stack,
}

#[derive(Debug)]
struct Trace {
    language: Language,
    lines: Vec<String>,
    strays: usize,
    at: Instant,
}

#[derive(Debug, Default)]
pub(crate) struct Scanner {
    trace: Option<Trace>,
    before: VecDeque<String>,
    /// Messages of panics that came with a trace.
    panics: VecDeque<String>,
}

impl Scanner {
    pub fn feed(&mut self, line: &str, sightings: &mut Vec<DetectedCrash>) {
        let line = pattern!(r"\x1b\[[0-9;]*m").replace_all(line, "");
        if !pattern!(
            r"goroutine \d+ \[[^\]]*\]:\\n|call last\):\\n|\\n(\\t| +)at \S|panicked at \S+:\\n"
        )
        .is_match(&line)
        {
            return self.feed_plain(&line, sightings);
        }
        // A structured logger has put the whole trace on one line.
        sightings.extend(self.finish());
        let unfolded =
            pattern!(r#"\\([nt"\\])"#).replace_all(&line, |escape: &regex::Captures| match &escape
                [1]
            {
                "n" => "\n".to_owned(),
                "t" => "\t".to_owned(),
                other => other.to_owned(),
            });
        for line in unfolded.lines() {
            self.feed_plain(line, sightings);
        }
        sightings.extend(self.finish());
    }

    pub fn is_in_trace(&self) -> bool {
        self.trace.is_some()
    }

    /// Whether enough of the trace has come for a short silence to mean its end.
    pub fn has_frames(&self) -> bool {
        self.trace.as_ref().is_none_or(|trace| match trace.language {
            Language::Go => go::has_last_frame(&trace.lines),
            Language::GoRace => false,
            Language::Python => python::is_whole(&trace.lines),
            Language::Rust | Language::Stack => trace.lines.len() > 1,
        })
    }

    /// Ends the trace that is being read.
    pub fn finish(&mut self) -> Option<DetectedCrash> {
        let Trace { language, lines, at, .. } = self.trace.take()?;
        let sighting = match language {
            Language::Go => go::read(&lines),
            Language::GoRace => Some(go::read_race(&lines)),
            Language::Rust => rust::read(&lines),
            Language::Python => python::read(&lines),
            Language::Stack => stack::read(&lines),
        }?;
        if language == Language::Go && !self.panics.contains(&sighting.crash.message) {
            self.panics.truncate(PANICS_REMEMBERED_MAX);
            self.panics.push_front(sighting.crash.message.clone());
        }
        Some(DetectedCrash { at, ..sighting })
    }

    fn feed_plain(&mut self, line: &str, sightings: &mut Vec<DetectedCrash>) {
        if let Some(trace) = &mut self.trace {
            let fit = match trace.language {
                Language::Go => go::fit(&trace.lines, line),
                Language::GoRace => go::fit_race(line),
                Language::Rust => rust::fit(&trace.lines, line),
                Language::Python => python::fit(&trace.lines, line),
                Language::Stack => stack::fit(line),
            };
            trace.strays += usize::from(matches!(fit, Fit::Stray));
            if !matches!(fit, Fit::After) && trace.strays <= STRAY_LINES_MAX {
                // The middle of a deep recursion goes; Python's message comes last.
                if trace.lines.len() == TRACE_LINES_MAX {
                    trace.lines.remove(TRACE_LINES_MAX / 2);
                }
                return trace.lines.push(line.to_owned());
            }
            sightings.extend(self.finish());
        }
        let suspect =
            pattern!(r"panic|fatal error: |DATA RACE|Traceback \(|^\s+at \S|overflowed its");
        if suspect.is_match(line) {
            if let Some(language) = language_begun_by(line) {
                let mut lines: Vec<String> = self.before.drain(..).collect();
                lines.retain(|_| language == Language::Stack);
                lines.push(line.to_owned());
                self.trace = Some(Trace { language, lines, strays: 0, at: Instant::now() });
                return;
            }
            // controller-runtime logs a panic with its trace, and then again as an error.
            let recovered = go::recovered(line);
            sightings.extend(recovered.filter(|seen| !self.panics.contains(&seen.crash.message)));
        }
        if self.before.len() == LINES_BEFORE_MAX {
            self.before.pop_front();
        }
        self.before.push_back(line.to_owned());
    }
}

fn language_begun_by(line: &str) -> Option<Language> {
    let languages = [
        (Language::GoRace, line.starts_with("WARNING: DATA RACE")),
        (Language::Go, go::begins(line)),
        (Language::Rust, rust::begins(line)),
        (Language::Python, python::begins(line)),
        (Language::Stack, stack::is_frame(line)),
    ];
    languages.into_iter().find_map(|(language, begins)| begins.then_some(language))
}
