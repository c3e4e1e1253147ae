//! Running a case on one copy of the program.
//!
//! A [`WebhookRunner`] is the subject. It keeps a [`Server`], which is the program's process, from
//! case to case. A [`Chain`] takes one step through the webhooks as the API server would, and a
//! [`Sender`] delivers each review: a case's sender records and judges, and calibration's retries.

mod admission;
mod behaviour;
mod burst;
mod case;
mod chain;
mod conversion;
mod equivalent;
mod follow_up;
mod hang;
mod log;
mod mutation;
mod profile;
mod recent;
mod rotation;
mod runner;
mod server;
mod sigterm;
mod startup;
mod stored;
mod validity;

pub(crate) use chain::{Chain, Sender};
pub(crate) use log::CaseLog;
pub(crate) use runner::WebhookRunner;
pub(crate) use server::{Exchange, Server};
pub(crate) use startup::COLD_START;
