//! Finds the crashes that reach production in Kubernetes controllers, webhooks and MQTT agents.
//!
//! Each area is a feature, and none is on by default.
//!
//! | Feature | What it gives |
//! |---|---|
//! | `sim` | `Simulation`: a kube-rs controller under seeded faults, in virtual time |
//! | `cluster` | the model of the API server, as a value or behind a `kube::Client` |
//! | `manifest` | reading, admitting and mutating Kubernetes objects |
//! | `proptest` | `manifest`, and its mutations as a proptest strategy |
//! | `race` | threads and sync types whose interleavings can be searched |
//! | `mqtt` | an embedded broker, a blocking client and CloudEvents |

pub use crashloop_core::{
    Case, CheckTally, Crash, Exhibit, FileError, Finding, Moment, Origin, Outcome, Replay,
    Reproduction, Schedule, StageTally, Step, Tally, Trouble, Turn, Verdict, Violation, WriteError,
};
#[cfg(feature = "sim")]
pub use crashloop_sim::Simulation;

/// Deterministic simulation of kube-rs controllers.
#[cfg(feature = "sim")]
pub mod sim {
    pub use crashloop_sim::{Error, Objects, Report, Simulation};
}

/// A model of the Kubernetes API server.
#[cfg(feature = "cluster")]
pub mod cluster {
    pub use crashloop_apiserver::{
        Answer, Api, ApiServer, ApiService, Background, Call, Change, Cluster, Event, EventKind,
        Key, Object, Status, Verb, WebhookCall,
    };
}

/// Reading Kubernetes objects, admitting them as the API server does, and mutating them.
#[cfg(feature = "manifest")]
pub mod manifest {
    pub use crashloop_manifest::{
        Bundle, BundleError, Cause, CrdError, Document, Edit, FieldError, Kind, ListType, Mutant,
        Mutator, Path, Problem, ReadError, Refusal, Scale, Schema, Segment, Stage, read_path,
        read_str,
    };
}

/// Threads and sync types that run for real, under seeded schedules, or under every schedule.
#[cfg(feature = "race")]
pub mod race {
    pub use crashloop_core::{Check, CheckInfo, Event, Happening, Judgement};
    pub use crashloop_race::{
        Exhaustive, JoinHandle, Journal, Mutex, MutexGuard, Proof, Signal, Word, exhaust, explore,
        go, note, now, sleep, spawn,
    };
}

/// An embedded MQTT broker, a blocking client, and CloudEvents over MQTT.
#[cfg(feature = "mqtt")]
pub mod mqtt {
    pub use crashloop_mqtt::{Broker, Client, ClientError, CloudEvent, EventError, Message, Mode};
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct LibraryPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/races.md")]
struct RacesPage;

#[cfg(doctest)]
#[doc = include_str!("../tests/released/library.md")]
struct ReleasedExamples;
