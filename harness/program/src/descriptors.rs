//! Waiting on descriptors, passing them to our small helper processes, and closing the rest there.
//!
//! All but [`inherited`] make system calls only, so a fork of a program with threads may use them.

use rustix::cmsg_space;
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use std::ffi::CStr;
use std::fs;
use std::io::{IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::ops::RangeInclusive;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::time::Duration;

/// The most descriptors in one message.
const PASSED_MAX: usize = 4;

#[cfg(target_os = "linux")]
const FLAGS: (SendFlags, RecvFlags) = (SendFlags::NOSIGNAL, RecvFlags::CMSG_CLOEXEC);
#[cfg(not(target_os = "linux"))]
const FLAGS: (SendFlags, RecvFlags) = (SendFlags::empty(), RecvFlags::empty());

/// Whether a read would return at once, with data or with the end.
pub(crate) fn is_readable(fd: BorrowedFd<'_>, timeout: Duration) -> bool {
    let mut entry = libc::pollfd { fd: fd.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    let milliseconds = timeout.as_micros().div_ceil(1000).try_into().unwrap_or(i32::MAX);
    // SAFETY: `entry` is one valid `pollfd`.
    unsafe { libc::poll(&mut entry, 1, milliseconds) > 0 }
}

/// Sends `bytes` over a Unix socket, and with them copies of `descriptors`.
pub(crate) fn send(
    socket: BorrowedFd<'_>,
    bytes: &[u8],
    descriptors: &[BorrowedFd<'_>],
) -> Result<(), Errno> {
    let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(PASSED_MAX))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() && !control.push(SendAncillaryMessage::ScmRights(descriptors)) {
        return Err(Errno::MSGSIZE);
    }
    retry_on_intr(|| net::sendmsg(socket, &[IoSlice::new(bytes)], &mut control, FLAGS.0)).map(drop)
}

/// Returns how many of `bytes` it has filled, and the descriptors that came with them.
pub(crate) fn receive<const COUNT: usize>(
    socket: BorrowedFd<'_>,
    bytes: &mut [u8],
) -> Result<(usize, [Option<OwnedFd>; COUNT]), Errno> {
    let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(PASSED_MAX))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let message = retry_on_intr(|| {
        net::recvmsg(socket, &mut [IoSliceMut::new(bytes)], &mut control, FLAGS.1)
    })?;
    let descriptors = match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut passed)) => std::array::from_fn(|_| passed.next()),
        _ => [const { None }; COUNT],
    };
    Ok((message.bytes, descriptors))
}

/// Those that any program which we run inherits, as from `3< config.yaml` in the user's shell.
pub(crate) fn inherited() -> Vec<RawFd> {
    let entries = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    numbers.filter(|fd| is_inherited(*fd)).collect()
}

pub(crate) fn is_inherited(fd: RawFd) -> bool {
    // SAFETY: it only reads a flag, and fails if the descriptor is closed.
    unsafe { libc::fcntl(fd, libc::F_GETFD) == 0 }
}

/// Makes this fork a helper: blocks its signals, names it, and closes every descriptor but `kept`,
/// which are sorted. Any other would keep one of our pipes, sockets or locks open. Returns the
/// signal mask that it had.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables, reason = "only Linux takes a name"))]
pub(crate) unsafe fn become_helper(name: &CStr, kept: &[RawFd]) -> libc::sigset_t {
    // SAFETY: plain system calls. Nothing in this process uses the closed descriptors again.
    unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_SETMASK, &all, &mut before);
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_NAME, name.as_ptr());
        let mut first = 0;
        for fd in kept {
            close(first..=fd - 1);
            first = fd + 1;
        }
        close(first..=RawFd::MAX);
        before
    }
}

unsafe fn close(range: RangeInclusive<RawFd>) {
    let (first, last) = range.into_inner();
    if first > last {
        return;
    }
    // SAFETY: the caller has no more use for them.
    unsafe {
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, first, last, 0) == 0 {
            return;
        }
        let limit = libc::sysconf(libc::_SC_OPEN_MAX).clamp(1024, 1 << 16) as RawFd;
        for fd in first..=last.min(limit) {
            libc::close(fd);
        }
    }
}
