//! The worker's end: it forks once for each run.

use std::io::{self, BufRead, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};
use std::thread;

use super::protocol::Message;
use super::standby::Standby;
use super::system::{self, Forker};
use super::warm_up::warm_up;
use crate::simulator::STACK_BYTES;
use crate::world::{Job, Output, World};
use crate::{Simulation, runtime};
use crashloop_core::lock;

/// The result that the test got from this simulation. If it has none yet, this serves the test, and
/// then unwinds so that the rest of the test is not run.
pub(super) fn earlier_result(simulation: &Simulation) -> String {
    let mut line = String::new();
    let _ = io::stdin().read_line(&mut line);
    if line.len() > 1 {
        return line;
    }
    if !line.is_empty()
        && let Ok(world) = World::new(simulation)
    {
        let _ = serve_if_safe(&world);
    }
    panic::resume_unwind(Box::new("the worker is done"))
}

fn serve_if_safe(world: &World) -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    warm_up();
    world.warm_up();
    let forker = match Forker::new() {
        Ok(forker) => forker,
        Err(reason) => return send(&socket, &Message::Refused(reason)),
    };
    // The test's own thread has random generators already. Each fork must seed its own.
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn_scoped(scope, move || serve(world, &forker, socket)).map(drop)
    })
}

fn serve(world: &World, forker: &Forker, socket: UnixStream) -> io::Result<()> {
    let mut line = Vec::new();
    system::limit_resources();
    send(&socket, &Message::Ready)?;
    let stand_by = || {
        Standby::new(forker, |line| {
            if let Err(cause) = run(world, line, &socket) {
                let _ = send(&socket, &Message::Output(Output::Trouble(cause.to_string())));
            }
        })
    };
    // A run starts only once the one before it is reaped, so it finds no port or file still held.
    let mut next = stand_by()?;
    while io::stdin().lock().read_until(b'\n', &mut line)? > 0 {
        let running = next.start(&line);
        let after = stand_by();
        send(&socket, &Message::Reaped(running.wait()?))?;
        next = after?;
        line.clear();
    }
    next.dismiss().map(drop)
}

fn run(world: &World, line: &[u8], socket: &UnixStream) -> io::Result<()> {
    // The seed is sent first and separately, since parsing the job may already need entropy for a
    // hash map.
    let (seed, job) = line.split_at(line.iter().position(|byte| *byte == b' ').unwrap_or(0));
    system::take_over(serde_json::from_slice(seed)?, world.simulation.stall_max);
    // A case masks its Secrets whenever it is serialized.
    let mut job = serde_json::from_slice(job)?;
    world.secrets.restore_case(&mut job);
    let job: Job = serde_json::from_value(job)?;
    let writer = Arc::new(Mutex::new(BufWriter::with_capacity(16 << 10, socket.try_clone()?)));
    let send = move |message: Message, must_flush: bool| {
        let mut writer = lock(&writer);
        send(&mut *writer, &message)?;
        if must_flush { writer.flush() } else { Ok(()) }
    };
    // If the process aborts, a reader will want to know what led up to that, and its last
    // output may hold a secret.
    let give = send.clone();
    let is_narrated = job.is_narrated;
    let sink = Box::new(move |output| {
        let must_flush = is_narrated || matches!(output, Output::Secret(_));
        let _ = give(Message::Output(output), must_flush);
    });
    panic::catch_unwind(AssertUnwindSafe(|| runtime::run(world, &job, sink, system::progress)))
        .map_err(|_| io::Error::other("the simulator panicked"))?;
    let _ = io::stdout().flush();
    send(Message::Done, true)
}

/// `Reaped` begins with a line break too, in case a dying fork left half a line.
fn send(mut to: impl Write, message: &Message) -> io::Result<()> {
    let mut line = Vec::with_capacity(256);
    if matches!(message, Message::Reaped(_)) {
        line.push(b'\n');
    }
    serde_json::to_writer(&mut line, message)?;
    line.push(b'\n');
    to.write_all(&line)
}
