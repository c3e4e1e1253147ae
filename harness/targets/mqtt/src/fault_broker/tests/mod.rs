//! The broker against scripted clients. Its time stands still until a test moves it.

mod client;
mod conformance;
mod faults;
mod link;
mod mosquitto;
mod packets;
mod queries;
mod stage;
mod terms;
mod traffic;
mod websocket;
