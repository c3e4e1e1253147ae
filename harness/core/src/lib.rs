//! The pipeline of crashloop: cases, checks, shrinking, findings and reports.

mod choices;

pub use choices::Choices;
