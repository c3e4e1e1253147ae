//! A stand-in for the Redis servers in Pods, for a controller that sets up their replication.

mod commands;
mod replication;
mod reply;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use crashloop_core::lock;
use futures::future::BoxFuture;
use redis_protocol::resp2::decode::decode;
use redis_protocol::resp2::types::{OwnedFrame, Resp2Frame};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use self::commands::{Command, RedisServer};
use self::replication::Replication;
use self::reply::Reply;
use crate::blame::NOT_SERVED;
use crate::environment::Environment;
use crate::failures::{Failure, FailureLog};
use crate::net::Server;

/// A connection is closed once this much has arrived with no whole command in it.
const PENDING_BYTES_MAX: usize = 64 << 10;
const UNKNOWN_MAX: usize = 10;

/// Finds the ready Pod at an address. The result changes when the Pod is replaced or restarted.
pub type FindPod = Arc<dyn Fn(IpAddr) -> BoxFuture<'static, Option<String>> + Send + Sync>;

/// One empty Redis server in each ready Pod. Dropping this stops them.
pub struct RedisPods {
    listeners: BTreeMap<u16, Server>,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    case: Mutex<Case>,
    failures: FailureLog,
}

/// What one case has done to the servers.
#[derive(Default)]
struct Case {
    find_pod: Option<FindPod>,
    /// Each with the Pod that it runs in.
    servers: BTreeMap<IpAddr, (String, RedisServer)>,
    /// The ports on which a Pod was sent a command.
    used_ports: BTreeSet<u16>,
    unknown_commands: BTreeSet<String>,
}

impl RedisPods {
    /// It listens on no port yet. The connections that it closes are noted in `failures`.
    pub fn new(failures: &FailureLog) -> Self {
        let state = State { failures: failures.clone(), ..State::default() };
        Self { listeners: BTreeMap::new(), state: Arc::new(state) }
    }

    /// Listens on `port` of every Pod's address. That takes a sandbox.
    pub fn listen(&mut self, port: u16, environment: &Environment) -> io::Result<()> {
        let listener = environment.network.listen_on_every_address(port);
        let listener = listener.ok_or_else(|| io::Error::other("there is no sandbox"))??;
        let state = Arc::clone(&self.state);
        let serve = move |socket| Arc::clone(&state).serve(socket);
        self.listeners.insert(port, Server::accept_on(listener, &environment.clock, "tcp", serve)?);
        Ok(())
    }

    /// The ports that it listens on.
    pub fn ports(&self) -> BTreeSet<u16> {
        self.listeners.keys().copied().collect()
    }

    /// Stops listening where no Pod was sent a Redis command in this case.
    pub fn close_unused_ports(&mut self) {
        let used = lock(&self.state.case).used_ports.clone();
        self.listeners.retain(|port, _| used.contains(port));
    }

    /// Empties every server, for a new cluster.
    pub fn begin_case(&self, find_pod: FindPod) {
        *lock(&self.state.case) = Case { find_pod: Some(find_pod), ..Case::default() };
    }

    /// The commands of this case that got an error only because the stand-in lacks them.
    pub fn unknown_commands(&self) -> BTreeSet<String> {
        lock(&self.state.case).unknown_commands.clone()
    }
}

impl State {
    async fn serve(self: Arc<Self>, mut socket: TcpStream) {
        if self.answer_commands(&mut socket).await.is_none() {
            self.failures.note(Failure::Connection);
        }
        let _ = socket.shutdown().await;
    }

    /// `None` if we end the connection, and not the client.
    async fn answer_commands(&self, socket: &mut TcpStream) -> Option<()> {
        let address = socket.local_addr().ok()?;
        let pod = self.pod_at(address.ip()).await?;
        let (mut pending, mut speaks_resp3) = (Vec::new(), false);
        while socket.read_buf(&mut pending).await.ok()? > 0 {
            while let Some((frame, length)) = decode(&pending).ok()? {
                pending.drain(..length);
                let words = words_of(frame)?;
                if self.pod_at(address.ip()).await? != pod {
                    return None;
                }
                let replication = self.replication(address.ip(), address.port()).await;
                let command = Command { words: &words, replication: &replication };
                let reply = lock(&self.case).execute(address.ip(), &command, &mut speaks_resp3)?;
                socket.write_all(&reply.encode(speaks_resp3)).await.ok()?;
            }
            if pending.len() >= PENDING_BYTES_MAX {
                return None;
            }
        }
        Some(())
    }

    /// The ready Pod at `address`. Its server is empty again if it is not the Pod of last time.
    async fn pod_at(&self, address: IpAddr) -> Option<String> {
        let find_pod = lock(&self.case).find_pod.clone()?;
        let pod = find_pod(address).await?;
        let servers = &mut lock(&self.case).servers;
        if servers.get(&address).is_none_or(|(known, _)| *known != pod) {
            servers.insert(address, (pod.clone(), RedisServer::default()));
        }
        Some(pod)
    }

    /// A link between two servers is up while both their Pods are ready.
    async fn replication(&self, address: IpAddr, port: u16) -> Replication {
        let master = lock(&self.case).servers.get(&address).and_then(|(_, it)| it.master);
        let is_link_up = match master {
            Some(master) if master.ip() != address => self.pod_at(master.ip()).await.is_some(),
            _ => false,
        };
        let mut replicas = Vec::new();
        let candidates = lock(&self.case).replicas_of(address);
        for replica in candidates {
            // Looking its Pod up may show that it was restarted, and is no replica any more.
            if self.pod_at(replica).await.is_some()
                && lock(&self.case).replicas_of(address).contains(&replica)
            {
                replicas.push(replica);
            }
        }
        Replication { port, master, is_link_up, replicas }
    }
}

impl Case {
    fn replicas_of(&self, address: IpAddr) -> Vec<IpAddr> {
        let mut replicas = Vec::new();
        for (replica, (_, server)) in &self.servers {
            if *replica != address && server.master.is_some_and(|it| it.ip() == address) {
                replicas.push(*replica);
            }
        }
        replicas
    }

    fn execute(
        &mut self,
        address: IpAddr,
        command: &Command,
        speaks_resp3: &mut bool,
    ) -> Option<Reply> {
        self.used_ports.insert(command.replication.port);
        let (_, server) = self.servers.get_mut(&address)?;
        if let Some(reply) = server.execute(command, speaks_resp3) {
            return Some(reply);
        }
        let name = command.name();
        let reply = Reply::error(&format!("ERR unknown command '{name}': {NOT_SERVED}"));
        if self.unknown_commands.len() < UNKNOWN_MAX {
            self.unknown_commands.insert(name);
        }
        Some(reply)
    }
}

/// `None` if `frame` is no command.
fn words_of(frame: OwnedFrame) -> Option<Vec<String>> {
    let OwnedFrame::Array(items) = frame else { return None };
    let word = |item: &OwnedFrame| Some(String::from_utf8_lossy(item.as_bytes()?).into_owned());
    let words: Vec<String> = items.iter().map(word).collect::<Option<_>>()?;
    (!words.is_empty()).then_some(words)
}
