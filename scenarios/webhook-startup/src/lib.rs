//! A webhook that is registered after the server's one injection pass keeps its nil logger.

mod checks;
mod deploy;
mod hook;
mod manager;
mod server;
mod subject;
mod terms;

pub use checks::checks;
pub use deploy::deploy;
pub use manager::{Main, Manager, SetUp, register_then_start, start_then_register};
pub use server::Library;
pub use terms::{Call, Fact, Http, Step};

use crashloop_core::{Case, Choices, Scenario, Variant};
use subject::Deployment;

const PATHS: [&str; 6] = [
    hook::CONVERSION_PATH,
    "/validate-hierarchies",
    "/validate-objects",
    "/validate-configurations",
    "/validate-anchors",
    "/validate-namespaces",
];
const SLEEPS: [u32; 5] = [1, 2, 4, 8, 16];
const STARTS: u64 = 100;
/// The window between a route and its injection is two moves wide, so it takes more tries.
const EARLY_STARTS: u64 = 320;
const EARLY_CALLS: usize = 2 * PATHS.len();

/// The steps of the start with this number, if there is to be one.
type Starts = fn(u64, Http) -> Option<Vec<Step>>;

/// The scenario, with its variants.
pub fn scenario() -> Scenario {
    let variant = |name, about, library, main: Main, starts: Starts| {
        let case = move |index, choices: &mut Choices| {
            let http = if choices.one_in(2) { Http::One } else { Http::Two };
            Some(Case::seeded(starts(index, http)?, choices.any()))
        };
        Variant::new(name, about, move || Deployment::new(library, main), case)
    };
    let usual =
        |name, about, library, starts| variant(name, about, library, start_then_register, starts);
    let reordered =
        |name, about, starts| variant(name, about, Library::ORIGINAL, register_then_start, starts);
    let leaves_a_hook_broken = |variant: Variant| {
        variant
            .fails("no-crash", "nil pointer dereference")
            .fails("hooks-answer", "HTTP/2 after start-up: stream reset: INTERNAL_ERROR")
            .fails("hooks-answer", "HTTP/1.1 after start-up: connection closed")
    };
    let broken = [
        usual("buggy", "only Start injects, and only once", Library::ORIGINAL, fresh),
        usual("sleep", "wait 1 to 16 s before registering", Library::ORIGINAL, sleeping),
        usual("lock-only", "a mutex on the map", Library::LOCKED, fresh),
    ];
    let others = [
        reordered("register-first", "register, then start; certificates exist", reinstalled),
        reordered("register-first-fresh", "the same on a fresh cluster", fresh)
            .fails("comes-up", "never listens"),
        usual(
            "upstream-fix",
            "Register adds the route, then injects",
            Library::UPSTREAM_FIX,
            fresh,
        ),
        usual("upstream-fix-early-request", "the same, called early", Library::UPSTREAM_FIX, early)
            .fails("no-crash", "nil pointer dereference")
            .fails("hooks-answer", "during start-up"),
        usual("fixed", "inject, then add the route; called early too", Library::FIXED, early),
    ];
    Scenario {
        name: "webhook-startup",
        incident: "a webhook registered after the server started keeps its nil logger",
        checks: checks().iter().map(|check| check.info()).collect(),
        variants: broken.map(leaves_a_hook_broken).into_iter().chain(others).collect(),
    }
}

fn hooks(http: Http) -> impl Iterator<Item = Step> {
    PATHS.into_iter().map(move |path| Step::Hook { path: path.to_owned(), http })
}

fn fresh(index: u64, http: Http) -> Option<Vec<Step>> {
    (index < STARTS).then(|| hooks(http).collect())
}

fn reinstalled(index: u64, http: Http) -> Option<Vec<Step>> {
    (index < STARTS).then(|| hooks(http).chain([Step::Certificates]).collect())
}

fn sleeping(index: u64, http: Http) -> Option<Vec<Step>> {
    let seconds = *SLEEPS.get((index / STARTS) as usize)?;
    Some(hooks(http).chain([Step::Sleep { seconds }]).collect())
}

fn early(index: u64, http: Http) -> Option<Vec<Step>> {
    let calls = PATHS.map(|path| Step::EarlyCall { path: path.to_owned(), http });
    (index < EARLY_STARTS)
        .then(|| hooks(http).chain(calls.iter().cycle().take(EARLY_CALLS).cloned()).collect())
}
