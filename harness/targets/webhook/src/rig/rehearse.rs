//! The first starts, which find the subject's port and, for each path, a call that it answers.
//!
//! Later starts send those calls, so that a failure there is the start's and not the input's.

use super::exchange::Exchange;
use super::startup::SETTLE;
use super::{Log, Rig};
use crate::call::{Answer, Call, Fault, Reply};
use crate::fact::Fact;
use crate::plan;
use crate::step::Step;
use crate::wire::Wire;
use crashloop_core::Trouble;
use crashloop_program::net::SendError;
use crashloop_program::{CrashKind, Unserved};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

/// Where controller-runtime serves unless it is told otherwise.
const CONVENTIONAL_PORT: u16 = 9443;
/// Any other port of its own is tried after this long, and this often.
const OTHER_PORTS_PERIOD: Duration = Duration::from_millis(500);
const DEATHS_MAX: usize = 4;
/// While a path fails, it is started again within these bounds: the start may be to blame.
const TRIES_MAX: usize = 8;
const TRYING_TIME_MAX: Duration = Duration::from_millis(1500);
const REPLY_TIME_MAX: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(20);
const TAIL_LINES: usize = 15;

pub(super) struct Rehearsal {
    opened: Instant,
    /// Whether a path may take its time to appear.
    is_patient: bool,
    replies: BTreeMap<String, (Arc<Call>, Reply)>,
}

impl Rig<'_> {
    pub(super) fn rehearse(&mut self) -> Result<(), Trouble> {
        let (began, steps) = (Instant::now(), plan::greetings(self.manifests));
        let (mut best, mut deaths, mut doubtful) = (BTreeMap::new(), 0, Vec::new());
        for tries in 1..=TRIES_MAX {
            self.boot()?;
            if let Err(unserved) = self.await_service() {
                let is_fatal = self.note_death();
                let output = self.program.tail(TAIL_LINES);
                deaths += 1;
                match unserved {
                    Unserved::Ended(_) if deaths < DEATHS_MAX || deaths < tries || is_fatal => {
                        continue;
                    }
                    Unserved::Ended(_) => {
                        let cause =
                            format!("{unserved}, {deaths} times; its last output:\n{output}");
                        return Err(Trouble::new("start the subject", cause));
                    }
                    _ => {
                        let last =
                            output.lines().last().map(|it| format!("; its last output: {it}"));
                        let last = last.unwrap_or_default();
                        self.life.unserved =
                            Some(format!("the subject is not serving: {unserved}{last}"));
                        return Ok(());
                    }
                }
            }
            for (path, (call, reply)) in self.greet(&steps) {
                if !matches!(best.get(&path), Some((_, Ok(_)))) {
                    best.insert(path, (call, reply));
                }
            }
            doubtful.push(std::mem::replace(&mut self.log, Log::new()).without_calls());
            let is_worth_another = |(_, reply): &(_, Reply)| {
                reply
                    .as_ref()
                    .is_err_and(|it| !matches!(it, Fault::ProtocolError(_)) && !it.is_time_out())
            };
            if !best.values().any(is_worth_another) || began.elapsed() >= TRYING_TIME_MAX {
                break;
            }
        }
        // A crash that a plain request always causes is found, and shrunk, as that request's.
        if best.values().all(|(_, reply)| !reply.as_ref().is_err_and(|it| !it.is_absence())) {
            doubtful.into_iter().for_each(|log| self.life.keep(log));
        }
        self.learn(best);
        Ok(())
    }

    /// Keeps the evidence, and says whether it is one that no bad set-up explains.
    fn note_death(&mut self) -> bool {
        let sightings = self.program.aftermath(Duration::ZERO);
        let is_fatal =
            sightings.iter().any(|it| matches!(it.kind, CrashKind::Fatal | CrashKind::Race));
        self.record(sightings);
        self.life.keep(std::mem::replace(&mut self.log, Log::new()));
        is_fatal
    }

    fn await_service(&mut self) -> Result<(), Unserved> {
        let (patience, mut tried) = (self.life.patience, BTreeMap::new());
        let port = self.program.await_port(patience, |program, port| {
            let last = tried.entry(port).or_insert_with(Instant::now);
            let is_due = port != program.probe_port() && last.elapsed() >= OTHER_PORTS_PERIOD;
            is_due.then(|| *last = Instant::now());
            port == CONVENTIONAL_PORT || is_due && Wire::is_served_on(port, program.certificates())
        })?;
        self.life.has_listened = true;
        self.wire = Wire::new(port, self.program.certificates());
        self.log.fact(Fact::Seen("the port is open".to_owned()));
        self.program.await_ready(patience)?;
        let settle = self.setup.settle.unwrap_or(SETTLE);
        let passed =
            self.program.poll(settle, |it| (it.seems_ready() != Some(false)).then_some(()))?;
        self.life.heeds_conventional_probe = passed.is_some();
        Ok(())
    }

    fn greet(&mut self, steps: &[Step]) -> BTreeMap<String, (Arc<Call>, Reply)> {
        self.absent.clear();
        let (manifests, opened, mut replies) = (self.manifests, Instant::now(), BTreeMap::new());
        for step in steps {
            let guessed = match step {
                Step::Convert(it) => Some(manifests.bundle.kind_of(&it.objects[0].mutant.sample))
                    .filter(|kind| manifests.converter_of(kind).is_some_and(|it| it.is_guessed)),
                _ => None,
            };
            let is_patient = guessed.is_none() || manifests.hooks.is_empty();
            self.life.rehearsal = Some(Rehearsal { opened, is_patient, replies: BTreeMap::new() });
            self.life.is_sound = true;
            self.take(step);
            let mut got = self.life.rehearsal.take().map(|it| it.replies).unwrap_or_default();
            let is_unserved = |(_, reply): &(_, Reply)| {
                matches!(reply, Ok(Answer::Refused { .. }) | Err(Fault::ProtocolError(_)))
                    || matches!(reply, Err(Fault::Status { code, .. }) if *code != 500)
            };
            if let Some(kind) = guessed.filter(|_| got.values().any(is_unserved)) {
                self.unconverted.insert(kind.kind);
                self.absent.retain(|path| !got.contains_key(path));
                got.clear();
            }
            let has_hung =
                got.values().any(|(_, reply)| reply.as_ref().is_err_and(Fault::is_time_out));
            got.extend(replies);
            replies = got;
            if has_hung || !self.program.is_running() {
                break;
            }
        }
        self.life.is_sound =
            replies.values().all(|(_, reply)| reply.is_ok()) && !self.log.has_crash();
        replies
    }

    /// Asks until the path answers, or has had the time that a start may take.
    pub(super) fn ask_patiently(&mut self, call: &Arc<Call>) -> Option<Answer> {
        let (asked, mut is_first) = (Instant::now(), true);
        loop {
            let sent = Instant::now();
            let Exchange { reply, sightings, .. } = self.exchange(call, REPLY_TIME_MAX)?;
            let Rehearsal { opened, is_patient, .. } = *self.life.rehearsal.as_ref()?;
            let is_final = match &reply {
                _ if !self.program.is_running() => true,
                Ok(_) | Err(Fault::ProtocolError(_) | Fault::Send(SendError::Tls(_))) => true,
                Err(fault) if fault.is_time_out() => !is_first,
                Err(fault) if fault.is_absence() => {
                    !is_patient || sent - opened >= self.wait_for(true)
                }
                Err(_) => sent - asked >= self.wait_for(false),
            };
            if is_first || is_final {
                self.record_call(call, &reply, true);
            }
            self.record(sightings);
            if is_final {
                if reply.as_ref().is_err_and(Fault::is_absence) && self.program.is_running() {
                    self.absent.insert(call.path().to_owned());
                }
                self.life.slowest_path = self.life.slowest_path.max(match reply {
                    Ok(_) if !is_first => asked.elapsed(),
                    _ => Duration::ZERO,
                });
                let replies = &mut self.life.rehearsal.as_mut()?.replies;
                replies.entry(call.path().to_owned()).or_insert((Arc::clone(call), reply.clone()));
                return reply.ok();
            }
            is_first = false;
            thread::sleep(RETRY_PAUSE);
        }
    }

    fn learn(&mut self, best: BTreeMap<String, (Arc<Call>, Reply)>) {
        let service = |call: &Call| call.question.endpoint().service.clone();
        let answered =
            best.values().filter(|(_, reply)| !reply.as_ref().is_err_and(Fault::is_absence));
        let served: Vec<String> = answered.map(|(call, _)| service(call)).collect();
        let mut covered = self.coverage.lock();
        self.absent.retain(|path| !matches!(best.get(path), Some((_, Ok(_)))));
        for (path, (call, reply)) in best {
            let is_absent = self.absent.contains(&path);
            match reply {
                Err(Fault::Send(SendError::Tls(cause))) => {
                    self.life.unserved = Some(format!(
                        "no TLS with the subject ({cause}): it must serve the tls.crt and tls.key of \
                         {{cert_dir}}, or of the folder that --cert-dir names"
                    ));
                }
                _ if is_absent && !served.is_empty() && !served.contains(&service(&call)) => {
                    let service = service(&call);
                    covered.notes.insert(format!("not tested: {path}, which {service} serves"));
                    covered.left_out.insert(path);
                }
                Ok(_) => self.life.greetings.push(call),
                Err(_) if is_absent => self.life.greetings.push(call),
                Err(_) => {}
            }
        }
        for converter in self.manifests.converters.iter().filter(|it| it.is_guessed) {
            let (kind, path) = (&converter.versions[0].kind, &converter.endpoint.path);
            let is_wrong = self.unconverted.contains(kind);
            covered.left_out.extend(is_wrong.then(|| path.clone()));
            covered.notes.insert(match is_wrong {
                true => format!("conversion of {kind} is not tested: its CRD names no webhook"),
                false => {
                    format!("the CRD of {kind} names no conversion webhook: {path} is taken for it")
                }
            });
        }
    }
}
