//! Starting the subject: as a case of its own, and to have it up for other cases.

use super::rehearse::Rehearsal;
use super::{Log, Rig};
use crate::call::{Call, Fault, Reply};
use crate::fact::Fact;
use crate::wire::{LANES, Wire};
use crashloop_core::Trouble;
use crashloop_program::Program;
use crashloop_program::net::SendError;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The tag of a cold start.
pub(crate) const COLD_START: &str = "cold start";
/// How long a path may take to appear once the port is open, unless the user says otherwise.
pub(super) const SETTLE: Duration = Duration::from_secs(5);
/// The same for one that is there and fails, or that has failed to appear before.
const SETTLE_SHORT: Duration = Duration::from_millis(500);
const RETRY_PAUSE: Duration = Duration::from_millis(5);
/// A second server, or a goroutine, can fail just after the paths have answered.
const LINGER: Duration = Duration::from_millis(10);
const HEALTH_TIME_MAX: Duration = Duration::from_secs(2);
const RESTARTS_MAX: usize = 10;
const STRAYS_MAX: usize = 16;
/// Ports from here on are the system's choice, so copies of a program do not collide on them.
const EPHEMERAL_PORT_MIN: u16 = 32768;

type Faults = BTreeMap<String, Fault>;

/// What is known of the subject's starts, and of its present process.
#[derive(Default)]
pub(super) struct Life {
    pub patience: Duration,
    pub rehearsal: Option<Rehearsal>,
    /// Why nothing can be tested.
    pub unserved: Option<String>,
    pub has_listened: bool,
    pub heeds_conventional_probe: bool,
    /// A call for each path.
    pub greetings: Vec<Arc<Call>>,
    pub slowest_path: Duration,
    /// Whether the process is fit for the next case.
    pub is_sound: bool,
    /// Starts that failed and were no case. The next cold start may hand one in.
    strays: Vec<Log>,
    hands_in_strays: bool,
}

impl Life {
    pub fn new(patience: Duration) -> Self {
        Self { patience, ..Self::default() }
    }

    pub fn keep(&mut self, log: Log) {
        if log.has_failure() && self.strays.len() < STRAYS_MAX {
            self.strays.push(log);
        }
    }
}

impl Rig<'_> {
    /// Why nothing can be tested, if so.
    pub fn unserved(&self) -> Option<&str> {
        self.life.unserved.as_deref()
    }

    pub fn has_listened(&self) -> bool {
        self.life.has_listened
    }

    /// A port that it opens without being told to, and that a second copy could not.
    pub fn fixed_port(&self) -> Option<u16> {
        let open = self.program.listening_ports().into_iter().chain([self.wire.port()]);
        let given = [self.program.port(), self.program.probe_port()];
        open.into_iter().find(|port| *port < EPHEMERAL_PORT_MIN && !given.contains(port))
    }

    /// From now on a cold start reports a failed start that was no case. Says how many there are.
    pub fn hand_in_strays(&mut self) -> usize {
        self.life.hands_in_strays = true;
        self.life.unserved = None;
        self.life.strays.len()
    }

    pub(super) fn cold_start(&mut self) -> Result<(), Trouble> {
        if self.life.hands_in_strays {
            self.log = self.life.strays.pop().unwrap_or_else(Log::new);
        } else if !self.program.is_cut_off() {
            self.start(true)?;
            if self.program.is_cut_off() {
                self.log = Log::new();
            } else {
                self.log.tag(COLD_START);
            }
        }
        Ok(())
    }

    pub(super) fn ensure_up(&mut self) -> Result<(), Trouble> {
        // One that has ended unseen stays as it is, so that the next call reports it.
        if self.life.is_sound && (self.program.is_running() || self.program.exit().is_some()) {
            return Ok(());
        }
        for _ in 0..RESTARTS_MAX {
            self.start(false)?;
            let log = std::mem::replace(&mut self.log, Log::new());
            if self.program.is_cut_off() {
                return Ok(());
            }
            self.life.keep(log);
            if self.life.is_sound {
                return Ok(());
            }
        }
        self.life.is_sound = true;
        if !self.program.is_running() {
            let reason = format!("the subject did not come up in {RESTARTS_MAX} starts in a row");
            let mut covered = self.coverage.lock();
            covered.is_down = true;
            covered.doubts.insert(reason.clone());
            self.life.unserved = Some(reason);
        }
        Ok(())
    }

    /// After a crash: one that is dying, or that now fails plain calls too, is replaced.
    pub(super) fn check_health(&mut self) {
        for call in self.present_greetings() {
            self.life.is_sound = self.life.is_sound
                && self.program.is_running()
                && call.read(&self.wire.send(&call, HEALTH_TIME_MAX)).is_ok();
        }
        let patience = if self.life.greetings.is_empty() { LINGER } else { Duration::ZERO };
        self.life.is_sound &= self.program.wait(patience).is_none() && self.program.is_running();
    }

    fn present_greetings(&self) -> Vec<Arc<Call>> {
        self.life.greetings.iter().filter(|it| !self.absent.contains(it.path())).cloned().collect()
    }

    pub(super) fn boot(&mut self) -> Result<(), Trouble> {
        self.program.stop();
        (self.log, self.life.is_sound) = (Log::new(), false);
        self.recent.clear();
        self.coverage.lock().boots += 1;
        self.program.start().map_err(|cause| Trouble::new("start the subject", cause))
    }

    /// How long a path may fail after a start. `may_appear` if it is not there yet.
    pub(super) fn wait_for(&self, may_appear: bool) -> Duration {
        let least = if may_appear { SETTLE } else { SETTLE_SHORT };
        self.setup.settle.unwrap_or(least.max(self.life.slowest_path * 3))
    }

    fn start(&mut self, is_case: bool) -> Result<(), Trouble> {
        self.boot()?;
        let (began, port) = (Instant::now(), self.wire.port());
        let heeds = self.life.heeds_conventional_probe;
        let probe =
            move |it: &Program| it.is_ready().or_else(|| heeds.then(|| it.seems_ready())?);
        let calls = if is_case { self.life.greetings.clone() } else { self.present_greetings() };
        let refused =
            || calls.iter().map(|it| (it.path().to_owned(), Fault::Send(SendError::Refused)));

        let mut was_ready = false;
        let opened = self.program.poll(self.life.patience, |program| {
            // The probe is asked first, so a port that is then closed was closed when it passed.
            let is_ready = is_case && !was_ready && probe(program) == Some(true);
            let is_open = program.listening_ports().contains(&port);
            was_ready |= is_ready && !is_open;
            is_open.then_some(())
        });
        let mut early: Faults = refused().filter(|_| was_ready).collect();
        let broken = if let Ok(Some(())) = opened {
            self.wire = Wire::new(port, self.program.certificates());
            self.log.fact(Fact::Seen("the port is open".to_owned()));
            self.call_until_up(&calls, is_case, probe, &mut early)
        } else {
            refused().collect()
        };
        let sightings = self.program.aftermath(if is_case { LINGER } else { Duration::ZERO });
        self.record(sightings);
        if !self.program.is_running() {
            return Ok(());
        }
        self.life.is_sound =
            opened == Ok(Some(())) && broken.keys().all(|it| self.absent.contains(it));
        early.retain(|path, _| !broken.contains_key(path));
        if self.setup.launch.ready.is_some() {
            self.log.fact(Fact::Readiness { failed: early.into_iter().collect() });
        } else {
            self.coverage.lock().early_probes += u32::from(is_case && !early.is_empty());
        }
        self.log
            .fact(Fact::Started { broken: broken.into_iter().collect(), waited: began.elapsed() });
        Ok(())
    }

    /// Returns the paths that stay broken. Those that fail once the probe has passed go to `early`.
    fn call_until_up(
        &mut self,
        calls: &[Arc<Call>],
        is_case: bool,
        probe: impl Fn(&Program) -> Option<bool>,
        early: &mut Faults,
    ) -> Faults {
        let (opened, mut since) = (Instant::now(), Instant::now());
        let (mut faults, mut is_ready, mut is_first) = (Faults::new(), false, true);
        loop {
            let said = if is_ready { Some(true) } else { probe(&self.program) };
            let is_news = said == Some(true) && !is_ready;
            if is_news {
                (is_ready, since) = (true, Instant::now());
                self.log.fact(Fact::Seen("the readiness probe passes".to_owned()));
            }
            // A path stays broken only if a call that began after its time was up still fails.
            let asked_after = since.elapsed();
            let is_due =
                |call: &&Arc<Call>| is_first || is_news || faults.contains_key(call.path());
            let due: Vec<Arc<Call>> = calls.iter().filter(is_due).cloned().collect();
            for (call, reply) in due.iter().zip(self.call_each(&due, is_case && is_first)) {
                let path = call.path().to_owned();
                let Err(fault) = reply else {
                    if faults.remove(&path).is_some() {
                        self.life.slowest_path = self.life.slowest_path.max(since.elapsed());
                        self.log.fact(Fact::Seen(format!("{path} answers")));
                    }
                    self.absent.remove(&path);
                    continue;
                };
                if is_ready {
                    early.entry(path.clone()).or_insert(fault.clone());
                }
                if faults.insert(path, fault.clone()).is_none() {
                    self.log.fact(Fact::Seen(format!("{call}: {fault}")));
                }
            }
            let sightings = self.program.aftermath(Duration::ZERO);
            self.record(sightings);
            is_first = false;
            let is_declared = self.setup.launch.ready.is_some();
            let is_starting = match is_declared {
                true => !is_ready && opened.elapsed() < self.life.patience,
                false => said == Some(false) && opened.elapsed() < self.wait_for(true),
            };
            let has_time = faults.iter().any(|(path, fault)| {
                asked_after < self.wait_for(fault.is_absence() && !self.absent.contains(path))
            });
            if !(is_starting || has_time) || self.program.is_cut_off() || !self.program.is_running()
            {
                return faults;
            }
            self.program.wait(RETRY_PAUSE.max(opened.elapsed() / 10));
        }
    }

    /// A reply for each call. `at_once`, each is sent on every lane, and a failure stands for all.
    fn call_each(&mut self, calls: &[Arc<Call>], at_once: bool) -> Vec<Reply> {
        let send = |wire: &mut Wire, call: &Call| match wire.send(call, Duration::MAX) {
            Err(SendError::Closed) => call.read(&wire.send(call, Duration::MAX)),
            received => call.read(&received),
        };
        self.coverage.lock().requests += (calls.len() * if at_once { LANES } else { 1 }) as u64;
        if !at_once {
            return calls.iter().map(|call| send(&mut self.wire, call)).collect();
        }
        let lanes = self.wire.in_lanes(|lane, wire| {
            // The last path to be registered is the likeliest to be caught half-way.
            let order = (0..calls.len()).rev().cycle().skip(lane).take(calls.len());
            Vec::from_iter(order.map(|index| (index, send(wire, &calls[index]))))
        });
        let mut replies: Vec<_> = lanes.into_iter().flatten().collect();
        replies.sort_by_key(|(index, reply)| (*index, reply.is_ok()));
        replies.dedup_by_key(|(index, _)| *index);
        replies.into_iter().map(|(_, reply)| reply).collect()
    }
}
