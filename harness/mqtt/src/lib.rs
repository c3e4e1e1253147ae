//! An embedded MQTT broker, a client for it, CloudEvents over MQTT, and the testing of agents.
//!
//! An [`Agent`] is any program that speaks MQTT, as a subject of the pipeline:
//!
//! ```no_run
//! use crashloop_core::{Origin, Search};
//! use crashloop_mqtt::{Agent, Setup};
//! use crashloop_process::Launch;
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
#[allow(missing_docs)]
pub mod shim {
    #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
    pub struct Twist;
    impl std::fmt::Display for Twist {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            Ok(())
        }
    }
    impl crashloop_core::Step for Twist {}
    pub struct Upstreams;
    impl Upstreams {
        pub fn serve(_: &[(String, std::path::PathBuf)]) -> std::io::Result<Self> {
            Ok(Self)
        }
        pub fn urls(&self) -> Vec<(String, String)> {
            vec![]
        }
        pub fn fill(&self, _: &mut serde_json::Value) {}
        pub fn twists(&self) -> Vec<Twist> {
            vec![]
        }
        pub fn twist(&self, _: Option<&Twist>) {}
        pub fn take_calls(&self) -> Vec<String> {
            vec![]
        }
    }
}
