//! Searching the example `small-webhook`, with each of its flaws and with none.

mod blame;
mod chain;
mod fidelity;
mod flaws;
mod guided;
mod hangs;
mod hostile;
mod kubelet;
mod manifests;
mod noise;
mod registration;
mod sound;
mod startup;
mod support;
