//! How fast CRDs load and objects are generated, beside hypothesis-jsonschema on the same schema.
//!
//! Needs `CRASHLOOP_INPUTS`, and a `python3` with `requirements.txt` installed. Time is this
//! thread's CPU time, so that a busy machine does not skew the ratios.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crashloop_core::Choices;
use crashloop_manifest::{Bundle, Mutator, Stage, read_path, read_str, to_yaml};
use criterion::{BenchmarkGroup, Criterion, Throughput, measurement::WallTime};
use serde_json::{Value, json};

/// As in the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn cpu_time() -> Duration {
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat").expect("this is Linux");
    Duration::from_nanos(statistics.split(' ').next().unwrap().parse().unwrap())
}

/// Runs `work` under criterion, and returns its mean time in seconds.
fn measure<T>(
    group: &mut BenchmarkGroup<WallTime>,
    name: &str,
    mut work: impl FnMut() -> T,
) -> f64 {
    let (mut total, mut runs) = (Duration::ZERO, 0);
    group.bench_function(name, |bencher| {
        bencher.iter_custom(|count| {
            // Yielding makes the kernel bring its count up to date.
            std::thread::yield_now();
            let start = cpu_time();
            (0..count).for_each(|_| drop(black_box(work())));
            std::thread::yield_now();
            let spent = cpu_time() - start;
            (total, runs) = (total + spent, runs + count);
            spent
        });
    });
    total.as_secs_f64() / runs as f64
}

fn generation(criterion: &mut Criterion, inputs: &Path) {
    let files = ["crds", "samples"].map(|it| inputs.join(it).join("cert-manager-certificate.yaml"));
    let bundle = Bundle::load(&files, &[]).unwrap();
    let sample = bundle.samples.iter().find(|it| it.kind() == Some("Certificate")).unwrap();
    let (kind, sample) = (&bundle.kinds()[0], sample.value.clone());
    let mutators = [
        ("from a sample", Mutator::new(kind, sample, Stage::Stored).unwrap()),
        ("from the schema", Mutator::from_schema(kind, Stage::Stored).unwrap()),
    ];
    let mut group = criterion.benchmark_group("validated Certificates");
    group.throughput(Throughput::Elements(1));
    let mut choices = Choices::from_seed(1);
    let rates = mutators
        .map(|(name, it)| (name, 1.0 / measure(&mut group, name, || it.random(&mut choices))));
    let baseline =
        hypothesis_rate(&bundle.crds[0].value["spec"]["versions"][0]["schema"]["openAPIV3Schema"]);
    println!("hypothesis-jsonschema: {baseline:.1} objects a second");
    for (name, rate) in rates {
        println!("{name}: {rate:.0} objects a second, {:.0} times as many", rate / baseline);
    }
}

fn hypothesis_rate(schema: &Value) -> f64 {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("schema.json"), schema.to_string()).unwrap();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/hypothesis_rate.py");
    let output = Command::new("python3")
        .arg(script)
        .arg("schema.json")
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().parse().unwrap()
}

fn loading(criterion: &mut Criterion, inputs: &Path) {
    let mut group = criterion.benchmark_group("load");
    let file = [inputs.join("crds/prometheus.yaml")];
    let seconds = measure(&mut group, "Prometheus CRD", || Bundle::load(&file, &[]).unwrap());
    println!("the Prometheus CRD loads in {seconds:.3} s");

    let text = std::fs::read_to_string(&file[0]).unwrap();
    let crds = |copies: usize| {
        (0..copies)
            .map(|n| text.replace("monitoring.coreos.com", &format!("g{n}.io")))
            .collect::<Vec<_>>()
            .join("\n---\n")
    };
    let sample =
        read_path(inputs.join("samples/cert-manager-certificate.yaml")).unwrap().remove(0).value;
    let samples = |copies: usize| format!("---\n{}", to_yaml(&sample)).repeat(copies * 500);
    for (name, input) in [("CRDs", &crds as &dyn Fn(usize) -> String), ("samples", &samples)] {
        growth(&mut group, name, |scale| {
            let text = input(scale);
            move || Bundle::sort(read_str("input", &text).unwrap()).unwrap()
        });
    }
    let pod = crashloop_manifest::Kind::builtin("v1", "Pod").unwrap();
    growth(&mut group, "admit a Pod's variables", |scale| {
        let env: Value =
            (0..scale * 1000).map(|n| json!({"name": format!("V{n}"), "value": "a"})).collect();
        let object = json!({"metadata": {"name": "a"}, "spec": {"containers": [{"name": "a", "image": "a", "env": env}]}});
        let pod = pod.clone();
        move || pod.admit(object.clone(), Stage::Created).unwrap()
    });
}

fn growth<T, Work: FnMut() -> T>(
    group: &mut BenchmarkGroup<WallTime>,
    name: &str,
    prepare: impl Fn(usize) -> Work,
) {
    let [small, large] =
        [1, 10].map(|scale| measure(group, &format!("{name} x{scale}"), prepare(scale)));
    println!("{name}: ten times the input takes {:.1} times the time", large / small);
}

fn main() {
    let inputs = PathBuf::from(std::env::var_os("CRASHLOOP_INPUTS").expect("set CRASHLOOP_INPUTS"));
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    generation(&mut criterion, &inputs);
    loading(&mut criterion, &inputs);
}
