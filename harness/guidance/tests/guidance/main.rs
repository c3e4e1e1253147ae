//! Guidance, on a subject that runs in process.

mod corpus;
mod feedback;
mod fixed;
mod refusals;
mod toy;
