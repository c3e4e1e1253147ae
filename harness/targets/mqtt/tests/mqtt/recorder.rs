use crashloop_mqtt::Recorder;
use std::time::Duration;

#[test]
fn figures_hold_every_count_and_the_percentiles_of_latency() {
    let recorder = Recorder::start(&["sent", "lost"]);
    for milliseconds in 1..=100 {
        recorder.clone().count("sent", 2);
        recorder.latency(Duration::from_millis(milliseconds));
    }
    let figures = recorder.figures();
    let figure = |name: &str| figures.iter().find(|it| it.name == name).unwrap().value.round();
    assert_eq!(
        ["sent", "lost", "latency p50", "latency p99"].map(figure),
        [200.0, 0.0, 50.0, 99.0]
    );
    assert!(figure("peak memory of crashloop") > 0.0);
    assert!(recorder.charts().iter().any(|chart| chart.title == "Resident memory, MB"));
}
