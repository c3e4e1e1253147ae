//! What one copy of a program runs in: a sandbox or this machine, and a virtual clock or the real one.

use crate::clock::Clock;
use crate::launch::{Launch, LaunchError, Mode};
use crate::net::Network;
use crate::sandbox::Sandbox;
use crashloop_core::Notes;
use std::sync::Arc;

/// Clones share it. By default, it is this machine's own network and the real clock.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// Where the program and all that we serve it listen.
    pub network: Network,
    /// The time of the program, and of all that we serve it.
    pub clock: Clock,
}

impl Environment {
    /// As `launch` asks, as far as this machine allows. What it does not allow is noted, or is an
    /// error if the user insists on it.
    pub fn new(launch: &Launch, notes: &Notes) -> Result<Self, LaunchError> {
        let network = match (launch.sandbox != Mode::Off).then(private_network) {
            None => Network::default(),
            Some(Ok(network)) => network,
            Some(Err(refusal)) if launch.sandbox == Mode::On => return Err(refusal),
            Some(Err(refusal)) => {
                notes.note(format!("running without a sandbox: {refusal}"));
                Network::default()
            }
        };
        let mut environment = Self { network, clock: Clock::default() };
        if launch.clock != Mode::Off {
            match Clock::new(&environment.network) {
                Ok(clock) => environment.clock = clock,
                Err(obstacle) => environment.keep_real_clock(obstacle, launch, notes)?,
            }
        }
        Ok(environment)
    }

    /// A separate one of the same kind, for a further copy of the program.
    pub fn another(&self) -> Result<Self, LaunchError> {
        let network = if self.is_sandboxed() { private_network()? } else { Network::default() };
        let clock = self.clock.is_virtual().then(|| Clock::new(&network).ok()).flatten();
        Ok(Self { network, clock: clock.unwrap_or_default() })
    }

    /// Whether it has namespaces of its own.
    pub fn is_sandboxed(&self) -> bool {
        self.network.0.is_some()
    }

    /// Whether copies of the program that `launch` starts can run side by side, as far as its flags tell.
    pub fn allows_copies(&self, launch: &Launch) -> bool {
        self.is_sandboxed() || launch.port.is_none() && launch.cert_dir.is_none()
    }

    /// Gives up the virtual clock for this reason, with a note, unless the user insists on it.
    pub fn keep_real_clock(
        &self,
        reason: impl ToString,
        launch: &Launch,
        notes: &Notes,
    ) -> Result<(), LaunchError> {
        if launch.clock == Mode::On {
            return Err(LaunchError::NoVirtualClock(reason.to_string()));
        }
        self.clock.turn_off();
        notes.note(format!("running on the real clock: {}", reason.to_string()));
        Ok(())
    }

    pub(crate) fn note_what_it_lacks(&self, launch: &Launch, notes: &Notes) {
        let has_volumes = !launch.pod.files.is_empty() || !launch.pod.cert_dirs.is_empty();
        if has_volumes && !self.is_sandboxed() {
            notes.note("the Deployment's volumes are not mounted, since that takes a sandbox");
        }
    }

    /// After calibration: says what keeps the clock from jumping, if anything does.
    pub(crate) fn judge_clock(&self, launch: &Launch, notes: &Notes) -> Result<(), LaunchError> {
        if let Some(obstacle) = self.clock.obstacle() {
            return self.keep_real_clock(obstacle, launch, notes);
        }
        if let Some(obstacle) = self.clock.held_by() {
            notes.note(format!("the clock is real for as long as {obstacle}"));
        }
        Ok(())
    }

    pub(crate) fn sandbox(&self) -> Option<&Sandbox> {
        self.network.0.as_deref()
    }
}

fn private_network() -> Result<Network, LaunchError> {
    Ok(Network(Some(Arc::new(Sandbox::new().map_err(LaunchError::NoNamespaces)?))))
}
