//! Establishes that the program and our servers are all asleep, with nothing on its way between them.
//!
//! Threads are looked at one after another, so one could wake another that has already been seen.
//! But then it has used CPU time, so the look counts only if that is the same before and after.

use super::connections::Connections;
use super::obstacle::Obstacle;
use super::process::{Activity, Poller, Process};
use super::x86_64;
use crate::net::Network;
use crate::sockets::descendants;
use crate::task::{self, NewestId, State, Thread};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// What the program is doing.
#[derive(Debug)]
pub enum Look {
    /// It or one of our servers is at work, or something is on its way.
    Busy,
    /// Nothing will happen until time passes.
    Idle(Idle),
    /// It may be idle, but its time cannot be skipped now.
    Real(Obstacle),
}

/// A moment at which the program was idle, from which its clock may jump.
#[derive(Debug)]
pub struct Idle {
    cpu_time: Duration,
    pub(super) pollers: Vec<Poller>,
    pub(super) at: Instant,
}

#[derive(Debug)]
pub(super) struct Watched {
    /// The guardian of the running program.
    root: Option<u32>,
    pub processes: Vec<Process>,
    /// The ports that we serve.
    pub ports: BTreeSet<u16>,
    /// Our threads that talk to the program, but for the one that looks.
    pub threads: Vec<Thread>,
    connections: Connections,
    newest_id: NewestId,
    /// The newest thread of the machine when `processes` was listed.
    listed_at: Option<u32>,
}

impl Watched {
    pub fn new(network: &Network) -> Self {
        let (connections, newest_id) = (Connections::new(network), NewestId::new());
        let (processes, ports, threads) = Default::default();
        Self { root: None, processes, ports, threads, connections, newest_id, listed_at: None }
    }

    pub fn follow(&mut self, root: Option<u32>) {
        (self.root, self.listed_at) = (root, None);
        self.processes.clear();
    }

    /// `offset` is that of the clock, which any new Go process is given.
    pub fn look(&mut self, offset: Duration) -> Look {
        let cpu_time = self.cpu_time();
        let has_changed = self.list_processes();
        if let Some(refusal) = self.processes.iter().find_map(Process::refusal) {
            return Look::Real(refusal);
        }
        if self.root.is_some() && !self.processes.iter().any(Process::is_go) {
            // It may be about to run a Go program, or to be reported as ended.
            self.listed_at = None;
            return Look::Real(Obstacle::NotGo);
        }
        // While the clock is right anyway, a start is left undisturbed, since its races depend on that.
        if !offset.is_zero() && self.patch(offset)
            || has_changed
            || !self.are_our_threads_in_epoll()
        {
            return Look::Busy;
        }
        let (mut pollers, mut obstacle) = (Vec::new(), None);
        for process in &mut self.processes {
            match process.activity() {
                Activity::Changed => {
                    self.listed_at = None;
                    return Look::Busy;
                }
                Activity::Busy => return Look::Busy,
                Activity::Idle(poller) => pollers.extend(poller),
                Activity::Waiting(why) => obstacle = Some(why),
            }
        }
        if !self.are_our_threads_asleep() {
            return Look::Busy;
        }
        let at = Instant::now();
        let ids = self.processes.iter().map(|process| process.id);
        match (self.connections.is_any_in_flight(ids, &self.ports), obstacle) {
            _ if self.cpu_time() != cpu_time => Look::Busy,
            (Err(obstacle), _) | (_, Some(obstacle)) => Look::Real(obstacle),
            (Ok(true), _) => Look::Busy,
            (Ok(false), _) if self.patch(offset) => Look::Busy,
            (Ok(false), _) => Look::Idle(Idle { cpu_time, pollers, at }),
        }
    }

    /// Whether nothing has woken since `idle`.
    pub fn is_still(&self, idle: &Idle) -> bool {
        self.are_our_threads_asleep()
            && self.processes.iter().all(Process::are_pollers_asleep)
            && self.cpu_time() == idle.cpu_time
    }

    /// Says whether there is anything new.
    fn list_processes(&mut self) -> bool {
        let newest = self.newest_id.get();
        let Some(root) = self.root.filter(|_| newest.is_none() || newest != self.listed_at) else {
            return false;
        };
        self.listed_at = newest;
        let ids = descendants(root);
        let count = self.processes.len();
        self.processes.retain(|process| ids.contains(&process.id));
        let mut has_changed = self.processes.len() != count;
        for id in ids {
            if self.processes.iter().all(|process| process.id != id) {
                self.processes.push(Process::new(id));
            }
        }
        for process in &mut self.processes {
            has_changed |= process.refresh();
        }
        has_changed
    }

    /// Says whether any process needed it.
    fn patch(&mut self, offset: Duration) -> bool {
        let mut has_patched = false;
        for process in self.processes.iter_mut().filter(|it| it.needs_a_patch()) {
            process.patch(offset);
            has_patched = true;
        }
        has_patched
    }

    fn are_our_threads_in_epoll(&self) -> bool {
        self.threads.iter().all(|thread| matches!(thread.state(), State::Blocked(number, _) if x86_64::is_epoll(number)))
    }

    fn are_our_threads_asleep(&self) -> bool {
        self.threads.iter().all(Thread::is_asleep)
    }

    fn cpu_time(&self) -> Duration {
        let ours = self.threads.iter().map(|thread| task::thread_cpu_time(thread.id));
        self.processes.iter().map(|it| task::process_cpu_time(it.id)).chain(ours).sum()
    }
}
