//! The message rate under the tap with every check on, against the same broker's with none,
//! and the harness's memory over a million messages.
//!
//! The load is this same program in a child process: one publisher and one subscriber, at QoS 1.

use crashloop_core::{Case, Cutoff, Notes, Origin, Search};
use crashloop_mqtt::{Agent, Broker, Client, CloudEvent, Mode, Recorder, Setup, Step, counts};
use crashloop_program::{Endpoints, Launch, Program};
use std::error::Error;
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, thread};

/// As in the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Fallible<T> = Result<T, Box<dyn Error>>;

const ROUNDS: usize = 7;
const POLL: Duration = Duration::from_millis(20);

fn main() -> Fallible<()> {
    if let [_, broker, folder, bytes, messages] = &std::env::args().collect::<Vec<_>>()[..] {
        return load(broker, Path::new(folder), bytes.parse()?, messages.parse()?);
    }
    for (bytes, messages) in [(200, 100_000), (14_000, 30_000)] {
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            rounds.push((bare(bytes, messages)?, tapped(bytes, messages, &Recorder::start(&[]))?));
        }
        rounds.sort_by(|a, b| (a.1 / a.0).total_cmp(&(b.1 / b.0)));
        let share = |round: usize| 100.0 * rounds[round].1 / rounds[round].0;
        let (bare, tapped) = rounds[ROUNDS / 2];
        println!(
            "{bytes} B: bare {bare:.0}/s, tapped {tapped:.0}/s: {:.0}% (median; {:.0} to {:.0}%)",
            share(ROUNDS / 2),
            share(0),
            share(ROUNDS - 1),
        );
    }
    for bytes in [200, 14_000] {
        let recorder = Recorder::start(&[]);
        tapped(bytes, 1_000_000, &recorder)?;
        let figures = recorder.figures();
        let peak = figures.iter().find(|it| it.name == "peak memory of crashloop");
        let (events, peak) = (recorder.total(counts::EVENTS), peak.ok_or("no peak")?.amount());
        println!("{bytes} B: {peak} at the peak, over {events} events");
    }
    Ok(())
}

fn launch(folder: &Path, bytes: usize, messages: usize) -> Fallible<Launch> {
    let [program, folder] = [&std::env::current_exe()?, folder].map(|it| it.display().to_string());
    Ok(Launch::new([program, "{broker}".into(), folder, bytes.to_string(), messages.to_string()]))
}

fn rate(folder: &Path) -> Option<f64> {
    fs::read_to_string(folder.join("rate")).ok()?.parse().ok()
}

fn bare(bytes: usize, messages: usize) -> Fallible<f64> {
    let (broker, folder) = (Broker::start()?, tempfile::tempdir()?);
    let around = Endpoints { broker_port: Some(broker.address().port()), ..Default::default() };
    let mut program = Program::prepare(&launch(folder.path(), bytes, messages)?, &around)?;
    fs::write(folder.path().join("go"), "")?;
    program.start()?;
    program.wait(Duration::from_secs(600));
    Ok(rate(folder.path()).ok_or_else(|| program.tail(10))?)
}

fn tapped(bytes: usize, messages: usize, recorder: &Recorder) -> Fallible<f64> {
    let folder = tempfile::tempdir()?;
    let setup = Setup::new(launch(folder.path(), bytes, messages)?);
    let mut agent =
        Agent::new(setup, &Default::default(), recorder, Notes::default(), Cutoff::default())?;
    let mut search = Search::new(0);
    search.findings_max = 1;
    let outcome = search.run(&Origin::new("mqtt", "load"), &mut agent, |index, _| {
        if index == 1 {
            fs::write(folder.path().join("go"), "").ok()?;
        }
        rate(folder.path()).is_none().then(|| Case::new(vec![Step::Listen { ms: 100 }]))
    })?;
    Ok(rate(folder.path()).ok_or_else(|| format!("{outcome:?}"))?)
}

/// Waits for the file `go`, and writes the rate at which its messages arrived to the file `rate`.
fn load(broker: &str, folder: &Path, bytes: usize, messages: usize) -> Fallible<()> {
    let (publisher, subscriber) =
        (Client::connect(broker.parse()?)?, Client::connect(broker.parse()?)?);
    subscriber.subscribe("load/#")?;
    while !folder.join("go").exists() || rate(folder).is_some() {
        subscriber.receive(POLL)?;
    }
    let field = |number| format!("\"field{number:04}\":\"a value of some length\"");
    let fields: Vec<String> = (0..bytes / (field(0).len() + 1)).map(field).collect();
    let data = format!("{:bytes$}", format!("{{{}}}", fields.join(",")));
    let event = CloudEvent::new("", "load", "test.status").with_data("application/json", data);
    let mut message = event.encode("load/events", Mode::BinaryPrefixed);
    // The bare broker drops messages for a subscriber that falls behind.
    let (credit, credits) = mpsc::sync_channel(1000.min(Broker::WINDOW_BYTES / 2 / bytes));
    let started = Instant::now();
    thread::spawn(move || {
        for number in 0..messages {
            message.user_properties[0] = ("ce-id".to_owned(), number.to_string());
            credit.send(()).ok()?;
            publisher.publish_without_waiting(&message).ok()?;
        }
        publisher.flush().ok()
    });
    for _ in 0..messages {
        subscriber.receive(Duration::from_secs(60))?.ok_or("a message was lost")?;
        credits.recv()?;
    }
    let rate = messages as f64 / started.elapsed().as_secs_f64();
    Ok(fs::write(folder.join("rate"), rate.to_string())?)
}
