use crate::toy::finding;
use crashloop_core::Finding;
use std::path::Path;

fn parse(bytes: impl AsRef<[u8]>) -> Result<Finding, String> {
    Finding::parse(bytes.as_ref(), Path::new("saved.json")).map_err(|cause| cause.to_string())
}

#[test]
fn a_finding_reads_the_same_however_it_was_saved() {
    let finding = finding("überlauf");
    let json = finding.to_json();
    let compact = serde_json::from_str::<serde_json::Value>(&json).unwrap().to_string();
    let utf16 = format!("\u{feff}{json}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [format!("\u{feff}{json}"), json.replace('\n', "\r\n"), compact, json];
    for saved in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(parse(saved), Ok(finding.clone()));
    }
}

#[test]
fn every_truncation_is_refused_as_such() {
    let json = finding("überlauf").to_json();
    for length in 1..json.trim_end().len() {
        let error = parse(&json.as_bytes()[..length]).unwrap_err();
        assert!(error.starts_with("saved.json: is truncated"), "{length}: {error}");
    }
}

#[test]
fn a_file_that_is_no_sound_finding_is_refused_with_its_cause() {
    let json = finding("overflow").to_json();
    for (content, cause) in [
        (json.replace("90", "91"), "was edited"),
        (json.replace("\"format\": 1", "\"format\": 2"), "has format 2, newer than"),
        (json.replace("\"format\": 1", "\"format\": \"x\""), "which no crashloop wrote"),
        (json.replacen(',', ";", 1), "is not valid JSON"),
        ("[".repeat(1000), "the limit of 256 levels"),
        ("{\"format\": 1}".to_owned(), "is not a finding"),
        (" \n".to_owned(), "is empty"),
    ] {
        let error = parse(content).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn saving_never_destroys_an_earlier_file() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = ["one", "other"].map(finding);
    let path = first.save(&folder).unwrap();
    second.save(&folder).unwrap();
    assert_eq!(Finding::load(&path).unwrap(), first);
    std::fs::write(&path, "notes").unwrap();
    first.save(&folder).unwrap();
    assert_eq!(std::fs::read(path.with_added_extension("earlier-1")).unwrap(), b"notes");
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 3);
}
