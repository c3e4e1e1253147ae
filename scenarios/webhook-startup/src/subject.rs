//! Deploys under seeded schedules, with each exchange passed through real HTTPS.

use crate::{Fact, Http, Library, Main, Step, checks, deploy, hook};
use crashloop_core::{Case, Check, Happening, History, Subject, Trouble};
use crashloop_program::net::{Protocol, Relay};

pub(crate) struct Deployment {
    library: Library,
    main: Main,
    relay: Relay,
}

impl Deployment {
    pub fn new(library: Library, main: Main) -> Result<Self, Trouble> {
        let relay = Relay::start().map_err(|cause| Trouble::new("serve HTTPS", cause))?;
        Ok(Self { library, main, relay })
    }
}

impl Subject for Deployment {
    type Step = Step;
    type Fact = Fact;

    fn checks(&self) -> Vec<Box<dyn Check<Fact>>> {
        checks()
    }

    fn run(&mut self, case: &Case<Step>, history: &mut History<Fact>) -> Result<(), Trouble> {
        for step in &case.steps {
            if let Step::Sleep { seconds } = step {
                history.tag(format!("with a sleep of {seconds} s"));
            }
        }
        let library = self.library;
        let main = self.main;
        let steps = case.steps.clone();
        let program = move |journal| deploy(library, main, &steps, journal);
        crashloop_race::simulate(&case.schedule, history, program, |mut event, history| {
            if let Happening::Fact(Fact::Called(call)) = &mut event.what {
                let protocol =
                    if call.http == Http::One { Protocol::Http1 } else { Protocol::Http2 };
                let review = hook::review(&call.path);
                let handled = call.reply.clone().ok();
                let seen = self.relay.post(protocol, &call.path, review, handled);
                let seen = seen.map_err(|cause| Trouble::new("call a hook", cause))?;
                call.reply = seen.map_err(|broken| broken.to_string());
            }
            history.record(event);
            Ok(())
        })
    }
}
