//! Each fault strikes, shows, and heals.

use crashloop_apiserver::WorkloadFault::*;
use crashloop_apiserver::{ApiServer, Reach, keep_jobs_running, run_workloads};
use crashloop_apiserver::{has_fault_struck, heal_fault, inject_fault};

use super::{Model, NEW_IMAGE, OLD_IMAGE, condition, sample};

#[test]
fn running_pods_turn_unready_or_crash_and_recover() {
    for (fault, state) in [(Unready, "running"), (CrashLoop, "waiting")] {
        let mut model = Model::with("Deployment", "{}");
        inject_fault(&mut model.0, fault, Reach::All);
        assert!(!has_fault_struck(&model.0, fault));
        model.rest();
        assert!(has_fault_struck(&model.0, fault));
        let states = model.of_pods(&format!("/status/containerStatuses/0/state/{state}"));
        assert!(states.iter().all(|it| it.is_object()));
        assert_eq!(
            condition(&model.web("Deployment"), "Available"),
            "False/MinimumReplicasUnavailable"
        );
        heal_fault(&mut model.0, fault);
        model.rest();
        assert_eq!(model.web("Deployment")["status"]["availableReplicas"], 3);
    }
}

#[test]
fn only_what_is_not_bound_yet_is_kept_from_being_bound() {
    for fault in [Unschedulable, ClaimPending] {
        let mut model = Model::with("StatefulSet", "{}");
        inject_fault(&mut model.0, fault, Reach::All);
        assert_eq!((model.rest(), has_fault_struck(&model.0, fault)), (0, false));
        model.patch("StatefulSet", "web", "spec: {replicas: 3}");
        model.rest();
        assert!(has_fault_struck(&model.0, fault));
        assert_eq!(condition(&model.all("pods")[2], "PodScheduled"), "False/Unschedulable");
        heal_fault(&mut model.0, fault);
        model.rest();
        assert_eq!(model.web("StatefulSet")["status"]["readyReplicas"], 3);
    }
}

#[test]
fn a_bad_edit_sticks_with_the_old_pods_available_until_it_is_undone() {
    for fault in [Unready, CrashLoop, Unschedulable] {
        let mut model = Model::with("Deployment", "{}");
        inject_fault(&mut model.0, fault, Reach::NewTemplates);
        model.delete("pods", &model.names("pods")[0]);
        model.rest();
        assert!(!has_fault_struck(&model.0, fault));
        model.patch("Deployment", "web", NEW_IMAGE);
        model.rest();
        let stuck = model.web("Deployment");
        assert_eq!(condition(&stuck, "Progressing"), "False/ProgressDeadlineExceeded");
        assert_eq!(stuck["status"]["availableReplicas"], 3);
        model.patch("Deployment", "web", OLD_IMAGE);
        model.rest();
        assert_eq!(
            condition(&model.web("Deployment"), "Progressing"),
            "True/NewReplicaSetAvailable"
        );
    }
}

#[test]
fn a_bare_pod_that_is_made_again_is_no_new_template() {
    let mut model = Model::with("Pod", "{}");
    inject_fault(&mut model.0, Unready, Reach::NewTemplates);
    model.create("Pod", "metadata: {name: twin, labels: {role: other}}");
    model.create("Pod", "{metadata: {name: unlike}, spec: {containers: [{name: a, image: b}]}}");
    model.rest();
    assert_eq!(model.of_pods("/status/containerStatuses/0/ready"), [true, false, true]);
}

#[test]
fn a_job_that_failed_stays_failed() {
    for policy in ["Never", "OnFailure"] {
        let mut model = Model::new();
        inject_fault(&mut model.0, JobFails, Reach::All);
        model.create("Job", &format!("spec: {{template: {{spec: {{restartPolicy: {policy}}}}}}}"));
        model.rest();
        heal_fault(&mut model.0, JobFails);
        assert_eq!(model.rest(), 0);
        assert_eq!(condition(&model.web("Job"), "Failed"), "True/BackoffLimitExceeded");
    }
}

#[test]
fn a_job_that_hangs_ends_at_its_deadline_or_when_healed() {
    let mut model = Model::new();
    inject_fault(&mut model.0, JobHangs, Reach::All);
    model.create("Job", "{metadata: {name: bounded}, spec: {activeDeadlineSeconds: 60}}");
    model.create("Job", "{}");
    model.rest();
    assert!(has_fault_struck(&model.0, JobHangs));
    assert_eq!(condition(&model.all("jobs.batch")[0], "Failed"), "True/DeadlineExceeded");
    assert_eq!(model.web("Job")["status"]["active"], 1);
    heal_fault(&mut model.0, JobHangs);
    model.rest();
    assert_eq!(condition(&model.web("Job"), "Complete"), "True/CompletionsReached");
}

#[test]
fn long_jobs_complete_only_if_they_have_a_deadline_and_faults_of_servers_spare_them() {
    let mut model = Model::new();
    keep_jobs_running(&mut model.0);
    inject_fault(&mut model.0, CrashLoop, Reach::All);
    model.create("Job", "{metadata: {name: bounded}, spec: {activeDeadlineSeconds: 60}}");
    model.create("Job", "{}");
    model.rest();
    assert_eq!(model.of_pods("/status/phase"), ["Succeeded", "Running"]);
    assert!(!has_fault_struck(&model.0, CrashLoop));
}

#[test]
fn installed_workloads_are_left_until_written_and_never_struck() {
    let mut model = Model(ApiServer::new());
    let installed = ["Deployment", "Pod", "CronJob"].map(|kind| {
        model.0.create(&sample(kind, "{}")).unwrap();
        model.web(kind)
    });
    run_workloads(&mut model.0);
    inject_fault(&mut model.0, Unready, Reach::All);
    assert_eq!(model.rest(), 0);
    assert_eq!(["Deployment", "Pod", "CronJob"].map(|kind| model.web(kind)), installed);
    model.patch("Deployment", "web", NEW_IMAGE);
    model.rest();
    assert_eq!(model.of_pods("/status/containerStatuses/0/ready"), [true; 4]);
    assert!(!has_fault_struck(&model.0, Unready));
}
