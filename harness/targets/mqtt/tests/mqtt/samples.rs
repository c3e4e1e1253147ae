use crashloop_manifest::WrittenDocument;
use crashloop_mqtt::Sample;

fn topics(yaml: &str) -> Result<Vec<String>, String> {
    let documents = WrittenDocument::read_bytes("messages.yaml", yaml.as_bytes()).unwrap();
    let samples: Result<Vec<_>, _> = documents.iter().map(Sample::all_in).collect();
    let samples = samples.map_err(|cause| cause.to_string())?;
    Ok(samples.iter().flatten().map(|sample| sample.topic().to_owned()).collect())
}

#[test]
fn samples_come_as_documents_or_as_a_list_however_the_file_was_saved() {
    let yaml = "\u{feff}# commands\r\n---\r\n---\r\ntopic: a\r\npayload:\r\n---\r\n\
                - {topic: b, payload: text}\r\n\
                - {topic: c, event: {specversion: 1.0, id: x, source: s, type: t}}\r\n\
                ---\r\n{kind: List, items: [{topic: 07, payload: x}]}";
    assert_eq!(topics(yaml).unwrap(), ["a", "b", "c", "07"]);
}

#[test]
fn a_bad_sample_is_refused_with_its_place_and_cause() {
    for (sample, cause) in [
        ("kind: Pod", "has a `topic`"),
        ("topic: a", "a `payload` or an `event`"),
        ("{topic: a, payload: x, event: {}}", "but not both"),
        ("{topic: a, paylaod: x}", "unknown key \"paylaod\""),
        ("{topic: a/#, payload: x}", "holds a wildcard"),
        ("{topic: [7], payload: x}", "topic must be a string"),
        ("topic: a\npayload: x\ntopic: b\npayload: y", "a second `topic`"),
        ("{topic: a, payload: x, mode: binary}", "only an `event`"),
        ("{topic: a, event: {specversion: '1.0', id: x, type: t}}", "\"source\" is missing"),
        ("[{topic: a, payload: x}, {topic: '', payload: x}]", "item 2: "),
    ] {
        let error = topics(&format!("topic: ok\npayload: x\n---\n{sample}\n")).unwrap_err();
        assert!(error.starts_with("messages.yaml:4: ") && error.contains(cause), "{error}");
    }
}
