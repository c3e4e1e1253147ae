//! A small process between us and the subject, which starts it and leaves nothing running.
//!
//! One guardian serves every start of a program. A fork of our own for each start would cost a page
//! fault at the next write to each page of our memory.
//!
//! With each start it is given one end of a socket. When we write to the other end or close it,
//! even by dying of SIGKILL, or when the subject exits, it kills the subject's process group. On
//! Linux it also adopts and kills whatever left that group.

mod exec;
mod process;

pub(crate) use exec::Exec;

use crate::Exit;
use crate::descriptors::{self, is_readable};
use crate::sandbox::Sandbox;
use crashloop_core::Cutoff;
use process::{KILL, START, TERMINATE};
use std::io::{self, PipeWriter, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

const CUTOFF_POLL: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub(crate) struct Guardian {
    child: Child,
    orders: UnixStream,
    subject: Option<Subject>,
    has_died: bool,
}

/// One start of the program.
#[derive(Debug)]
struct Subject {
    line: Arc<UnixStream>,
    exit: Option<Exit>,
}

impl Guardian {
    /// Starts a guardian for `exec`, inside any `sandbox`. `held` stay open until it has ended.
    pub fn spawn(exec: Exec, sandbox: Option<&Sandbox>, held: &[RawFd]) -> io::Result<Self> {
        let (orders, theirs) = UnixStream::pair()?;
        let inherited = descriptors::inherited();
        let mut kept = [&[0, 1, 2, theirs.as_raw_fd()], held, &inherited].concat();
        kept.sort_unstable();
        // No program is run: the fork exits in `pre_exec`.
        let mut command = Command::new("guardian");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        if let Some(sandbox) = sandbox {
            sandbox.admit(&mut command);
        }
        // SAFETY: `serve` makes only system calls.
        unsafe {
            command.pre_exec(move || process::serve(theirs.as_fd(), &kept, &inherited, &exec))
        };
        Ok(Self { child: command.spawn()?, orders, subject: None, has_died: false })
    }

    /// The guardian's own id. The subject and all that it started are its descendants.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Whether something has killed it, so that the next start needs another.
    pub fn has_died(&self) -> bool {
        self.has_died || is_readable(self.orders.as_fd(), Duration::ZERO)
    }

    /// Runs the program in a process group of its own, after stopping any that runs.
    pub fn start(&mut self, stdout: PipeWriter, stderr: PipeWriter) -> io::Result<()> {
        self.stop();
        let ((line, their_line), (mut errors, their_errors)) = (UnixStream::pair()?, io::pipe()?);
        let passed = [their_line.as_fd(), their_errors.as_fd(), stdout.as_fd(), stderr.as_fd()];
        descriptors::send(self.orders.as_fd(), &[START], &passed)?;
        drop(their_errors);
        self.subject = Some(Subject { line: Arc::new(line), exit: None });
        // A successful `exec` closes this pipe with nothing in it.
        let mut errno = [0; 4];
        let has_failed = errors.read_exact(&mut errno).is_ok();
        // Only now has it surely arrived. macOS may discard a socket that is closed on its way.
        drop(their_line);
        if has_failed {
            self.stop();
            return Err(io::Error::from_raw_os_error(i32::from_ne_bytes(errno)));
        }
        Ok(())
    }

    /// Whether the program was started, and has not been stopped since.
    pub fn has_subject(&self) -> bool {
        self.subject.is_some()
    }

    /// How the subject ended, once it and all its descendants have.
    pub fn wait(&mut self, timeout: Duration) -> Option<Exit> {
        let subject = self.subject.as_ref()?;
        if subject.exit.is_none() && is_readable(subject.line.as_fd(), timeout) {
            self.await_exit();
        }
        self.subject.as_ref()?.exit
    }

    pub fn terminate(&mut self) {
        self.order(TERMINATE);
    }

    /// Kills the subject and all that it started, and waits until they are gone.
    pub fn stop(&mut self) {
        self.order(KILL);
        self.await_exit();
        self.subject = None;
    }

    /// Kills the subject from another thread once `cutoff` has come.
    pub fn kill_at(&self, cutoff: Cutoff) -> io::Result<()> {
        let Some(subject) = &self.subject else { return Ok(()) };
        let line = Arc::downgrade(&subject.line);
        let watch = move || {
            while line.strong_count() > 0 && !cutoff.has_come() {
                thread::sleep(CUTOFF_POLL);
            }
            let _ = line.upgrade().map(|line| (&*line).write_all(&[KILL]));
        };
        thread::Builder::new().name("crashloop-cutoff".into()).spawn(watch).map(drop)
    }

    fn order(&self, order: u8) {
        if let Some(subject) = &self.subject {
            let _ = (&*subject.line).write_all(&[order]);
        }
    }

    fn await_exit(&mut self) {
        let Some(subject) = self.subject.as_mut().filter(|it| it.exit.is_none()) else { return };
        let mut status = [0; 4];
        let told = (&*subject.line).read_exact(&mut status);
        self.has_died |= told.is_err();
        let status = told.map_or(libc::SIGKILL, |()| i32::from_ne_bytes(status));
        subject.exit = Some(Exit::from_wait_status(status));
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        self.stop();
        let _ = self.orders.shutdown(Shutdown::Both);
        let _ = self.child.wait();
    }
}
