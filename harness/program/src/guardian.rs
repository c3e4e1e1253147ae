//! A small process between us and the subject, which leaves nothing running.
//!
//! It holds one end of a socket. When we write to the other end or close it, even by dying of
//! SIGKILL, or when the subject exits, it kills the subject's process group. On Linux it also
//! adopts and kills whatever left that group. It is forked from a program with threads, so it
//! makes system calls only: it never allocates, locks or panics.

use crate::Exit;
use crashloop_core::Cutoff;
use std::ffi::CStr;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::Duration;
use std::{mem, ptr, thread};

/// Where the guardian keeps its end of the socket.
const LINE: RawFd = 0;
const KILL: u8 = b'K';
const TERMINATE: u8 = b'T';
const CUTOFF_POLL: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub(crate) struct Guardian {
    child: Child,
    line: Arc<UnixStream>,
    exit: Option<Exit>,
}

impl Guardian {
    /// Runs `command` in a process group of its own. `held` stay open until all of it has ended.
    pub fn spawn(mut command: Command, held: &[RawFd]) -> io::Result<Self> {
        let (line, theirs) = UnixStream::pair()?;
        let kept = [&[theirs.as_raw_fd()], held].concat();
        // SAFETY: `split` makes only async-signal-safe calls.
        unsafe { command.process_group(0).pre_exec(move || split(&kept)) };
        Ok(Self { child: command.spawn()?, line: Arc::new(line), exit: None })
    }

    /// The guardian's own id. The subject and all that it started are its descendants.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// How the subject ended, once it and all its descendants have.
    pub fn wait(&mut self, timeout: Duration) -> Option<Exit> {
        use std::os::fd::AsFd;
        if self.exit.is_none() && is_readable(self.line.as_fd(), timeout) {
            let mut status = [0; 4];
            let told = (&*self.line).read_exact(&mut status);
            let status = told.map_or(libc::SIGKILL, |()| i32::from_ne_bytes(status));
            self.exit = Some(Exit::from_wait_status(status));
        }
        self.exit
    }

    pub fn terminate(&mut self) {
        let _ = (&*self.line).write_all(&[TERMINATE]);
    }

    /// Kills the subject from another thread once `cutoff` has come.
    pub fn kill_at(&self, cutoff: Cutoff) -> io::Result<()> {
        let line = Arc::downgrade(&self.line);
        let watch = move || {
            while line.strong_count() > 0 && !cutoff.has_come() {
                thread::sleep(CUTOFF_POLL);
            }
            let _ = line.upgrade().map(|line| (&*line).write_all(&[KILL]));
        };
        thread::Builder::new().name("crashloop-cutoff".into()).spawn(watch).map(drop)
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        let _ = (&*self.line).write_all(&[KILL]);
        let _ = self.child.wait();
    }
}

/// Whether a read would return at once, with data or with the end.
pub(crate) fn is_readable(fd: BorrowedFd<'_>, timeout: Duration) -> bool {
    let mut entry = libc::pollfd { fd: fd.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    let milliseconds = timeout.as_micros().div_ceil(1000).try_into().unwrap_or(i32::MAX);
    // SAFETY: `entry` is one valid `pollfd`.
    unsafe { libc::poll(&mut entry, 1, milliseconds) > 0 }
}

/// Returns in the process that becomes the subject, and never in the guardian.
fn split(kept: &[RawFd]) -> io::Result<()> {
    // SAFETY: plain system calls, on memory that this frame owns.
    unsafe {
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
        let mut all = mem::zeroed();
        let mut before = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_SETMASK, &all, &mut before);
        match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                libc::setpgid(0, 0);
                #[cfg(target_os = "linux")]
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::sigprocmask(libc::SIG_SETMASK, &before, ptr::null_mut());
                Ok(())
            }
            subject => {
                libc::setpgid(subject, subject);
                keep_only(kept, c"subject-guard");
                guard(subject)
            }
        }
    }
}

/// Moves up to three descriptors to 0, 1 and 2, closes the rest, and names the process. Any other
/// descriptor would keep one of our pipes, sockets or locks open.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables, reason = "only Linux takes a name"))]
pub(crate) unsafe fn keep_only(kept: &[RawFd], name: &CStr) {
    // SAFETY: nothing in this process uses those descriptors again.
    unsafe {
        for (fd, number) in kept.iter().zip(0..) {
            libc::dup2(*fd, number);
        }
        #[cfg(target_os = "linux")]
        {
            libc::prctl(libc::PR_SET_NAME, name.as_ptr());
            if libc::syscall(libc::SYS_close_range, kept.len(), u32::MAX, 0) == 0 {
                return;
            }
        }
        for fd in
            kept.len() as RawFd..libc::sysconf(libc::_SC_OPEN_MAX).clamp(1024, 1 << 16) as RawFd
        {
            libc::close(fd);
        }
    }
}

unsafe fn guard(subject: libc::pid_t) -> ! {
    extern "C" fn wake(_: libc::c_int) {}
    // SAFETY: plain system calls, on memory that this frame owns.
    unsafe {
        libc::signal(libc::SIGCHLD, wake as *const () as libc::sighandler_t);
        let mut all_but_child = mem::zeroed();
        libc::sigfillset(&mut all_but_child);
        libc::sigdelset(&mut all_but_child, libc::SIGCHLD);
        while !has_ended(subject) {
            let mut readable = mem::zeroed();
            libc::FD_SET(LINE, &mut readable);
            let none = ptr::null_mut();
            if libc::pselect(LINE + 1, &mut readable, none, none, ptr::null(), &all_but_child) < 1 {
                continue;
            }
            let mut order = 0u8;
            libc::read(LINE, (&raw mut order).cast(), 1);
            if order != TERMINATE {
                break;
            }
            libc::kill(-subject, libc::SIGTERM);
        }
        // The subject is not reaped yet, so its id cannot have passed to another process.
        libc::kill(-subject, libc::SIGKILL);
        libc::kill(subject, libc::SIGKILL);
        let mut status = 0;
        libc::waitpid(subject, &mut status, 0);
        while kill_adopted() && libc::wait(ptr::null_mut()) > 0 {}
        libc::write(LINE, (&raw const status).cast(), 4);
        libc::_exit(0)
    }
}

/// Reaps adopted processes that have ended, but not the subject.
unsafe fn has_ended(subject: libc::pid_t) -> bool {
    loop {
        // SAFETY: `info` is zeroed, so its id is 0 unless `waitid` has set it.
        unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            libc::waitid(libc::P_ALL, 0, &mut info, libc::WEXITED | libc::WNOHANG | libc::WNOWAIT);
            match info.si_pid() {
                0 => return false,
                ended if ended == subject => return true,
                adopted => libc::waitpid(adopted, ptr::null_mut(), 0),
            };
        }
    }
}

/// Kills the guardian's children, and says whether there were any.
unsafe fn kill_adopted() -> bool {
    let mut list = [0u8; 4096];
    // SAFETY: the read stays within `list`. An id counts only with the space after it, so one that
    // was cut short is left for the next round.
    unsafe {
        let file = libc::open(c"/proc/thread-self/children".as_ptr(), libc::O_RDONLY);
        let length = libc::read(file, list.as_mut_ptr().cast(), list.len());
        libc::close(file);
        let mut id: libc::pid_t = 0;
        for byte in list.iter().take(length.max(0) as usize) {
            if byte.is_ascii_digit() {
                id = id.wrapping_mul(10).wrapping_add((byte - b'0').into());
            } else if id > 0 {
                libc::kill(mem::take(&mut id), libc::SIGKILL);
            }
        }
        length > 0
    }
}
