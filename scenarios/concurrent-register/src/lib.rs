//! Six threads register their webhooks in one Go map: `fatal error: concurrent map writes`.

mod checks;
mod program;
mod server;

pub use checks::checks;
pub use program::{Fact, Registration, start_up};
pub use server::{
    Register, Server, register_unlocked, register_with_one_lock, register_with_split_lock,
};

use crashloop_core::{
    Case, Check, Choices, Happening, History, Scenario, Subject, Trouble, Variant,
};
use crashloop_program::net::{Protocol, Relay};

const KINDS: [&str; 6] = ["core", "portal", "registry", "jobservice", "chartmuseum", "trivy"];
const STARTS: u64 = 200;

/// The scenario, with its variants.
pub fn scenario() -> Scenario {
    let variant = |name, about, register: Register| {
        let start = move || {
            let relay = Relay::start().map_err(|cause| Trouble::new("serve HTTPS", cause))?;
            Ok(Operator { register, relay })
        };
        Variant::new(name, about, start, case)
    };
    Scenario {
        name: "concurrent-register",
        incident: "six threads register their webhooks in one map, with no lock",
        checks: checks().iter().map(|check| check.info()).collect(),
        variants: vec![
            variant("buggy", "no lock", register_unlocked)
                .fails("no-crash", "fatal error: concurrent map writes"),
            variant(
                "split-lock",
                "the check and the insert locked apart",
                register_with_split_lock,
            )
            .fails("one-owner", "threads registered"),
            variant("fixed", "one lock around both", register_with_one_lock),
        ],
    }
}

/// In every other start, the six threads claim only two paths between them.
fn case(index: u64, choices: &mut Choices) -> Option<Case<Registration>> {
    let mut claims = KINDS;
    if index % 2 == 1 {
        claims.fill_with(|| KINDS[choices.below(2)]);
    }
    let steps = KINDS.iter().zip(claims).map(|(thread, kind)| Registration::new(thread, kind));
    (index < STARTS).then(|| Case::seeded(steps.collect(), choices.any()))
}

struct Operator {
    register: Register,
    relay: Relay,
}

impl Subject for Operator {
    type Step = Registration;
    type Fact = Fact;

    fn checks(&self) -> Vec<Box<dyn Check<Fact>>> {
        checks()
    }

    fn run(
        &mut self,
        case: &Case<Registration>,
        history: &mut History<Fact>,
    ) -> Result<(), Trouble> {
        let register = self.register;
        let steps = case.steps.clone();
        let program = move |journal| start_up(register, &steps, journal);
        crashloop_race::simulate(&case.schedule, history, program, |mut event, history| {
            if let Happening::Fact(Fact::Called(path, reply)) = &mut event.what {
                let seen = self.relay.post(Protocol::Http2, path, "{}", Some(reply.clone()));
                let seen = seen.and_then(|seen| seen.map_err(std::io::Error::other));
                *reply = seen.map_err(|cause| Trouble::new("call a hook", cause))?;
            }
            history.record(event);
            Ok(())
        })
    }
}
