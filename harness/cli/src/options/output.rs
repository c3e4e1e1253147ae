//! The flags that say how much a run tells, and what fails it.

use clap::{ArgAction, Args, ValueEnum};

#[derive(Args, Clone, Debug)]
pub struct OutputOptions {
    /// Whether findings against advice fail the run, or only warn
    #[arg(long, value_name = "WHAT", value_enum, default_value_t)]
    pub advice: Advice,
    /// Log each case, and each wait with why it ended; -vv adds the program's output
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Advice {
    #[default]
    Fail,
    Warn,
}
