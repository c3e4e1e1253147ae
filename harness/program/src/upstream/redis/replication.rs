//! What a Redis server says of its replication. No data is ever written, so every offset is 0.

use std::net::{IpAddr, SocketAddr};

use redis_protocol::resp2::types::OwnedFrame::{self, Array, Integer};

use super::reply::text;

/// The links of one server, at one moment.
pub(super) struct Replication {
    /// The port that it was asked on.
    pub port: u16,
    pub master: Option<SocketAddr>,
    pub is_link_up: bool,
    /// Those whose link to it is up.
    pub replicas: Vec<IpAddr>,
}

impl Replication {
    /// The reply to `ROLE`.
    pub fn role(&self) -> OwnedFrame {
        let Some(master) = self.master else {
            let entry = |replica| Array(vec![text(replica), text(self.port), text(0)]);
            let replicas = Array(self.replicas.iter().map(entry).collect());
            return Array(vec![text("master"), Integer(0), replicas]);
        };
        let (state, offset) = if self.is_link_up { ("connected", 0) } else { ("connect", -1) };
        let port = Integer(master.port().into());
        Array(vec![text("slave"), text(master.ip()), port, text(state), Integer(offset)])
    }

    /// The lines of `INFO replication`.
    pub fn info(&self) -> Vec<String> {
        let mut lines = vec!["# Replication".to_owned()];
        if let Some(master) = self.master {
            let (status, last_io) = if self.is_link_up { ("up", 0) } else { ("down", -1) };
            lines.extend([
                "role:slave".to_owned(),
                format!("master_host:{}", master.ip()),
                format!("master_port:{}", master.port()),
                format!("master_link_status:{status}"),
                format!("master_last_io_seconds_ago:{last_io}"),
                "master_sync_in_progress:0".to_owned(),
                "slave_repl_offset:0".to_owned(),
                "slave_priority:100".to_owned(),
                "slave_read_only:1".to_owned(),
            ]);
        } else {
            lines.push("role:master".to_owned());
        }
        lines.push(format!("connected_slaves:{}", self.replicas.len()));
        for (index, ip) in self.replicas.iter().enumerate() {
            let port = self.port;
            lines.push(format!("slave{index}:ip={ip},port={port},state=online,offset=0,lag=0"));
        }
        lines.push("master_failover_state:no-failover".to_owned());
        lines.push("master_repl_offset:0".to_owned());
        lines
    }
}
