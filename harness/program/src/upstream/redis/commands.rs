//! The commands with which a controller administers Redis. The server holds no keys.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use crashloop_core::text::{abridge, escape_controls};
use redis_protocol::resp2::types::OwnedFrame::{Array, Integer};

use super::replication::Replication;
use super::reply::{Reply, text};

const VERSION: &str = "7.2.0";
const NAME_CHARS_MAX: usize = 40;
/// Their second word is part of the name. That of another command may be a secret.
const WITH_SUBCOMMANDS: [&str; 6] = ["acl", "client", "cluster", "config", "info", "sentinel"];
const PERSISTENCE: [&str; 9] = [
    "# Persistence",
    "loading:0",
    "rdb_changes_since_last_save:0",
    "rdb_bgsave_in_progress:0",
    "rdb_last_bgsave_status:ok",
    "aof_enabled:0",
    "aof_rewrite_in_progress:0",
    "aof_last_bgrewrite_status:ok",
    "aof_last_write_status:ok",
];

/// What one server has been told since it started.
#[derive(Default)]
pub(super) struct RedisServer {
    pub master: Option<SocketAddr>,
    config: BTreeMap<String, String>,
}

pub(super) struct Command<'a> {
    /// There is at least one.
    pub words: &'a [String],
    /// That of the server which it was sent to.
    pub replication: &'a Replication,
}

impl Command<'_> {
    /// As a note shows it.
    pub fn name(&self) -> String {
        let has_subcommands = WITH_SUBCOMMANDS.contains(&self.words[0].to_lowercase().as_str());
        let length = if has_subcommands { self.words.len().min(2) } else { 1 };
        escape_controls(&abridge(&self.words[..length].join(" ").to_uppercase(), NAME_CHARS_MAX))
    }
}

impl RedisServer {
    /// `None` if we cannot tell what a real server would reply.
    pub fn execute(&mut self, command: &Command, speaks_resp3: &mut bool) -> Option<Reply> {
        let Command { words, replication } = command;
        let lowercase = Vec::from_iter(words.iter().map(|word| word.to_lowercase()));
        let ok = Reply::status("OK");
        Some(match Vec::from_iter(lowercase.iter().map(String::as_str))[..] {
            ["hello"] => self.greeting(*speaks_resp3),
            ["hello", version @ ("2" | "3"), ..] => {
                *speaks_resp3 = version == "3";
                self.greeting(*speaks_resp3)
            }
            ["ping"] => Reply::status("PONG"),
            ["auth", _, ..] | ["select", _] | ["quit"] => ok,
            ["client", "setname" | "setinfo", _, ..] => ok,
            // Clients try this as they connect, and open-source servers refuse it.
            ["client", "maint_notifications", ..] => {
                Reply::error("ERR unknown subcommand 'MAINT_NOTIFICATIONS'. Try CLIENT HELP.")
            }
            // No application is connected.
            ["client", "list", ..] => Reply::Frame(text("")),
            ["client", "kill", _, _, ..] | ["dbsize"] => Reply::Frame(Integer(0)),
            ["role"] => Reply::Frame(replication.role()),
            ["info", "replication"] => info(&replication.info()),
            ["info", "persistence"] => info(&PERSISTENCE.map(String::from)),
            ["replicaof" | "slaveof", "no", "one"] => {
                self.master = None;
                ok
            }
            ["replicaof" | "slaveof", host, port] => {
                // We cannot tell which Pod is behind a name or a Service, or what has another port.
                let address = host.parse().ok().filter(IpAddr::is_loopback)?;
                let port = port.parse().ok().filter(|port| *port == replication.port)?;
                self.master = Some(SocketAddr::new(address, port));
                ok
            }
            ["config", "set", _, _, ..] if words.len() % 2 == 0 => {
                for pair in words[2..].chunks(2) {
                    self.config.insert(pair[0].to_lowercase(), pair[1].clone());
                }
                ok
            }
            // What was never set depends on the Pod's own configuration.
            ["config", "get", name] => {
                Reply::Map(vec![(name.to_owned(), text(self.config.get(name)?))])
            }
            _ => return None,
        })
    }

    fn greeting(&self, is_resp3: bool) -> Reply {
        let entries = [
            ("server", text("redis")),
            ("version", text(VERSION)),
            ("proto", Integer(if is_resp3 { 3 } else { 2 })),
            ("id", Integer(1)),
            ("mode", text("standalone")),
            ("role", text(if self.master.is_some() { "replica" } else { "master" })),
            ("modules", Array(Vec::new())),
        ];
        Reply::Map(entries.map(|(key, value)| (key.to_owned(), value)).into())
    }
}

fn info(lines: &[String]) -> Reply {
    Reply::Frame(text(lines.join("\r\n") + "\r\n"))
}
