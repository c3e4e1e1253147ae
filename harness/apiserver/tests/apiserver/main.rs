//! The API server model, against its specification, a real server and real clients.

mod admissible;
mod clients;
mod conformance;
mod differential;
mod garbage;
mod install;
mod invariants;
mod model;
mod outside_programs;
mod pod_scripts;
mod posted;
mod rbac;
mod review;
mod running;
mod support;
mod webhooks;
mod websocket;
mod workloads;
