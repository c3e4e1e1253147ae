//! The log of `-v` and `-vv`, on standard error.

use crashloop_core::{secrets, text};
use std::io::{self, Write};
use tracing::Level;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// Begins to log, if `-v` was given this many times.
pub fn begin(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    // Our libraries log too, about things that a user cannot act on.
    let is_ours = filter_fn(|event| event.target().starts_with("crashloop"));
    let log = tracing_subscriber::fmt().with_max_level(level).with_writer(|| Line(Vec::new()));
    let log = log.with_timer(tracing_subscriber::fmt::time::uptime()).with_ansi(false);
    log.with_level(false).with_target(false).finish().with(is_ours).init();
}

/// One entry. It holds the program's own output, so it is masked and escaped as a whole.
struct Line(Vec<u8>);

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        let line = secrets::mask(String::from_utf8_lossy(&self.0).trim_end());
        let _ = writeln!(io::stderr(), "{}", text::escape_controls(&line.replace('\t', "    ")));
    }
}
