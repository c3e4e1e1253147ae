//! A binding, through the API server's model to the controller of `empty-annotations`.

#![no_main]

use crashloop_empty_annotations::{Release, probe};
use crashloop_fuzz::{Probe, json, mutate_with, variant};
use serde_json::Value;

thread_local!(static CONTROLLER: Probe<Value> =
    Probe::new(probe(variant(&[("fixed", Release::FIXED), ("buggy", Release::BUGGY)]))));

mutate_with!(json::mutate);

libfuzzer_sys::fuzz_target!(|bytes| {
    if let Ok(binding) = serde_json::from_slice(bytes) {
        CONTROLLER.with(|controller| controller.assert_holds(&binding));
    }
});
