//! Correct agents on the common client libraries hold, however they are set up.

use crate::support::{
    EVENT, PAHO, PLAIN, assert_held, cases, command, held, is_full, run, run_case, setup,
    small_agent, tried,
};
use crashloop_core::{Search, Shard, lock};
use crashloop_mqtt::{Cut, Interruption, Setup, Step};
use crashloop_program::Mode;
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::thread;
use std::time::Duration;

const GO_MODULE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/go");
const NODE_AGENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/node/agent.js");
const FULL_SEEDS: u64 = 10;
const FULL_TIME: Duration = Duration::from_secs(30);
const RUNS_AT_ONCE: u64 = 4;
const RANDOM_CASES: u64 = 4;

static GO_AGENT: LazyLock<String> = LazyLock::new(|| {
    let binary = format!("{}/go-mqtt-agent", env!("CARGO_TARGET_TMPDIR"));
    let mut build = Command::new("go");
    build.args(["build", "-o", &binary]).current_dir(GO_MODULE);
    assert!(build.status().expect("go is installed").success());
    binary
});

/// The reset that is case 0, and then random cases: the stride skips the other listed ones.
fn random_cases(seed: u64) -> Search {
    const STRIDE: u64 = 10_000;
    let mut search = cases(seed, STRIDE * RANDOM_CASES + 1);
    search.shard = Shard { index: 0, count: STRIDE };
    search
}

/// In full, each seed gets the command's default budget. Otherwise two get a few cases each.
fn holds_on_every_seed(setups: impl Fn(u64) -> Setup + Sync) {
    // One client at a time, so that the limit on runs is for all the tests together.
    static FULL_RUN: Mutex<()> = Mutex::new(());
    let _turn = is_full().then(|| lock(&FULL_RUN));
    let holds = |seed| {
        let mut search = random_cases(seed);
        if is_full() {
            search = Search::new(seed);
            search.time_max = Some(FULL_TIME);
        }
        let outcome = run(setups(seed), &search);
        assert_held(&outcome);
        assert!(is_full() || tried(&outcome, "random cases") == RANDOM_CASES);
    };
    let seeds = if is_full() { FULL_SEEDS } else { 2 };
    thread::scope(|scope| {
        for first in 0..RUNS_AT_ONCE {
            scope.spawn(move || (first..seeds).step_by(RUNS_AT_ONCE as usize).for_each(holds));
        }
    });
}

/// One of the agents under `tests/agents`, which all take the same flags.
fn agent(program: &[&str], is_v5: bool, seed: u64) -> Setup {
    let qos = ((seed + 1) % 3).to_string();
    let mut command = [program, &["--qos", &qos]].concat();
    let flags: [(bool, &[&str]); 4] = [
        (is_v5, &["--v5"]),
        (seed % 4 < 2, &["--lasting"]),
        (seed % 5 % 2 == 1, &["--websocket"]),
        (seed >= 4, &["--keep-alive", "5"]),
    ];
    command.extend(flags.iter().filter(|(is_on, _)| *is_on).flat_map(|(_, flag)| *flag));
    command.push("{broker_port}");
    setup(&command, PLAIN)
}

/// On the virtual clock, as the command would run it.
fn go_agent(is_v5: bool, seed: u64) -> Setup {
    let mut setup = agent(&[&GO_AGENT], is_v5, seed);
    setup.launch.clock = Mode::Auto;
    setup
}

fn mosquitto(program: &str, arguments: &str, seed: u64) -> Setup {
    let version = ["mqttv5", "mqttv311"][seed as usize % 2];
    let line = format!(
        "{program} -h {{broker_host}} -p {{broker_port}} -V {version} -q {} {arguments}",
        seed % 3
    );
    setup(&line.split(' ').collect::<Vec<_>>(), "")
}

#[test]
#[ignore = "needs minutes when run in full"]
fn rumqttc_holds_on_every_seed() {
    holds_on_every_seed(|seed| match seed % 4 {
        0 => small_agent(&format!("plain {}", seed % 3), PLAIN),
        3 => small_agent(&format!("sound {}", seed % 3), ""),
        _ => small_agent(&format!("sound {}", seed % 3), EVENT),
    });
    holds_on_every_seed(|seed| small_agent(&format!("ticks {}", seed % 3), ""));
}

#[test]
#[ignore = "needs Python with paho-mqtt"]
fn paho_for_python_holds_on_every_seed() {
    holds_on_every_seed(|seed| {
        let tls = seed % 4 == 1;
        let mut program = vec!["python3", PAHO];
        if tls {
            program.extend(["--ca", "{cert_dir}/ca.crt"]);
        }
        let mut setup = agent(&program, seed % 2 == 1, seed);
        setup.tls = tls;
        setup
    });
}

#[test]
#[ignore = "needs Go"]
fn paho_for_go_holds_on_every_seed() {
    holds_on_every_seed(|seed| go_agent(false, seed));
}

#[test]
#[ignore = "needs Go"]
fn autopaho_holds_on_every_seed() {
    holds_on_every_seed(|seed| go_agent(true, seed));
}

#[test]
#[ignore = "needs Node with MQTT.js"]
fn mqtt_js_holds_on_every_seed() {
    holds_on_every_seed(|seed| agent(&["node", NODE_AGENT], seed % 2 == 1, seed));
}

#[test]
#[ignore = "needs mosquitto_sub"]
fn mosquitto_sub_holds_on_every_seed() {
    holds_on_every_seed(|seed| {
        let lasting = if seed % 4 < 2 { "" } else { " -c -i sub -k 5" };
        mosquitto("mosquitto_sub", &format!("-t commands/# -t $SYS/+ -t éa{lasting}"), seed)
    });
}

#[test]
#[ignore = "needs mosquitto_pub"]
fn mosquitto_pub_holds_on_every_seed() {
    holds_on_every_seed(|seed| match seed % 5 {
        3 => {
            mosquitto("mosquitto_pub", "-t status -m up --repeat 1000000 --repeat-delay 0.01", seed)
        }
        _ => mosquitto("mosquitto_pub", "-t éa -m up", seed),
    });
}

/// The random cases have none of these steps.
#[test]
#[ignore = "needs Go, Node with MQTT.js, and Python with paho-mqtt"]
fn each_client_keeps_to_limits_and_resumes_its_session_over_websocket() {
    let input = command("lamp");
    let send = |times| Step::Send { input: input.clone(), times };
    let steps = [
        Step::Interrupted { input: input.clone(), times: 20, by: Interruption::Away },
        Step::Limits { receive_max: 20, packet_bytes_max: 8192 },
        send(1),
        Step::GatherAcks { ms: 200 },
        send(50),
        Step::Cut(Cut::Disconnect { reason: 0x8b }),
    ];
    let holds = |program: &[&str], is_v5| {
        let outcome = run_case(agent(program, is_v5, 1), &steps);
        assert!(outcome.findings.is_empty() && held(&outcome, "none-lost") == 1, "{outcome:#?}");
    };
    thread::scope(|scope| {
        scope.spawn(|| holds(&[&GO_AGENT], false));
        scope.spawn(|| holds(&[&GO_AGENT], true));
        scope.spawn(|| holds(&["node", NODE_AGENT], true));
        scope.spawn(|| holds(&["python3", PAHO], true));
    });
}
