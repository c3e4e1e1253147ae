//! Coverage in a report: its verdict under `--min-coverage`, and its part of `report.html`.

use super::{Chart, Part, Report, Series, chart};
use crate::coverage::{Reached, Share};
use crate::text::escape_controls;
use crate::{Origin, Outcome, Shard};
use maud::{Markup, html};

const KIND: &str = "coverage";
const FUNCTIONS_SHOWN_MAX: usize = 30;
const LINES_SHOWN_MAX: usize = 16;
/// A longer list starts folded.
const UNFOLDED_MAX: usize = 20;

impl Part {
    /// Whether it is no subject, but only says that `--min-coverage` is not met.
    pub fn is_shortfall(&self) -> bool {
        self.subject.kind == KIND
    }
}

impl Report {
    /// Keeps the run from passing while it reaches less than it must. A shard runs only some of the
    /// cases, so it needs only to have counters, and the merged report is judged.
    pub fn judge_coverage(&mut self) {
        self.parts.retain(|part| !part.is_shortfall());
        let is_left_to_the_merge = self.shard != Shard::WHOLE && self.coverage.total().is_some();
        if let Some(shortfall) = self.coverage.shortfall().filter(|_| !is_left_to_the_merge) {
            let mut part = Part::new(Origin::new(KIND, "min-coverage"), Outcome::default());
            part.outcome.doubt(shortfall);
            self.parts.push(part);
        }
    }
}

pub(super) fn render(reached: &Reached) -> Markup {
    let total = reached.total();
    html! {
        @if total.is_some() || !reached.behaviours.is_empty() { h2 { "What was reached" } }
        @if let Some(total) = total {
            p { b { (total) } " of the statements, with generated code left out." }
            div.charts { (chart::render(&over_time(reached))) }
            (packages(&reached.by_package()))
            (functions(reached))
        }
        @for (group, seen) in &reached.behaviours {
            details open[total.is_none() && seen.len() <= UNFOLDED_MAX] {
                summary { (escape_controls(group)) " (" (seen.len()) ")" }
                pre { @for what in seen { (escape_controls(what)) "\n" } }
            }
        }
    }
}

fn over_time(reached: &Reached) -> Chart {
    let line = |(points, number): (&Vec<(f64, f64)>, usize)| Series {
        name: if reached.over_time.len() > 1 { format!("run {number}") } else { "reached".into() },
        points: points.clone(),
    };
    let series = reached.over_time.iter().zip(1..=LINES_SHOWN_MAX).map(line).collect();
    Chart { title: "Statements, in percent".to_owned(), series }
}

fn packages(shares: &[(&str, Share)]) -> Markup {
    html! {
        details open[shares.len() <= UNFOLDED_MAX] {
            summary { "By package (" (shares.len()) ")" }
            table {
                tr { th { "Package" } th { "Statements reached" } }
                @for (path, share) in shares { tr { td { (escape_controls(path)) } td { (share) } } }
            }
        }
    }
}

fn functions(reached: &Reached) -> Markup {
    let unreached = reached.unreached_functions();
    html! {
        @if !unreached.is_empty() {
            details open {
                summary { "The largest functions that were never reached (" (unreached.len()) " in all)" }
                table {
                    tr { th { "Function" } th { "Statements" } th { "Where" } }
                    @for (file, function, statements) in unreached.iter().take(FUNCTIONS_SHOWN_MAX) {
                        tr {
                            td { code { (escape_controls(&function.name)) } }
                            td { (statements) }
                            td { (escape_controls(&file.path)) ":" (function.blocks[0].start.0) }
                        }
                    }
                }
            }
        }
    }
}
