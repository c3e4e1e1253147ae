//! An embedded MQTT broker, a client for it, CloudEvents over MQTT, and the testing of agents.
//!
//! An [`Agent`] is any program that speaks MQTT, as a subject of the pipeline:
//!
//! ```no_run
//! use crashloop_core::{Origin, Search};
//! use crashloop_mqtt::{Agent, Setup};
//! use crashloop_program::Launch;
//!
//! let mut search = Search::new(7);
//! search.cases_max = Some(200);
//! let mut agent = Agent::new(Setup::new(Launch::new(["./agent", "--broker", "{broker}"])))?;
//! for finding in agent.search(&search, &Origin::new("mqtt", "agent"))?.findings {
//!     println!("{finding}");
//! }
//! # Ok::<(), crashloop_core::Trouble>(())
//! ```

mod agent;
mod broker;
mod checks;
mod client;
mod cloudevent;
mod fact;
mod message;
mod recorder;
mod sample;
mod saved;
mod tap;
mod wire;

pub use agent::{Agent, Input, News, Setup, Step, counts};
pub use broker::Broker;
pub use checks::checks;
pub use client::{Client, ClientError};
pub use cloudevent::{CloudEvent, EventError, Mode};
pub use fact::{Duty, Fact};
pub use message::Message;
pub use recorder::Recorder;
pub use sample::{Sample, SampleError};
pub use wire::published_in;
