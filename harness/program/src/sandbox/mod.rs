//! Private network and mount namespaces for one copy of the program.
//!
//! A program with threads cannot enter a user namespace, so crashloop stays outside. A small
//! process holds the namespaces, mounts what it is told to, and hands out sockets that belong to
//! the private network.

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "std has no fork, unshare or ioctl")]
mod holder;
#[cfg(not(target_os = "linux"))]
#[path = "unsupported.rs"]
mod holder;
mod mount_point;
mod mounts;

pub(crate) use holder::Sandbox;
pub(crate) use mount_point::MountPoint;
pub(crate) use mounts::PrivateFiles;
