//! The crate as its users see it.

mod broker;
mod broker_faults;
mod clients;
mod cloudevents;
mod correct_agents;
mod faulty_agents;
mod guidance;
mod recorder;
mod samples;
mod support;
mod upstreams;
