//! Deterministic simulation of kube-rs controllers.
