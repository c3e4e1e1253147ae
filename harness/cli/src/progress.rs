//! The progress bar. It is drawn only when standard error is a terminal.

use indicatif::{ProgressBar, ProgressStyle};
use std::sync::mpsc;
use std::time::Duration;

const REDRAW_EVERY: Duration = Duration::from_millis(100);
const LENGTH: f64 = 1000.0;

/// Runs `work` under a bar. `status` gives the share that is done, from 0 to 1, and a few words.
pub fn during<T>(status: impl Fn() -> (f64, String) + Send, work: impl FnOnce() -> T) -> T {
    let style = ProgressStyle::with_template("{bar:30} {elapsed:>3} {wide_msg}");
    let bar = ProgressBar::new(LENGTH as u64).with_style(style.expect("the template is valid"));
    if bar.is_hidden() {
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
