//! The flags that say how to start an outside program.

use clap::Args;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Subject")]
pub struct SubjectOptions {
    /// The program to test, and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<String>,
}
