//! An embedded MQTT broker, a client for it, CloudEvents over MQTT, and the testing of agents.
//!
//! An agent is any program that speaks MQTT. [`search`] tests one:
//!
//! ```no_run
//! use crashloop_core::{Origin, Search};
//! use crashloop_mqtt::{Recorder, Setup, counts};
//! use crashloop_program::Launch;
//!
//! let mut search = Search::new(7);
//! search.cases_max = Some(200);
//! let setup = Setup::new(Launch::new(["./agent", "--broker", "{broker}"]));
//! let (recorder, origin) = (Recorder::start(&counts::ALL), Origin::new("mqtt", "agent"));
//! for finding in crashloop_mqtt::search(&setup, &recorder, &search, &origin, 1)?.findings {
//!     println!("{finding}");
//! }
//! # Ok::<(), crashloop_core::Trouble>(())
//! ```

mod agent;
mod background;
mod body;
mod broker;
mod calibrate;
mod cases;
mod checks;
mod client;
mod cloudevent;
mod cluster;
mod cut;
mod evidence;
mod fact;
mod fault_broker;
mod good_message;
mod input;
mod lease;
mod message;
mod profile;
mod recorder;
mod response;
mod run;
mod sample;
mod saved;
mod search;
mod setup;
mod step;
mod transcript;
mod variations;
mod wire;

pub use agent::Agent;
pub use broker::Broker;
pub use checks::checks;
pub use client::{Client, ClientError};
pub use cloudevent::{CloudEvent, EventError, Mode};
pub use cluster::installable;
pub use cut::{Cut, Refusal};
pub use evidence::{Answers, Count, Interruption, Load, Loads, Reaction, Reactions, Retries};
pub use fact::{Expectation, Fact};
pub use input::Input;
pub use message::Message;
pub use recorder::Recorder;
pub use run::counts;
pub use sample::{Files, FilesError, Sample, SampleError};
pub use search::{replay, search};
pub use setup::Setup;
pub use step::Step;
pub use transcript::Transcript;
pub use wire::published_in;
