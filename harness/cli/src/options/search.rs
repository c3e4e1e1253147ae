//! The flags of a search.

use super::{OutputOptions, duration, unknown};
use clap::{Args, value_parser};
use crashloop_core::{CheckInfo, Shard};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Search")]
pub struct SearchOptions {
    /// Random seed [default: random, and printed]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Budget for the search, such as 30s, counted from the end of calibration
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub time: Option<Duration>,
    /// The whole run ends by then, with its reports [default: --time, plus the longer of --time
    /// and 2m]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub deadline: Option<Duration>,
    /// A budget in cases instead
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub cases: Option<u64>,
    /// Run only this check; repeats
    #[arg(long, value_name = "NAME")]
    pub check: Vec<String>,
    /// Leave out this check; repeats
    #[arg(long, value_name = "NAME")]
    pub skip: Vec<String>,
    /// How many subjects to run side by side
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    pub jobs: Option<u16>,
    /// Run one of N slices of the cases; count from 1 to N, or from 0 to N-1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    pub shard: Option<Shard>,
    /// Findings saved in this folder are known, and do not fail the run
    #[arg(long, value_name = "DIR")]
    pub baseline: Vec<PathBuf>,
    /// Where the reports and findings go
    #[arg(long, value_name = "DIR", default_value = "reports/latest")]
    pub out: PathBuf,
    /// Also write the report as Markdown
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
    #[command(flatten)]
    pub output: OutputOptions,
}

impl SearchOptions {
    /// Which of `checks` are left out by `--check` and `--skip`.
    pub fn skipped(&self, checks: &[CheckInfo]) -> Result<Vec<String>, String> {
        let mut names: Vec<String> = checks.iter().map(|check| check.name.to_owned()).collect();
        names.sort();
        names.dedup();
        if let Some(name) = self.check.iter().chain(&self.skip).find(|name| !names.contains(name)) {
            return Err(unknown("check", name, names.iter().map(String::as_str)));
        }
        let (chosen, skipped): (Vec<_>, _) = names.into_iter().partition(|name| {
            (self.check.is_empty() || self.check.contains(name)) && !self.skip.contains(name)
        });
        if chosen.is_empty() {
            return Err("--check and --skip leave no check to run".to_owned());
        }
        Ok(skipped)
    }
}

/// Shard 0 is shard N, so a Kubernetes Indexed Job and a CI matrix can both count as they do.
fn shard(words: &str) -> Result<Shard, String> {
    let number = |digits: &str| digits.parse::<u32>().ok().map(u64::from);
    match words.split_once('/').and_then(|(index, count)| number(index).zip(number(count))) {
        Some((index, count @ 1..)) if index <= count => {
            Ok(Shard { index: (index + count - 1) % count, count })
        }
        _ => Err("write it as I/N, such as 2/4, with I at most N".to_owned()),
    }
}
