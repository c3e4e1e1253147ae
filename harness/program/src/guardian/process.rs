//! What runs in the guardian's own process.
//!
//! It is forked from a program with threads, so it makes system calls only: it never allocates,
//! locks or panics.

use super::exec::Exec;
use crate::descriptors::{become_helper, is_inherited, receive};
use rustix::io::{FdFlags, fcntl_setfd};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::{io, mem, ptr};

pub(super) const START: u8 = b'S';
pub(super) const KILL: u8 = b'K';
pub(super) const TERMINATE: u8 = b'T';

/// Runs `exec` once for each message on `orders`, and ends when that socket is closed.
/// `inherited` are those of the `kept` descriptors that are for the program.
pub(super) unsafe fn serve(
    orders: BorrowedFd<'_>,
    kept: &[RawFd],
    inherited: &[RawFd],
    exec: &Exec,
) -> ! {
    extern "C" fn wake(_: libc::c_int) {}
    // SAFETY: plain system calls, in a process with one thread.
    unsafe {
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
        let signal_mask = become_helper(c"subject-guard", kept);
        // Another thread may have put one of those numbers to a new use before the fork.
        for fd in inherited.iter().filter(|fd| !is_inherited(**fd)) {
            libc::close(*fd);
        }
        libc::signal(libc::SIGCHLD, wake as *const () as libc::sighandler_t);
        while let Ok((1, [Some(line), Some(errors), Some(stdout), Some(stderr)])) =
            receive(orders, &mut [0])
        {
            // Only Linux does this as they arrive.
            for descriptor in [&line, &errors, &stdout, &stderr] {
                let _ = fcntl_setfd(descriptor, FdFlags::CLOEXEC);
            }
            match libc::fork() {
                -1 => report(&errors, io::Error::last_os_error()),
                0 => {
                    report(&errors, become_subject(exec, [stdout, stderr], &signal_mask));
                    libc::_exit(1)
                }
                subject => {
                    libc::setpgid(subject, subject);
                    drop((errors, stdout, stderr));
                    let status = guard(subject, line.as_fd());
                    let _ = rustix::io::write(line, &status.to_ne_bytes());
                }
            }
        }
        libc::_exit(0)
    }
}

fn report(errors: &OwnedFd, cause: io::Error) {
    let _ = rustix::io::write(errors, &cause.raw_os_error().unwrap_or(libc::EIO).to_ne_bytes());
}

/// Returns only if the program cannot be run.
unsafe fn become_subject(
    exec: &Exec,
    [stdout, stderr]: [OwnedFd; 2],
    signal_mask: &libc::sigset_t,
) -> io::Error {
    // SAFETY: plain system calls, in a process with one thread.
    unsafe {
        libc::setpgid(0, 0);
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        libc::dup2(stdout.as_raw_fd(), libc::STDOUT_FILENO);
        libc::dup2(stderr.as_raw_fd(), libc::STDERR_FILENO);
        libc::sigprocmask(libc::SIG_SETMASK, signal_mask, ptr::null_mut());
        exec.run()
    }
}

/// Returns the wait status of `subject`, once it and all that it started have ended.
unsafe fn guard(subject: libc::pid_t, line: BorrowedFd<'_>) -> libc::c_int {
    let line = line.as_raw_fd();
    // SAFETY: plain system calls, on memory that this frame owns. `line` took one of the lowest
    // free numbers, so it fits the set.
    unsafe {
        let mut all_but_child = mem::zeroed();
        libc::sigfillset(&mut all_but_child);
        libc::sigdelset(&mut all_but_child, libc::SIGCHLD);
        while !has_ended(subject) {
            let mut readable = mem::zeroed();
            libc::FD_SET(line, &mut readable);
            let none = ptr::null_mut();
            if libc::pselect(line + 1, &mut readable, none, none, ptr::null(), &all_but_child) < 1 {
                continue;
            }
            let mut order = 0u8;
            libc::read(line, (&raw mut order).cast(), 1);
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
        status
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
