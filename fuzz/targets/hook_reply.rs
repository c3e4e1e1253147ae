//! A sync hook's reply, to the controller of `missing-status`.

#![no_main]

use crashloop_fuzz::{Probe, json, mutate_with, variant};
use crashloop_missing_status::{Release, probe};

thread_local!(static CONTROLLER: Probe<[u8]> = Probe::new(probe(variant(&[
    ("fixed", Release::FIXED),
    ("buggy", Release::BUGGY),
    ("upstream-fix", Release::UPSTREAM_FIX),
]))));

mutate_with!(json::mutate);

libfuzzer_sys::fuzz_target!(|reply| CONTROLLER.with(|controller| controller.assert_holds(reply)));
