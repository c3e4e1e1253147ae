//! The test's end of a worker process.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, thread};

use crashloop_core::Trouble;

use super::death::death;
use super::protocol::{Message, RESULTS};
use super::role::{ROLE, role};
use crate::world::{Job, Output};

/// How long the worker's test may take to reach its simulation.
const START_MAX: Duration = Duration::from_secs(120);
/// How long the worker's test may take to unwind, which removes its temporary files.
const STOP_MAX: Duration = Duration::from_secs(5);
const PRINTED_BYTES_MAX: u64 = 64 << 10;
/// By default glibc grows a thread's heap by a system call for each page. A fork is short-lived, so
/// its allocator may reserve plenty, give nothing back, and keep freed blocks at hand.
const MALLOC_TUNABLES: &str = "glibc.malloc.top_pad=8388608:glibc.malloc.mmap_threshold=4194304:\
                               glibc.malloc.tcache_count=1000";

pub(crate) struct Worker {
    process: Child,
    socket: BufReader<UnixStream>,
    /// Its standard output and error.
    printed: File,
}

impl Worker {
    /// Starts a worker for the simulation that this thread is at, or says why there can be none.
    pub fn start() -> Result<Self, String> {
        let Some(role) = role(std::process::id()) else {
            return Err("the simulation does not run on the test's own thread".to_owned());
        };
        if env::var_os(ROLE).is_some() {
            return Err("the simulation runs under another".to_owned());
        }
        let mut worker =
            Self::spawn(&role).map_err(|it| format!("no worker could be started: {it}"))?;
        match worker.greet() {
            Ok(Message::Refused(reason)) => Err(reason),
            Ok(_) => Ok(worker),
            Err(_) => Err("run again by itself, the test did not reach its simulation".to_owned()),
        }
    }

    fn spawn(role: &str) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let printed = tempfile::tempfile()?;
        let mut command = Command::new(env::current_exe()?);
        match thread::current().name() {
            Some("main") | None => command.args(env::args_os().skip(1)),
            Some(test) => command.args([test, "--exact", "--include-ignored", "--nocapture"]),
        };
        command.env(ROLE, role).env("RUST_TEST_THREADS", "1").stdin(OwnedFd::from(theirs));
        if env::var_os("GLIBC_TUNABLES").is_none() {
            command.env("GLIBC_TUNABLES", MALLOC_TUNABLES);
        }
        // A controller that makes a client of its own must not reach a real cluster.
        command.env("KUBECONFIG", "/dev/null");
        command.env_remove("KUBERNETES_SERVICE_HOST").env_remove("KUBERNETES_SERVICE_PORT");
        let process = command.stdout(printed.try_clone()?).stderr(printed.try_clone()?).spawn()?;
        Ok(Self { process, socket: BufReader::new(ours), printed })
    }

    /// Each earlier result is a line, and an empty line says that the worker is to serve.
    fn greet(&mut self) -> io::Result<Message> {
        let mut socket = self.socket.get_ref();
        socket.set_write_timeout(Some(START_MAX))?;
        socket.set_read_timeout(Some(START_MAX))?;
        RESULTS
            .with_borrow(|all| all.iter().try_for_each(|result| writeln!(socket, "{result}")))?;
        writeln!(socket)?;
        let greeting = self.receive()?;
        self.socket.get_ref().set_read_timeout(None)?;
        self.take_printed()?;
        Ok(greeting)
    }

    /// Returns the run's output, and what the controller printed.
    pub fn run(&mut self, job: &Job) -> Result<(Vec<Output>, String), Trouble> {
        self.exchange(job).map_err(|cause| Trouble::new("reach the worker process", cause))
    }

    fn exchange(&mut self, job: &Job) -> io::Result<(Vec<Output>, String)> {
        let line = format!("{} {}\n", job.seed(), serde_json::to_string(job)?);
        self.socket.get_mut().write_all(line.as_bytes())?;
        let mut outputs = Vec::new();
        let mut is_done = false;
        let status = loop {
            match self.receive()? {
                Message::Output(output) => outputs.push(output),
                Message::Done => is_done = true,
                Message::Reaped(status) => break ExitStatus::from_raw(status),
                Message::Ready | Message::Refused(_) => {}
            }
        };
        let printed = self.take_printed()?;
        if !is_done {
            let at = outputs.iter().rev().find_map(|output| match output {
                Output::Event(event) => Some(event.at),
                _ => None,
            });
            outputs.push(death(job, status, at.unwrap_or_default(), &printed));
        }
        Ok((outputs, printed))
    }

    /// Skips a line that a dying fork left unfinished.
    fn receive(&mut self) -> io::Result<Message> {
        let mut line = Vec::new();
        while self.socket.read_until(b'\n', &mut line)? > 0 {
            if let Ok(message) = serde_json::from_slice(&line) {
                return Ok(message);
            }
            line.clear();
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }

    fn take_printed(&mut self) -> io::Result<String> {
        let length = self.printed.stream_position()?;
        let mut tail = Vec::new();
        if length > 0 {
            self.printed.seek(SeekFrom::Start(length.saturating_sub(PRINTED_BYTES_MAX)))?;
            self.printed.read_to_end(&mut tail)?;
            self.printed.set_len(0)?;
            self.printed.rewind()?;
        }
        Ok(String::from_utf8_lossy(&tail).into_owned())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.socket.get_ref().shutdown(Shutdown::Both);
        let began = Instant::now();
        while matches!(self.process.try_wait(), Ok(None)) && began.elapsed() < STOP_MAX {
            thread::sleep(Duration::from_millis(1));
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
