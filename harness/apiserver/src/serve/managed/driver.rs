//! Running the stand-in on a real API server. All that sends a request here blocks.

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use crashloop_core::lock;

use super::lag::is_lagging;
use super::mirror::{MIRRORED, Mirror, list_all, revision};
use super::setup::restore_namespaces;
use super::writes::Writer;
use crate::object::timestamp;
use crate::serve::remote::Address;
use crate::workloads::read::is_ready;
use crate::workloads::stand_in::{
    Memory, Objects, STAGED, Stage, World, next_stage, sort_for_advance,
};
use crate::{Object, Remote};

/// The controller manager has reacted once nothing has been written for this long, and nothing lags.
const QUIET_TIME: Duration = Duration::from_millis(100);
const POLL_PERIOD: Duration = Duration::from_millis(20);
/// The program under test may write all the time.
const QUIET_WAIT_MAX: Duration = Duration::from_secs(2);
/// The namespace controller is the slowest: it may look again only after 16 seconds.
const LAG_WAIT_MAX: Duration = Duration::from_secs(20);

pub(super) struct Driver {
    pub address: Address,
    /// Held for as long as requests are sent. `known` never is.
    pub turn: Mutex<()>,
    pub known: Mutex<Known>,
}

#[derive(Default)]
pub(super) struct Known {
    pub mirror: Mirror,
    pub memory: Memory,
    pub has_long_jobs: bool,
    /// Whether someone has written since the mirror was read.
    pub is_stale: bool,
    pub has_stage: bool,
    /// The states of objects, by revision, from which a stage has been tried.
    pub tried: BTreeSet<u64>,
    /// Those that a controller was waited for in vain, as when it is refused a Pod.
    pub given_up: BTreeSet<u64>,
    /// The first request that failed for no reason of the program's.
    pub failure: Option<String>,
}

impl Known {
    fn stage_of(&self, mirror: &Mirror, object: &Object, now: i64) -> Stage {
        if self.tried.contains(&object.revision()) {
            return Stage::default();
        }
        let (memory, has_long_jobs) = (&self.memory, self.has_long_jobs);
        next_stage(&World { objects: mirror, memory, now: &timestamp(now), has_long_jobs }, object)
    }

    /// Finds out whether any object has a next stage.
    pub fn review(&mut self) {
        let objects = STAGED.iter().flat_map(|resource| self.mirror.all(resource));
        let stages = Vec::from_iter(objects.map(|it| self.stage_of(&self.mirror, it, now())));
        self.has_stage = stages.iter().any(|stage| !stage.writes.is_empty());
        stages.iter().filter(|it| it.writes.is_empty()).for_each(|it| self.memory.record(it));
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

impl Driver {
    /// Runs `act` once no other such call does. If it fails, there is no more work.
    pub fn with_client<T: Default>(&self, act: impl FnOnce(&mut Remote) -> Result<T, String>) -> T {
        let _turn = lock(&self.turn);
        act(&mut Remote::new(self.address.clone())).unwrap_or_else(|why| {
            let mut known = lock(&self.known);
            known.failure.get_or_insert(why);
            (known.is_stale, known.has_stage) = (false, false);
            T::default()
        })
    }

    pub fn advance(&self, client: &mut Remote) -> Result<bool, String> {
        if lock(&self.known).is_stale {
            let before = revision(client)?;
            self.settle(client)?;
            let mirror = lock(&self.known).mirror.clone();
            let has_restored =
                restore_namespaces(client, &mirror, self.address.certificates.ca_pem())?;
            // The program sees what the controllers have made before it moves on.
            if has_restored || revision(client)? != before {
                return Ok(true);
            }
        }
        let has_moved = self.move_on(client);
        if has_moved {
            self.settle(client)?;
        }
        Ok(has_moved)
    }

    fn move_on(&self, client: &mut Remote) -> bool {
        let mirror = &mut lock(&self.known).mirror.clone();
        let mut objects = Vec::from_iter(STAGED.iter().flat_map(|it| mirror.all(it)).cloned());
        sort_for_advance(&mut objects);
        let mut writer = Writer { client, mirror, now: now() };
        for is_deadline in [false, true] {
            let mut has_moved = false;
            for object in &objects {
                let Some(object) = writer.mirror.get(object.key()).cloned() else { continue };
                let stage = lock(&self.known).stage_of(writer.mirror, &object, writer.now);
                if stage.writes.is_empty() || stage.is_deadline() != is_deadline {
                    continue;
                }
                // After a conflict the object has a new state, and is tried again.
                let outcome = stage.writes.iter().try_for_each(|write| writer.write(write));
                let mut known = lock(&self.known);
                known.tried.insert(object.revision());
                if outcome.is_ok() {
                    known.memory.record(&stage);
                }
                has_moved = true;
            }
            if has_moved {
                return true;
            }
        }
        false
    }

    /// Waits until the controller manager has reacted, and reads the mirror.
    pub fn settle(&self, client: &mut Remote) -> Result<(), String> {
        let began = Instant::now();
        // Until the new mirror is in place, there may be work.
        lock(&self.known).has_stage = true;
        loop {
            lock(&self.known).is_stale = false;
            let quiet = wait_for_quiet(client)?;
            let mirror = list_all(client, &MIRRORED)?;
            let has_changed = revision(client)? != quiet;
            let mut known = lock(&self.known);
            let lagging =
                mirror.values().filter(|it| is_lagging(&mirror, it)).map(Object::revision);
            let lagging = Vec::from_iter(lagging.filter(|it| !known.given_up.contains(it)));
            let is_moving = has_changed && began.elapsed() < QUIET_WAIT_MAX;
            if (lagging.is_empty() && !is_moving) || began.elapsed() > LAG_WAIT_MAX {
                known.given_up.extend(lagging);
                let available = take(&mut known.memory.available);
                let ready = mirror.values().filter(|it| is_ready(it));
                known.memory.available =
                    ready.filter_map(|it| available.get(it.uid())).cloned().collect();
                known.mirror = mirror;
                known.review();
                return Ok(());
            }
        }
    }
}

/// Gives the revision at which the writes have paused.
pub(super) fn wait_for_quiet(client: &mut Remote) -> Result<serde_json::Value, String> {
    let began = Instant::now();
    let (mut latest, mut since) = (revision(client)?, began);
    while since.elapsed() < QUIET_TIME && began.elapsed() < QUIET_WAIT_MAX {
        thread::sleep(POLL_PERIOD);
        let now = revision(client)?;
        if now != latest {
            (latest, since) = (now, Instant::now());
        }
    }
    Ok(latest)
}
