//! The flags for searching by coverage.

use clap::{Args, ValueEnum};
use std::path::PathBuf;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Coverage")]
pub struct GuidanceOptions {
    /// Cases that reached something new, kept between runs
    #[arg(long, value_name = "DIR")]
    pub corpus: Option<PathBuf>,
    /// Whether the program's own strings, and what earlier cases reached, shape the cases; coverage
    /// is measured either way
    #[arg(long, value_name = "MODE", value_enum, default_value_t)]
    pub guidance: Guidance,
    /// A pass needs this percentage of the statements of a program built with `go build -cover`
    #[arg(long, value_name = "N", value_parser = percentage)]
    pub min_coverage: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Guidance {
    #[default]
    On,
    Off,
}

impl GuidanceOptions {
    /// Whether the search is guided. It is an error if another flag needs that, and it is not.
    pub fn is_guided(&self) -> Result<bool, &'static str> {
        match (self.guidance, &self.corpus) {
            (Guidance::Off, Some(_)) => {
                Err("--corpus keeps what guidance finds, so it cannot go with --guidance off")
            }
            (guidance, _) => Ok(guidance == Guidance::On),
        }
    }
}

pub fn percentage(words: &str) -> Result<f64, &'static str> {
    let number = words.strip_suffix('%').unwrap_or(words).parse().ok();
    number.filter(|it| (0.0..=100.0).contains(it)).ok_or("write a number from 0 to 100")
}
