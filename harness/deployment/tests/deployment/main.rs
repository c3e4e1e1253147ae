//! From manifests to what a program gets.

mod cluster;
mod support;
mod variables;
mod volumes;
mod workloads;
