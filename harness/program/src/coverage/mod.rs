//! The live counters of a Go program that was built with `-cover`.
//!
//! They are read from the memory of our own descendants, and so is the table of the lines that they
//! count. That needs no clean exit, and works whatever a wrapper script does to the environment.

mod code;
mod counters;
mod cursor;
mod executable;
mod exit_file;
mod generated;
mod layout;
mod metadata;
mod process;
#[allow(unsafe_code, reason = "std has no process_vm_writev")]
mod scatter;

pub(crate) use executable::is_go;

use crate::sockets::descendants;
use crate::{Launch, LaunchError};
use counters::{Counters, Extent};
use crashloop_core::Coverage;
use exit_file::CoverDir;
use layout::Layout;
use process::{Lack, Process};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Reads that nobody has asked for are at least this far apart, and this many times their own cost.
const GLANCE_GAP_MIN: Duration = Duration::from_millis(10);
const GLANCE_COST_FACTOR: u32 = 50;
/// Looking for new processes gets rarer as the program gets older.
const SEARCH_GAP_MAX: Duration = Duration::from_secs(1);
/// Above this, the blocks that nobody has taken are rid of repeats.
const UNTAKEN_MAX: usize = 1 << 18;

/// Follows the processes of one copy of a program, over all its starts.
#[derive(Debug)]
pub(crate) struct Meter {
    coverage: Coverage,
    cover_dir: CoverDir,
    working_folder: PathBuf,
    /// The guardian, and when the program was started, while it runs and is measured.
    root: Option<(u32, Instant)>,
    /// One for each binary, which is nearly always one.
    layouts: Vec<Layout>,
    /// Each process, and the index of its layout.
    processes: Vec<(Counters, usize)>,
    untaken: Vec<u32>,
    next_search: Instant,
    next_glance: Instant,
}

impl Meter {
    /// Adds `GOCOVERDIR` to `variables` unless the user has set it, since Go warns without it.
    pub fn new(
        launch: &Launch,
        work_dir: &Path,
        variables: &mut Vec<(String, String)>,
    ) -> Result<Self, LaunchError> {
        let working_folder = launch.folder.clone().unwrap_or_else(|| ".".into());
        Ok(Self {
            coverage: launch.coverage.clone(),
            cover_dir: CoverDir::choose(work_dir, &working_folder, variables)?,
            working_folder,
            root: None,
            layouts: Vec::new(),
            processes: Vec::new(),
            untaken: Vec::new(),
            next_search: Instant::now(),
            next_glance: Instant::now(),
        })
    }

    /// Measures the descendants of `root`, which has just started the program.
    pub fn follow(&mut self, root: u32) {
        self.root = Some((root, Instant::now()));
        self.next_search = Instant::now();
    }

    /// Reads all counters now. It is for a program that has come up or is about to be stopped, so
    /// if it has none, the run is told.
    pub fn read(&mut self) {
        let lack = self.search();
        self.read_processes(Extent::All);
        match lack.filter(|_| !self.coverage.has_counters()) {
            None | Some(Lack::Starting) => {}
            Some(Lack::NotGo) => self.coverage.lacks_counters(None),
            Some(lack) => self.coverage.lacks_counters(Some(lack.to_string())),
        }
    }

    /// Reads them unless that was done just now. A process that panics takes its counters with it.
    pub fn glance(&mut self) {
        if self.root.is_some() && Instant::now() >= self.next_glance && self.coverage.has_counters()
        {
            self.search_if_due();
            self.read_processes(Extent::All);
        }
    }

    /// The ids of the main module's blocks that have run since the last call.
    pub fn take_blocks(&mut self) -> Vec<u32> {
        if self.processes.is_empty() && self.coverage.has_counters() {
            self.search();
        }
        self.search_if_due();
        let is_due = Instant::now() >= self.next_glance;
        self.read_processes(if is_due { Extent::All } else { Extent::Own });
        self.processes.iter_mut().for_each(|(counters, _)| counters.is_serving = true);
        self.drop_repeats();
        std::mem::take(&mut self.untaken)
    }

    /// The processes have ended. Those that did so cleanly have left their last counts in a file.
    pub fn finish(&mut self) {
        for (counters, index) in std::mem::take(&mut self.processes) {
            let layout = &mut self.layouts[index];
            let file = self.cover_dir.file_of(counters.process());
            let ran = counters.ran_before_exit(&file.unwrap_or_default(), layout);
            layout.record(&ran, &self.coverage, &mut self.untaken);
        }
        self.root = None;
        self.cover_dir.turn_over();
    }

    /// Looks for new processes, unless that was done lately.
    pub fn search_if_due(&mut self) {
        if Instant::now() >= self.next_search {
            self.search();
        }
    }

    /// Says why some process has no counters.
    fn search(&mut self) -> Option<Lack> {
        let ((root, started), mut lack) = (self.root?, None);
        for id in descendants(root) {
            if self.processes.iter().any(|(it, _)| it.process().id == id && !it.has_ended()) {
                continue;
            }
            match Process::open(id, &self.working_folder) {
                Ok(process) => self.add(process),
                Err(its_own) => lack = lack.max(Some(its_own)),
            }
        }
        let gap = if self.processes.is_empty() { started.elapsed() / 4 } else { SEARCH_GAP_MAX };
        self.next_search = Instant::now() + gap.clamp(GLANCE_GAP_MIN, SEARCH_GAP_MAX);
        lack
    }

    fn add(&mut self, process: Process) {
        let known = self.layouts.iter().position(|layout| layout.is_of(&process));
        let index = known.unwrap_or_else(|| {
            self.layouts.push(Layout::new(&process, &self.coverage));
            self.layouts.len() - 1
        });
        self.processes.push((Counters::new(process), index));
    }

    fn read_processes(&mut self, extent: Extent) {
        let began = Instant::now();
        for (counters, index) in &mut self.processes {
            let layout = &mut self.layouts[*index];
            let ran = counters.read(extent, layout);
            // A new block may have called a function whose counters we have yet to find.
            if layout.record(&ran, &self.coverage, &mut self.untaken) && extent == Extent::Own {
                let ran = counters.read(Extent::All, layout);
                layout.record(&ran, &self.coverage, &mut self.untaken);
            }
        }
        if self.untaken.len() > UNTAKEN_MAX {
            self.drop_repeats();
        }
        if extent == Extent::All {
            let gap = (began.elapsed() * GLANCE_COST_FACTOR).clamp(GLANCE_GAP_MIN, SEARCH_GAP_MAX);
            self.next_glance = Instant::now() + gap;
        }
    }

    fn drop_repeats(&mut self) {
        self.untaken.sort_unstable();
        self.untaken.dedup();
    }
}
