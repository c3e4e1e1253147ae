//! Whole commands on the scenarios, as a user would start them: their time and their peak memory.

use serde_json::Value;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const SEEDS: [u64; 5] = [1, 2, 3, 4, 5];
const SCENARIOS: [&str; 5] = [
    "publish-storm",
    "webhook-startup",
    "concurrent-register",
    "empty-annotations",
    "missing-status",
];

struct Measured {
    seconds: f64,
    megabytes: f64,
    first_finding: Value,
}

fn main() {
    show("the whole run", &over_seeds(|_| "run".to_owned()));
    let storm = |_| "run publish-storm --variant fixed --cases 1".to_owned();
    show("the ten-minute storm", &over_seeds(storm));
    for scenario in SCENARIOS {
        let buggy = format!("run {scenario} --variant buggy");
        let up_to_the_failure = |seed| {
            let case = measure(&buggy, seed).first_finding["first_case"].clone();
            format!("{buggy} --cases {case}")
        };
        show(&format!("find and shrink {scenario}"), &over_seeds(up_to_the_failure));
    }
    let soak = |_| "soak --variant buggy --interval 0".to_owned();
    show("the buggy soak, flat out, fails", &over_seeds(soak));
    let ratio =
        |seed| measure("run --jobs 1", seed).seconds / measure("run --jobs 2", seed).seconds;
    println!("--jobs 2 is {:.2} times as fast as --jobs 1", median(SEEDS.map(ratio)));
}

fn over_seeds(line: impl Fn(u64) -> String) -> [Measured; SEEDS.len()] {
    SEEDS.map(|seed| measure(&line(seed), seed))
}

fn show(what: &str, runs: &[Measured; SEEDS.len()]) {
    let most = |of: fn(&Measured) -> f64| runs.iter().map(of).fold(0.0, f64::max);
    println!(
        "{what}: median {:.2} s, slowest {:.2} s, at most {:.0} MB",
        median(runs.each_ref().map(|run| run.seconds)),
        most(|run| run.seconds),
        most(|run| run.megabytes),
    );
}

fn median<const N: usize>(mut values: [f64; N]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[N / 2]
}

fn measure(line: &str, seed: u64) -> Measured {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let mut command = Command::new(env!("CARGO_BIN_EXE_crashloop"));
    command.args(format!("{line} --seed {seed} --out .").split(' ')).current_dir(&folder);
    let started = Instant::now();
    let mut child = command.stdout(Stdio::null()).spawn().expect("crashloop starts");
    let mut megabytes = 0.0;
    while child.try_wait().expect("it can be waited for").is_none() {
        megabytes = peak_megabytes(child.id()).unwrap_or(megabytes);
        std::thread::sleep(Duration::from_millis(5));
    }
    let seconds = started.elapsed().as_secs_f64();
    let json = |name: &str| -> Value {
        let text = std::fs::read(folder.path().join(name)).expect("it wrote its reports");
        serde_json::from_slice(&text).expect("they are JSON")
    };
    let first_finding =
        json("report.json")["findings"][0]["file"].as_str().map_or(Value::Null, json);
    Measured { seconds, megabytes, first_finding }
}

fn peak_megabytes(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0 / 1e6)
}
