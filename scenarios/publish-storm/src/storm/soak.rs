//! The storm on real threads, in real time.

use super::program::{lane, publish};
use super::sdk::Client;
use super::tally::Tally;
use super::{Fact, Sdk, Update, checks};
use crate::link::Link;
use crashloop_core::{Case, Check, Event, Happening, History, Step, Subject, Trouble};
use crashloop_mqtt::Recorder;
use crashloop_race::{Signal, go};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};
use std::{fmt, thread};

/// Publishers wait while the subscriber is this far behind, so the broker never drops a message.
const IN_FLIGHT_MAX: usize = 64;
const EVENTS_QUEUED_MAX: usize = 1024;
const INTERRUPT_SEEN_WITHIN: Duration = Duration::from_millis(50);

/// What a soak does. It is the one step of a soak's case.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Load {
    /// How many threads share the client.
    pub publishers: u16,
    /// Between one publisher's events. With zero, they go as fast as they are received.
    pub interval: Duration,
    /// How long it lasts.
    pub duration: Duration,
    /// Whether to carry on after a crash, as a pod that is restarted would.
    pub keep_going: bool,
}

impl Step for Load {}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { publishers, interval, duration, .. } = self;
        write!(f, "{publishers} publishers at intervals of {interval:?}, for {duration:?}")
    }
}

/// The subject of `crashloop soak`.
pub struct Soak {
    sdk: Sdk,
    stop: Arc<AtomicBool>,
    recorder: Recorder,
}

impl Soak {
    /// A soak of `sdk` that ends early once `stop` is set.
    pub fn new(sdk: Sdk, stop: Arc<AtomicBool>) -> Self {
        Self { sdk, stop, recorder: Recorder::start(&Tally::COUNTS) }
    }

    /// Where it counts its events, while it runs and after.
    pub fn recorder(&self) -> Recorder {
        self.recorder.clone()
    }

    fn soak(&self, load: Load, history: &mut History<Fact>) -> Result<(), Trouble> {
        let (events, happened) = mpsc::sync_channel(EVENTS_QUEUED_MAX);
        let (written, in_flight) = mpsc::sync_channel(IN_FLIGHT_MAX);
        let link = Link::open("#")?;
        let trouble = OnceLock::new();
        let run = Run { load, begun: Instant::now(), over: Signal::new(), link, trouble };
        thread::scope(|scope| {
            let run = &run;
            let client = Arc::new(Client::new(self.sdk, move |message| {
                let sent =
                    run.link.publish(&message).and_then(|()| run.link.await_acknowledgements());
                run.unless_troubled(sent).and_then(|()| written.send(()).ok());
            }));
            for publisher in 0..load.publishers {
                let client = Arc::clone(&client);
                let events = events.clone();
                scope.spawn(move || run.publisher(publisher, &client, &events));
            }
            drop(client);
            scope.spawn(move || run.subscriber(in_flight, &events));
            self.observe(run, &happened, history);
        });
        run.trouble.into_inner().map_or(Ok(()), Err)
    }

    fn observe(
        &self,
        run: &Run,
        events: &mpsc::Receiver<Event<Fact>>,
        history: &mut History<Fact>,
    ) {
        let mut tally = Tally::new(self.recorder());
        loop {
            match events.recv_timeout(INTERRUPT_SEEN_WITHIN) {
                Ok(event) => {
                    tally.observe(&event);
                    match event.fact() {
                        None | Some(Fact::Received(Err(_))) => history.record(event),
                        Some(_routine) => history.record_quietly(&event),
                    }
                }
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(mpsc::RecvTimeoutError::Disconnected) => return tally.close(),
            }
            if self.stop.load(Ordering::Relaxed) {
                run.over.set();
            }
        }
    }
}

/// What the threads of one soak share.
struct Run {
    load: Load,
    begun: Instant,
    over: Signal,
    link: Link,
    trouble: OnceLock<Trouble>,
}

type Events = mpsc::SyncSender<Event<Fact>>;

impl Run {
    fn publisher(
        &self,
        publisher: u16,
        client: &Client<impl FnMut(crashloop_mqtt::Message)>,
        events: &Events,
    ) {
        let record = |what| self.record(events, lane(publisher), what);
        let rounds = (0..u32::MAX).take_while(|round| self.await_round(*round));
        let mut updates = rounds.map(|round| Update { publisher, round });
        let mut live = || publish(client, &mut updates, |fact| record(Happening::Fact(fact)));
        while let Err(crash) = go::process(&mut live) {
            record(Happening::Crash(crash));
            if !self.load.keep_going {
                self.over.set();
            }
        }
    }

    /// Waits until `round` is due, and says whether it is to take place.
    fn await_round(&self, round: u32) -> bool {
        let (Load { interval, duration, .. }, elapsed) = (self.load, self.begun.elapsed());
        let due = if interval.is_zero() { elapsed } else { interval.saturating_mul(round) };
        // An interval that the machine cannot keep up with must not stretch the soak without end.
        let is_overdue = elapsed >= duration.saturating_add(Duration::from_secs(10));
        !self.over.wait_for(due.min(duration).saturating_sub(elapsed))
            && due < duration
            && !is_overdue
    }

    fn subscriber(&self, in_flight: mpsc::Receiver<()>, events: &Events) {
        for message in
            in_flight.into_iter().map_while(|()| self.unless_troubled(self.link.receive()))
        {
            self.record(events, "subscriber".to_owned(), Happening::Fact(Fact::received(message)));
        }
    }

    fn record(&self, events: &Events, lane: String, what: Happening<Fact>) {
        // The observer listens until every sender is gone.
        let _ = events.send(Event { at: self.begun.elapsed(), lane, what });
    }

    fn unless_troubled<T>(&self, result: Result<T, Trouble>) -> Option<T> {
        let keep_the_first = |trouble| {
            self.trouble.get_or_init(|| trouble);
            self.over.set();
        };
        result.map_err(keep_the_first).ok()
    }
}

impl Subject for Soak {
    type Step = Load;
    type Fact = Fact;

    fn checks(&self) -> Vec<Box<dyn Check<Fact>>> {
        checks()
    }

    fn run(&mut self, case: &Case<Load>, history: &mut History<Fact>) -> Result<(), Trouble> {
        case.steps.iter().try_for_each(|load| self.soak(*load, history))
    }

    fn is_exact(&self) -> bool {
        false
    }
}
