//! The process that holds a sandbox's namespaces, and our end of the socket to it.
//!
//! It is forked from a program with threads, so it makes system calls only. It ends when the socket
//! is closed, even by our death, and the namespaces go with their last process.

use crate::descriptors::{self, become_helper};
use crate::unreached::Unreached;
use crashloop_core::lock;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::{self, MountPropagationFlags as Propagation};
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};
use socket2::{Domain, Protocol, Socket, Type};
use std::ffi::CStr;
use std::fs::{self, File};
use std::io;
use std::mem;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

/// An order is one of these bytes, and then three numbers or two paths.
const SOCKET: u8 = b'S';
const BEGIN_COVER: u8 = b'B';
const BIND: u8 = b'I';
const FINISH_COVER: u8 = b'F';
const ORDER_BYTES_MAX: usize = 1 + 2 * libc::PATH_MAX as usize;

#[derive(Debug)]
pub(crate) struct Sandbox {
    holder: Child,
    line: Mutex<OwnedFd>,
    /// In the order in which they are entered.
    namespaces: Arc<Vec<File>>,
    /// What the latest program in it says of its failed connections.
    unreached: Mutex<Arc<Mutex<Unreached>>>,
}

impl Sandbox {
    pub fn new() -> io::Result<Self> {
        let (line, theirs) = net::socketpair(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            SocketFlags::CLOEXEC,
            None,
        )?;
        // The program keeps its user and group, so its files have the same owner as outside.
        // SAFETY: these calls have no arguments, and cannot fail.
        let maps = unsafe { [libc::geteuid(), libc::getegid()] }.map(|id| format!("{id} {id} 1"));
        // No program is run: the fork exits in `pre_exec`.
        let mut command = Command::new("sandbox");
        let hold = move || {
            enter_new_namespaces(&maps)?;
            serve(theirs.as_fd())
        };
        // SAFETY: `hold` makes only system calls.
        let holder = unsafe { command.process_group(0).pre_exec(hold) }.spawn()?;
        let mut sandbox = Self {
            holder,
            line: Mutex::new(line),
            namespaces: Arc::default(),
            unreached: Mutex::default(),
        };
        let mut namespaces = Vec::new();
        for name in ["user", "net", "mnt"] {
            let theirs = File::open(format!("/proc/{}/ns/{name}", sandbox.holder.id()))?;
            let ours = fs::metadata(format!("/proc/self/ns/{name}"))?;
            if theirs.metadata()?.ino() != ours.ino() {
                namespaces.push(theirs);
            }
        }
        sandbox.namespaces = Arc::new(namespaces);
        Ok(sandbox)
    }

    /// A new socket of the private network.
    pub fn socket(
        &self,
        domain: Domain,
        kind: Type,
        protocol: Option<Protocol>,
    ) -> io::Result<Socket> {
        let numbers: [i32; 3] = [domain.into(), kind.into(), protocol.map_or(0, i32::from)];
        let mut order = vec![SOCKET];
        order.extend(numbers.into_iter().flat_map(i32::to_ne_bytes));
        let socket = self.ask(&order)?.ok_or_else(|| io::Error::other("too many open files"))?;
        Ok(socket.into())
    }

    /// Shows `private` in the place of `folder`, with the `kept` entries of `folder` still in it.
    /// `private` has an empty file or folder of the name of each.
    pub fn cover(&self, folder: &Path, private: &Path, kept: &[PathBuf]) -> io::Result<()> {
        let order = |what: u8, from: &Path, to: &Path| {
            let (from, to) = (from.as_os_str().as_bytes(), to.as_os_str().as_bytes());
            self.ask(&[&[what], from, b"\0", to, b"\0"].concat()).map(drop)
        };
        order(BEGIN_COVER, private, private)?;
        for name in kept {
            match order(BIND, &folder.join(name), &private.join(name)) {
                // It has been removed since it was listed.
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                result => result?,
            }
        }
        order(FINISH_COVER, private, folder)
    }

    /// Makes `command` run inside, in the root folder.
    pub fn admit(&self, command: &mut Command) {
        let namespaces = Arc::clone(&self.namespaces);
        let enter = move || {
            for namespace in namespaces.iter() {
                // SAFETY: a plain system call, on a descriptor that the closure owns.
                check(unsafe { libc::setns(namespace.as_raw_fd(), 0) })?;
            }
            Ok(())
        };
        // SAFETY: `enter` makes only system calls.
        unsafe { command.pre_exec(enter) };
    }

    /// Whether anything inside has tried to reach an address or a port that is not there.
    fn has_failed_connections(&self) -> bool {
        let read = |name| fs::read_to_string(format!("/proc/{}/net/{name}", self.holder.id()));
        let (ipv4, ipv6) = (read("snmp").unwrap_or_default(), read("snmp6").unwrap_or_default());
        // One file has a row of names above each row of counts, and the other a pair in each row.
        let rows: Vec<&str> = ipv4.lines().collect();
        let columns = rows.chunks_exact(2).flat_map(|it| it[0].split(' ').zip(it[1].split(' ')));
        let pairs = ipv6.lines().filter_map(|row| row.split_once('\t'));
        columns.chain(pairs).any(|(name, count)| {
            let failures = ["OutNoRoutes", "AttemptFails", "NoPorts"];
            count != "0" && failures.iter().any(|failure| name.trim_end().ends_with(failure))
        })
    }

    /// Takes the word of a program that will run in it for what it fails to reach.
    pub fn heed(&self, unreached: &Arc<Mutex<Unreached>>) {
        *lock(&self.unreached) = Arc::clone(unreached);
    }

    /// Whether a connection has failed that might succeed outside. One to a Pod or a Service would
    /// not, or would meet a server of this machine that happens to have that port.
    pub fn may_lack_the_outside(&self) -> bool {
        !lock(&lock(&self.unreached)).has_missed_only_the_cluster() && self.has_failed_connections()
    }

    /// Returns the descriptor that came with the reply, if any.
    fn ask(&self, order: &[u8]) -> io::Result<Option<OwnedFd>> {
        let line = lock(&self.line);
        descriptors::send(line.as_fd(), order, &[])?;
        let mut errno = [0; 4];
        let (length, [descriptor]) = descriptors::receive(line.as_fd(), &mut errno)?;
        match i32::from_ne_bytes(errno) {
            _ if length == 0 => Err(io::Error::other("the sandbox's process has ended")),
            0 => Ok(descriptor),
            errno => Err(io::Error::from_raw_os_error(errno)),
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = self.holder.kill();
        let _ = self.holder.wait();
    }
}

fn check(result: libc::c_int) -> Result<libc::c_int, Errno> {
    match result {
        -1 => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
        result => Ok(result),
    }
}

fn enter_new_namespaces([users, groups]: &[String; 2]) -> Result<(), Errno> {
    let write = |path: &CStr, text: &str| {
        let file = rustix::fs::open(path, OFlags::WRONLY, Mode::empty())?;
        rustix::io::write(file, text.as_bytes()).map(drop)
    };
    // SAFETY: this process has one thread, and the flags leave its descriptors alone.
    let unshare = |flags| check(unsafe { libc::unshare(flags) });
    // Root needs no user namespace, in which it would lose its access to other users' files.
    if unshare(libc::CLONE_NEWNET | libc::CLONE_NEWNS).is_err() {
        unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET | libc::CLONE_NEWNS)?;
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", users)?;
        write(c"/proc/self/gid_map", groups)?;
    }
    // Otherwise our mounts would show outside.
    mount::mount_change(c"/", Propagation::PRIVATE | Propagation::REC)?;
    // As in a Pod, any user may listen on port 443. Unlike BBR, Reno holds no packet back for a
    // timer. A container may not allow either setting, and the sandbox works without them.
    let _ = write(c"/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
    let _ = write(c"/proc/sys/net/ipv4/tcp_congestion_control", "reno");
    raise_loopback()
}

fn raise_loopback() -> Result<(), Errno> {
    let socket = net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeros is a valid `ifreq`, which is what this request takes.
    unsafe {
        let mut interface: libc::ifreq = mem::zeroed();
        interface.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        interface.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &interface)).map(drop)
    }
}

fn serve(line: BorrowedFd<'_>) -> ! {
    // SAFETY: this process uses no other descriptor.
    unsafe { become_helper(c"sandbox-holder", &[line.as_raw_fd()]) };
    let mut order = [0; ORDER_BYTES_MAX];
    while let Ok(1..) = rustix::io::read(line, &mut order) {
        let result = carry_out(&order);
        let errno = result.as_ref().err().map_or(0, |errno| errno.raw_os_error()).to_ne_bytes();
        let socket = result.ok().flatten();
        let _ = descriptors::send(line, &errno, socket.as_ref().map(AsFd::as_fd).as_slice());
    }
    // SAFETY: it runs no destructor, which is what a fork needs.
    unsafe { libc::_exit(0) }
}

fn carry_out(order: &[u8; ORDER_BYTES_MAX]) -> Result<Option<OwnedFd>, Errno> {
    let (what, rest) = (order[0], &order[1..]);
    if what == SOCKET {
        let number = |index: usize| i32::from_ne_bytes(rest.as_chunks().0[index]);
        // SAFETY: the descriptor is new, so nothing else owns it.
        return unsafe {
            let socket = check(libc::socket(number(0), number(1), number(2)))?;
            Ok(Some(OwnedFd::from_raw_fd(socket)))
        };
    }
    let path = |bytes| CStr::from_bytes_until_nul(bytes).map_err(|_| Errno::NAMETOOLONG);
    let from = path(rest)?;
    let to = path(&rest[from.count_bytes() + 1..])?;
    match what {
        BEGIN_COVER => {
            mount::mount_bind(from, to)?;
            // A kept entry may hold the private folder, which must not be copied into itself.
            mount::mount_change(to, Propagation::UNBINDABLE)?;
        }
        BIND => mount::mount_bind_recursive(from, to)?,
        _ => {
            mount::mount_change(from, Propagation::PRIVATE)?;
            // It is moved, so that the user's files cannot be reached through a temporary folder.
            mount::mount_move(from, to)?;
        }
    }
    Ok(None)
}
