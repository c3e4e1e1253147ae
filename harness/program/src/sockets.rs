//! The memory and ports of a process tree. Knowing its ports keeps us from sending requests to an
//! unrelated process.

use crate::listeners::listeners;
use crate::net::Network;
use rustix::fs::{Dir, readlinkat};
use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

const PROCESSES_MAX: usize = 1024;

/// The TCP ports on which descendants of `root` listen, in order.
pub(crate) fn listening_ports(root: u32, network: &Network) -> Vec<u16> {
    if !cfg!(target_os = "linux") {
        return ports_by_lsof(root);
    }
    let inodes: BTreeSet<u64> =
        descendants(root).into_iter().flat_map(sockets_of).map(|(inode, _)| inode).collect();
    if inodes.is_empty() {
        return Vec::new();
    }
    let ports: BTreeSet<u16> = listeners(root, network)
        .into_iter()
        .filter(|(_, inode)| inodes.contains(inode))
        .map(|(port, _)| port)
        .collect();
    ports.into_iter().collect()
}

/// The descendants of `root` that listen on `port`, without those that inherited it from another.
pub(crate) fn servers_of(root: u32, network: &Network, port: u16) -> Vec<u32> {
    let listeners = listeners(root, network);
    let mut servers = descendants(root);
    servers.retain(|id| sockets_of(*id).iter().any(|(it, _)| listeners.contains(&(port, *it))));
    let workers: Vec<u32> = servers.iter().copied().flat_map(descendants).collect();
    servers.retain(|id| !workers.contains(id));
    servers
}

/// The resident memory of the descendants of `root`. `None` where there is no `/proc`.
pub(crate) fn resident_bytes(root: u32) -> Option<u64> {
    let kilobytes = descendants(root).into_iter().filter_map(|id| {
        let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
        resident.split_whitespace().next()?.parse::<u64>().ok()
    });
    kilobytes.reduce(|sum, more| sum + more).map(|kilobytes| kilobytes << 10)
}

/// Whether a thread of a descendant of `root` is in state R or D. False where there is no `/proc`.
pub(crate) fn is_computing(root: u32) -> bool {
    descendants(root).into_iter().any(is_process_computing)
}

pub(crate) fn is_process_computing(id: u32) -> bool {
    fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten().any(|thread| {
        let stat = fs::read_to_string(thread.path().join("stat")).unwrap_or_default();
        stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with(['R', 'D']))
    })
}

pub(crate) fn descendants(root: u32) -> Vec<u32> {
    let mut found = vec![root];
    let mut next = 0;
    while next < PROCESSES_MAX
        && let Some(id) = found.get(next)
    {
        for thread in fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            found.extend(children.split_whitespace().filter_map(|id| id.parse::<u32>().ok()));
        }
        next += 1;
    }
    found.split_off(1)
}

/// The inode of each socket of `process`, and the path of its descriptor.
pub(crate) fn sockets_of(process: u32) -> Vec<(u64, PathBuf)> {
    let path = PathBuf::from(format!("/proc/{process}/fd"));
    let Ok(mut folder) = fs::File::open(&path).and_then(|it| Ok(Dir::new(it)?)) else {
        return Vec::new();
    };
    let mut sockets = Vec::new();
    while let Some(Ok(entry)) = folder.read() {
        let socket = || {
            let name = entry.file_name().to_str().ok().filter(|name| !name.starts_with('.'))?;
            // The clock does this at every look, and a whole path is slower to look up.
            let target = readlinkat(folder.fd().ok()?, name, Vec::new()).ok()?;
            let inode = target.to_str().ok()?.strip_prefix("socket:[")?.strip_suffix(']')?;
            Some((inode.parse().ok()?, path.join(name)))
        };
        sockets.extend(socket());
    }
    sockets
}

/// Where there is no `/proc`. The subject is the one child of `root`, and leads a process group.
fn ports_by_lsof(root: u32) -> Vec<u16> {
    let output = |program: &str, arguments: &[&str]| {
        let output = std::process::Command::new(program).args(arguments).output();
        output
            .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
            .unwrap_or_default()
    };
    let group = output("pgrep", &["-P", &root.to_string()]);
    let Some(group) = group.lines().next() else { return Vec::new() };
    let names = output("lsof", &["-nPa", "-g", group, "-iTCP", "-sTCP:LISTEN", "-Fn"]);
    let ports = names.lines().filter_map(|line| line.rsplit_once(':')?.1.parse().ok());
    ports.collect::<BTreeSet<u16>>().into_iter().collect()
}
