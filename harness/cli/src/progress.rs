//! The progress bar. It is drawn only when standard error is a terminal.

use crate::terminal;
use crashloop_core::{Search, text};
use crashloop_mqtt::Recorder;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::IsTerminal;
use std::sync::atomic::Ordering;
use std::sync::{OnceLock, mpsc};
use std::time::{Duration, Instant};

const REDRAW_EVERY: Duration = Duration::from_millis(100);
const LENGTH: f64 = 1000.0;

/// Runs `work` under a bar. `status` gives the share that is done, from 0 to 1, and a few words.
pub fn during<T>(status: impl Fn() -> (f64, String) + Send, work: impl FnOnce() -> T) -> T {
    let style = ProgressStyle::with_template("{bar:30} {elapsed:>3} {wide_msg}");
    let bar = ProgressBar::new(LENGTH as u64).with_style(style.expect("the template is valid"));
    // A bar would be drawn over the log.
    if bar.is_hidden() || tracing::enabled!(tracing::Level::INFO) {
        return work();
    }
    std::thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(REDRAW_EVERY) == Err(mpsc::RecvTimeoutError::Timeout) {
                let (share, words) = status();
                bar.set_position((share * LENGTH) as u64);
                bar.set_message(words);
            }
            bar.finish_and_clear();
        });
        work()
    })
}

/// The status of a search: the share of its budget spent, and its cases. `first_case` is set here.
pub fn of(search: &Search, first_case: &OnceLock<Instant>) -> (f64, String) {
    let cases = search.progress.load(Ordering::Relaxed);
    if cases == 0 {
        return (0.0, "calibrating on the samples".to_owned());
    }
    let spent = first_case.get_or_init(Instant::now).elapsed();
    let by_time = search.time_max.map(|max| spent.div_duration_f64(max));
    let by_cases = search.cases_max.map(|max| (cases * search.shard.count) as f64 / max as f64);
    (by_time.unwrap_or(0.0).max(by_cases.unwrap_or(0.0)), text::count(cases, "case"))
}

/// Prints a line while a bar may be showing. The bar comes back with its next redraw.
pub fn interject(line: &str) {
    if std::io::stderr().is_terminal() {
        anstream::eprint!("\r\x1b[2K");
    }
    terminal::say(text::escape_controls(line));
}

/// What `recorder` has counted so far.
pub fn counts(recorder: &Recorder) -> String {
    let counts = recorder.figures().into_iter().filter(|it| it.unit.is_empty() && it.value > 0.0);
    let words: Vec<_> = counts.map(|count| format!("{} {}", count.value, count.name)).collect();
    words.join(", ")
}
