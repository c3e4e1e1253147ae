use crate::support::Project;

const RUN: &str = "run concurrent-register --variant split-lock --out out";

fn with_a_finding() -> (Project, String) {
    let project = Project::new();
    project.line(&format!("{RUN} --seed 1")).exits(0);
    let file = project.findings("out").remove(0);
    (project, file)
}

#[test]
fn a_finding_fails_on_its_own_variant_and_holds_on_the_fixed_one() {
    let (project, file) = with_a_finding();
    project.line(&format!("replay {file}")).exits(1).says("reproduced exactly");
    project.line(&format!("replay {file} --variant fixed --out again")).exits(0).says("HELD");
    assert_eq!(project.json("again/report.json")["verdict"], "held");
}

#[test]
fn a_damaged_finding_is_refused_with_its_name_and_the_cause() {
    let (project, file) = with_a_finding();
    let json = project.read(&file);
    project.write("cut.json", &json[..json.len() / 2]);
    project.write("edited.json", json.replace("/validate-", "/mutate-"));
    project.write("newer.json", json.replace("\"format\": 1", "\"format\": 2"));
    project.line("replay cut.json").refuses("cut.json: is truncated");
    project.line("replay edited.json").refuses("edited.json: was edited");
    project.line("replay newer.json").refuses("newer.json: has format 2, newer than");
    project.line("replay absent.json").refuses("absent.json: cannot be read");
    project.line("replay out/report.json").refuses("is not a finding");
}

#[test]
fn a_later_run_keeps_the_earlier_findings() {
    let (project, file) = with_a_finding();
    let before = project.read(&file);
    project.line(&format!("{RUN} --seed 2")).exits(0);
    assert_eq!(project.read(&file), before);
    project.line("replay out").exits(1).says("2 findings replayed: 2 still failing");
}

#[test]
fn an_empty_folder_is_no_pass() {
    let project = Project::new();
    project.write("regressions/.keep", "");
    project.line("replay regressions").exits(3);
}
