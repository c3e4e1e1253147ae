//! Searching the example `small-webhook`, with each of its flaws and with none.

mod blame;
mod fidelity;
mod flaws;
mod guided;
mod hostile;
mod manifests;
mod noise;
mod sound;
mod startup;
mod support;
