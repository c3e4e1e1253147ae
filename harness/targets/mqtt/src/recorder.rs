//! The measurements of a long run, in bounded memory: counts, latency, and memory over time.

use crashloop_core::lock;
use crashloop_core::report::{Chart, Figure, Series};
use hdrhistogram::Histogram;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

const SAMPLE_EVERY: Duration = Duration::from_millis(250);
/// With more, every second sample is dropped, and samples are taken half as often.
const SAMPLES_MAX: usize = 240;
const LATENCY_MICROS_MAX: u64 = 3_600_000_000;
const PERCENTILES: [(&str, f64); 4] = [("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("max", 1.0)];
const OWN_MEMORY: &str = "crashloop";

/// Collects a run's figures and charts. Its clones, on any thread, all feed one record.
#[derive(Clone, Debug)]
pub struct Recorder(Arc<Mutex<Record>>);

#[derive(Debug)]
struct Record {
    started: Instant,
    counts: Vec<(&'static str, u64)>,
    memory: Vec<Memory>,
    latency: Histogram<u64>,
    latency_since_sample: Histogram<u64>,
    samples: Vec<Sample>,
    sample_every: Duration,
}

#[derive(Debug)]
struct Memory {
    of: &'static str,
    megabytes: f64,
    peak: f64,
}

#[derive(Clone, Debug)]
struct Sample {
    seconds: f64,
    counts: Vec<u64>,
    megabytes: Vec<f64>,
    /// The median and the 99th percentile since the sample before, in milliseconds.
    latency: Option<[f64; 2]>,
}

impl Recorder {
    /// Starts the clock, and samples until the last clone is dropped. The `counts` are reported in
    /// this order, even those that stay at zero.
    pub fn start(counts: &[&'static str]) -> Self {
        let histogram = || Histogram::new_with_max(LATENCY_MICROS_MAX, 3).expect("valid bounds");
        let recorder = Self(Arc::new(Mutex::new(Record {
            started: Instant::now(),
            counts: counts.iter().map(|name| (*name, 0)).collect(),
            memory: Vec::new(),
            latency: histogram(),
            latency_since_sample: histogram(),
            samples: Vec::new(),
            sample_every: SAMPLE_EVERY,
        })));
        let record = Arc::downgrade(&recorder.0);
        std::thread::spawn(move || {
            while let Some(record) = record.upgrade() {
                Self(record).tick();
                std::thread::sleep(SAMPLE_EVERY);
            }
        });
        recorder
    }

    /// Adds to a count.
    pub fn count(&self, name: &'static str, more: u64) {
        let counts = &mut self.record().counts;
        match counts.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += more,
            None => counts.push((name, more)),
        }
    }

    /// A count so far, as for a progress bar.
    pub fn total(&self, name: &str) -> u64 {
        self.record().counts.iter().find(|(known, _)| *known == name).map_or(0, |count| count.1)
    }

    /// Takes in how long one message took.
    pub fn latency(&self, took: Duration) {
        let (mut record, micros) = (self.record(), took.as_micros() as u64);
        record.latency.saturating_record(micros);
        record.latency_since_sample.saturating_record(micros);
    }

    /// Takes in how much memory another process holds now. Our own is sampled unasked.
    pub fn memory(&self, of: &'static str, bytes: u64) {
        let (memory, megabytes) = (&mut self.record().memory, bytes as f64 / 1e6);
        match memory.iter_mut().find(|known| known.of == of) {
            Some(known) => *known = Memory { of, megabytes, peak: known.peak.max(megabytes) },
            None => memory.push(Memory { of, megabytes, peak: megabytes }),
        }
    }

    /// The counts, the rate of the first of them, latency percentiles and peak memory.
    pub fn figures(&self) -> Vec<Figure> {
        self.tick();
        let record = self.record();
        let counts = record.counts.iter().map(|(name, total)| Figure::new(name, *total as f64, ""));
        let rate = record.counts.first().map(|(name, total)| {
            let rate = *total as f64 / record.started.elapsed().as_secs_f64();
            Figure::new(&format!("{name}, rate"), rate, "a second")
        });
        let percentiles = if record.latency.is_empty() { &[][..] } else { &PERCENTILES };
        let latency = percentiles.iter().map(|(name, at)| {
            Figure::new(&format!("latency {name}"), milliseconds(&record.latency, *at), "ms")
        });
        let memory = (record.memory.iter())
            .map(|memory| Figure::new(&format!("peak memory of {}", memory.of), memory.peak, "MB"));
        counts.chain(rate).chain(latency).chain(memory).collect()
    }

    /// Rates, latency and memory over time. What never moved is left out.
    pub fn charts(&self) -> Vec<Chart> {
        let record = self.record();
        let samples = &record.samples;
        let line = |name: &str, value: &dyn Fn(&Sample) -> Option<f64>| Series {
            name: name.to_owned(),
            points: samples.iter().filter_map(|at| Some((at.seconds, value(at)?))).collect(),
        };
        let rates = record.counts.iter().enumerate().map(|(index, (name, _))| {
            let total = |sample: &Sample| sample.counts.get(index).map_or(0.0, |it| *it as f64);
            let points = samples.array_windows().map(|[from, to]| {
                (to.seconds, ((total(to) - total(from)) / (to.seconds - from.seconds)).round())
            });
            Series { name: (*name).to_owned(), points: points.collect() }
        });
        let latency = (["p50", "p99"].iter().enumerate())
            .map(|(index, name)| line(name, &|sample| Some(sample.latency?[index])));
        let memory = (record.memory.iter().enumerate())
            .map(|(index, memory)| line(memory.of, &|sample| sample.megabytes.get(index).copied()));
        let charts = [
            chart("Rate, a second", rates),
            chart("Latency, ms", latency),
            chart("Resident memory, MB", memory),
        ];
        charts.into_iter().filter(|chart| !chart.series.is_empty()).collect()
    }

    fn tick(&self) {
        if let Some(usage) = memory_stats::memory_stats() {
            self.memory(OWN_MEMORY, usage.physical_mem as u64);
        }
        self.record().sample_if_due();
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        lock(&self.0)
    }
}

impl Record {
    fn sample_if_due(&mut self) {
        let seconds = self.started.elapsed().as_millis() as f64 / 1000.0;
        let due = self.samples.last().map(|last| last.seconds + self.sample_every.as_secs_f64());
        if due.is_some_and(|due| seconds < due) {
            return;
        }
        let recent = &self.latency_since_sample;
        self.samples.push(Sample {
            seconds,
            counts: self.counts.iter().map(|count| count.1).collect(),
            megabytes: self.memory.iter().map(|it| (it.megabytes * 10.0).round() / 10.0).collect(),
            latency: (!recent.is_empty()).then(|| [0.5, 0.99].map(|at| milliseconds(recent, at))),
        });
        self.latency_since_sample.reset();
        if self.samples.len() > SAMPLES_MAX {
            self.samples = self.samples.iter().step_by(2).cloned().collect();
            self.sample_every *= 2;
        }
    }
}

fn milliseconds(micros: &Histogram<u64>, quantile: f64) -> f64 {
    micros.value_at_quantile(quantile) as f64 / 1000.0
}

fn chart(title: &str, series: impl Iterator<Item = Series>) -> Chart {
    let moved = series.filter(|series| series.points.iter().any(|point| point.1 > 0.0));
    Chart { title: title.to_owned(), series: moved.collect() }
}
