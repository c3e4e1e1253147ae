//! Reading what the subject prints, in bounded memory.

use crate::DetectedCrash;
use crate::crash::{OutputRules, Scanner};
use crate::descriptors::is_readable;
use crate::unreached::Unreached;
use crashloop_core::{lock, text};
use std::collections::VecDeque;
use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

/// Its place among the streams.
const STDERR: usize = 1;
/// The rest of a longer line is dropped. A JSON log line holds a whole trace.
const LINE_BYTES_MAX: usize = 64 << 10;
const TAIL_LINES_MAX: usize = 200;
const TAIL_LINE_CHARS_MAX: usize = 500;
/// Enough for the stacks of some thousands of goroutines.
const DIVERTED_BYTES_MAX: usize = 16 << 20;
const CRASHES_MAX: usize = 256;
/// What a pipe holds. One read of this size sees all that was written before it.
const READ_BYTES_MAX: usize = 64 << 10;
/// A trace that has not grown for this long is whole.
const TRACE_QUIET: Duration = Duration::from_millis(25);
/// The same, for one that has so far only begun.
const TRACE_START_QUIET: Duration = Duration::from_millis(250);
const TRACE_WAIT_MAX: Duration = Duration::from_secs(1);

/// The standard output and error of one process. They are scanned apart, since they interleave.
#[derive(Debug)]
pub(crate) struct Output(Arc<Mutex<Shared>>);

#[derive(Debug)]
struct Shared {
    streams: Vec<Stream>,
    buffer: Vec<u8>,
    tail: VecDeque<String>,
    crashes: Vec<DetectedCrash>,
    unreached: Arc<Mutex<Unreached>>,
    bytes: u64,
    lines: u64,
    /// Once this is set, the standard error goes here and nowhere else.
    diverted: Option<Vec<u8>>,
}

#[derive(Debug)]
struct Stream {
    /// `None` after its end.
    pipe: Option<Arc<PipeReader>>,
    line: Vec<u8>,
    scanner: Scanner,
    heard: Instant,
}

impl Output {
    pub fn watch(
        pipes: [PipeReader; 2],
        rules: &Arc<OutputRules>,
        unreached: &Arc<Mutex<Unreached>>,
    ) -> io::Result<Self> {
        let pipes = pipes.map(Arc::new);
        let streams = pipes.iter().map(|pipe| Stream {
            pipe: Some(pipe.clone()),
            line: Vec::new(),
            scanner: Scanner::new(Arc::clone(rules)),
            heard: Instant::now(),
        });
        let output = Self(Arc::new(Mutex::new(Shared {
            streams: streams.collect(),
            buffer: vec![0; READ_BYTES_MAX],
            tail: VecDeque::new(),
            crashes: Vec::new(),
            unreached: Arc::clone(unreached),
            bytes: 0,
            lines: 0,
            diverted: None,
        })));
        for (index, pipe) in pipes.into_iter().enumerate() {
            let shared = Arc::downgrade(&output.0);
            let reader = thread::Builder::new().name("crashloop-output".into());
            reader.spawn(move || keep_drained(&pipe, index, &shared))?;
        }
        Ok(output)
    }

    /// The crashes since the last call, with every one that had begun to be printed before it.
    pub fn take_crashes(&self) -> Vec<DetectedCrash> {
        let started = Instant::now();
        loop {
            let mut shared = self.caught_up();
            let Shared { streams, crashes, .. } = &mut *shared;
            for Stream { scanner, heard, .. } in streams.iter_mut() {
                let quiet = if scanner.has_frames() { TRACE_QUIET } else { TRACE_START_QUIET };
                if heard.elapsed() >= quiet || started.elapsed() >= TRACE_WAIT_MAX {
                    scanner.finish(crashes);
                }
            }
            if !streams.iter().any(|stream| stream.scanner.is_in_trace()) {
                return std::mem::take(crashes);
            }
            drop(shared);
            thread::sleep(Duration::from_millis(2));
        }
    }

    pub fn tail(&self, lines_max: usize) -> String {
        let shared = self.caught_up();
        let unfinished = shared.streams.iter().filter(|stream| !stream.line.is_empty());
        let unfinished = unfinished.map(|stream| {
            text::abridge(&String::from_utf8_lossy(&stream.line), TAIL_LINE_CHARS_MAX)
        });
        let lines: Vec<String> = shared.tail.iter().cloned().chain(unfinished).collect();
        lines[lines.len().saturating_sub(lines_max)..].join("\n")
    }

    /// Sets aside all that comes on the standard error from now on.
    pub fn divert(&self) {
        self.caught_up().diverted = Some(Vec::new());
    }

    pub fn diverted(&self) -> String {
        String::from_utf8_lossy(self.caught_up().diverted.as_deref().unwrap_or_default()).into()
    }

    pub fn bytes(&self) -> u64 {
        self.caught_up().bytes
    }

    pub fn lines(&self) -> u64 {
        self.caught_up().lines
    }

    fn caught_up(&self) -> MutexGuard<'_, Shared> {
        let mut shared = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for index in 0..shared.streams.len() {
            // The second read finds the end of a stream that has one.
            let _ = shared.read(index) && shared.read(index);
        }
        shared
    }
}

/// Keeps the subject from blocking on a full pipe.
fn keep_drained(pipe: &PipeReader, index: usize, shared: &Weak<Mutex<Shared>>) {
    loop {
        is_readable(pipe.as_fd(), Duration::from_secs(1));
        let Some(shared) = shared.upgrade() else { return };
        let mut shared = shared.lock().unwrap_or_else(PoisonError::into_inner);
        shared.read(index);
        if shared.streams[index].pipe.is_none() {
            return;
        }
        drop(shared);
        // Lets other threads take the lock, and bounds the CPU that a flood costs.
        thread::sleep(Duration::from_millis(1));
    }
}

impl Shared {
    /// Takes in what is waiting, and says whether there was anything.
    fn read(&mut self, index: usize) -> bool {
        let Self { streams, buffer, tail, crashes, unreached, bytes, lines, diverted } = self;
        let Stream { pipe, line, scanner, heard } = &mut streams[index];
        let ready = pipe.as_deref().filter(|pipe| is_readable(pipe.as_fd(), Duration::ZERO));
        let Some(length) = ready.and_then(|mut pipe| pipe.read(buffer).ok()) else { return false };
        *heard = Instant::now();
        *bytes += length as u64;
        if let Some(diverted) = diverted.as_mut().filter(|_| index == STDERR && length > 0) {
            diverted.extend(&buffer[..length.min(DIVERTED_BYTES_MAX - diverted.len())]);
            return true;
        }
        let last: &[u8] = if line.is_empty() { b"" } else { b"\n" };
        let chunk = if length == 0 { last } else { &buffer[..length] };
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            line.extend(&piece[..piece.len().min(LINE_BYTES_MAX - line.len())]);
            if piece.ends_with(b"\n") {
                let whole = String::from_utf8_lossy(line);
                let whole = whole.trim_end_matches(['\r', '\n']);
                tracing::debug!("| {whole}");
                *lines += 1;
                scanner.feed(whole, crashes);
                lock(unreached).feed(whole);
                crashes.truncate(CRASHES_MAX);
                if tail.len() == TAIL_LINES_MAX {
                    tail.pop_front();
                }
                tail.push_back(text::abridge(whole, TAIL_LINE_CHARS_MAX));
                line.clear();
            }
        }
        if length == 0 {
            *pipe = None;
            scanner.finish(crashes);
        }
        length > 0
    }
}
