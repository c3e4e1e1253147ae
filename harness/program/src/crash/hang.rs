//! Where a Go server is stuck, from the goroutines that it prints on SIGQUIT.

use super::frame::{Frame, Owner, own_frame};
use super::go;
use super::pattern::pattern;
use super::rules::OutputRules;

const FRAMES_MAX: usize = 24;

/// The goroutine that keeps a request from being answered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hang {
    /// Go's word for what it does, such as `running` or `chan receive`.
    pub state: String,
    /// The innermost function of the program's own, without the folders of its package.
    pub function: String,
    /// Where in that function, as `file:line`.
    pub location: String,
    /// Its stack, and that of a busy goroutine which it may be waiting for.
    pub stacks: String,
}

struct Goroutine<'a> {
    state: &'a str,
    frames: Vec<Frame>,
    own: Frame,
}

impl Hang {
    /// The goroutine that serves an HTTP request, or failing that one which is busy.
    pub(crate) fn in_dump(dump: &str, rules: &OutputRules) -> Option<Self> {
        let mut all: Vec<_> =
            dump.split("\n\n").filter_map(|it| Goroutine::read(it, rules)).collect();
        // Ids differ from run to run, so they must not decide between several.
        all.sort_by_key(|it| (!is_busy(it.state), it.own.owner, it.own.location()));
        let busy = all.first().filter(|it| is_busy(it.state));
        let stuck = all.iter().find(|it| it.serves_a_request()).or(busy)?;
        let shown = [stuck].into_iter().chain(busy.filter(|_| !is_busy(stuck.state)));
        Some(Self {
            state: stuck.state.to_owned(),
            function: stuck.own.function.rsplit('/').next()?.to_owned(),
            location: stuck.own.location(),
            stacks: shown.map(Goroutine::stack).collect::<Vec<_>>().join("\n\n"),
        })
    }

    /// Whether it is blocked, so that another look would find it in the same place. A loop is
    /// caught in any of the functions that it calls.
    pub fn is_blocked(&self) -> bool {
        !is_busy(&self.state) && !matches!(&*self.state, "sleep" | "syscall")
    }
}

/// A goroutine that allocates is often caught helping the garbage collector.
fn is_busy(state: &str) -> bool {
    ["running", "runnable", "preempted", "copystack", "GC "].iter().any(|it| state.starts_with(it))
}

impl<'a> Goroutine<'a> {
    /// `None` unless it runs some code outside the standard library.
    fn read(text: &'a str, rules: &OutputRules) -> Option<Self> {
        let head = pattern!(r"(?m)^goroutine \d+ [^\[\n]*\[([^,\]]+)").captures(text)?.get(1)?;
        let lines = text[head.end()..].lines().take_while(|it| !it.starts_with("created by "));
        let lines: Vec<&str> = lines.collect();
        let frames: Vec<_> = lines.windows(2).filter_map(|it| go::frame(it[0], it[1])).collect();
        let own = own_frame(frames.iter().filter(|it| it.owner != Owner::Runtime).cloned(), rules)?;
        Some(Self { state: head.as_str(), frames, own })
    }

    fn serves_a_request(&self) -> bool {
        self.frames.iter().any(|frame| frame.function.ends_with(".ServeHTTP"))
    }

    /// Without the scheduler's frames, and the addresses that differ in every run.
    fn stack(&self) -> String {
        let frames = self.frames.iter().skip_while(|it| it.function.starts_with("runtime."));
        let frames = frames.take(FRAMES_MAX);
        let frames = frames.map(|it| format!("\n{}\n\t{}:{}", it.function, it.path, it.line));
        format!("goroutine [{}]:{}", self.state, frames.collect::<String>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const IDLE: &str = "goroutine 1 gp=0xc0 m=nil [chan receive, 2 minutes]:
main.main()
\t/src/main.go:9 +0x1 fp=0xc1 sp=0xc2 pc=0x3";
    const HANDLER: &str = "goroutine 34 [sync.Mutex.Lock]:
runtime.gopark(0x0?, 0x0?)
\t/go/src/runtime/proc.go:460 +0xce
example.com/shop/quota.(*Ledger).Charge(0xc0, {0x1, 0x2})
\t/src/quota/ledger.go:41 +0x2
net/http.HandlerFunc.ServeHTTP(0x0?, {0x1?, 0x2?}, 0x3?)
\t/go/src/net/http/server.go:2322 +0x29
created by net/http.(*Server).Serve in goroutine 1
\t/go/src/net/http/server.go:3493 +0x485";
    const WORKER: &str = "goroutine 7 gp=0xc0 m=3 mp=0xc4 [running]:
main.recount(...)
\t/src/main.go:30";

    fn hang(goroutines: &[&str]) -> Option<Hang> {
        let dump = format!("SIGQUIT: quit\nPC=0x1 m=0 sigcode=0\n\n{}\n", goroutines.join("\n\n"));
        Hang::in_dump(&dump, &OutputRules::default())
    }

    #[test]
    fn a_blocked_handler_is_shown_with_the_busy_goroutine_that_it_may_wait_for() {
        let hang = hang(&[IDLE, WORKER, HANDLER]).unwrap();
        assert_eq!((&*hang.function, &*hang.location), ("quota.(*Ledger).Charge", "ledger.go:41"));
        assert!(hang.is_blocked());
        assert!(hang.stacks.ends_with("goroutine [running]:\nmain.recount\n\t/src/main.go:30"));
        assert!(!hang.stacks.contains("gopark") && !hang.stacks.contains("main.main"));
    }

    #[test]
    fn without_a_handler_only_a_busy_goroutine_is_blamed() {
        assert!(
            hang(&[IDLE, WORKER])
                .is_some_and(|it| it.function == "main.recount" && !it.is_blocked())
        );
        assert_eq!(hang(&[IDLE]), None);
    }
}
