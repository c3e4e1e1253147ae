use super::*;
use crate::support::Answered;

const READY: &str = "{phase: Running, conditions: [{type: Ready, status: 'True'}]}";
const UNREADY: &str = "{phase: Running, conditions: [{type: Ready, status: 'False'}]}";

impl Sandbox {
    /// It is on a node, so a deletion only marks it.
    fn create_pod(&mut self, name: &str, status: &str) -> String {
        let spec = "{nodeName: n1, containers: [{name: main, image: one}]}";
        let source = format!("{{metadata: {{name: {name}, labels: {{app: a}}}}, spec: {spec}}}");
        let (path, _) = self.create("v1", "pods", &source);
        self.edit(&format!("{path}/status"), &format!("status: {status}"));
        path
    }

    fn create_budget(
        &mut self,
        name: &str,
        spec: &str,
        [allowed, healthy, wanted]: [u8; 3],
    ) -> String {
        let source = format!("{{metadata: {{name: {name}}}, spec: {spec}}}");
        let (path, _) = self.create("policy/v1", "poddisruptionbudgets", &source);
        let counts = format!(
            "disruptionsAllowed: {allowed}, currentHealthy: {healthy}, desiredHealthy: {wanted}"
        );
        self.edit(
            &format!("{path}/status"),
            &format!("status: {{observedGeneration: 1, {counts}}}"),
        );
        path
    }

    fn evict(&mut self, pod: &str, query: &str, rest: &str) -> Answered {
        let name = pod.rsplit('/').next();
        let eviction =
            json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
        self.call("POST", &format!("{pod}/eviction{query}"), &merged(&eviction, &yaml(rest)))
    }
}

fn without_time(condition: &Value) -> Value {
    assert!(condition["lastTransitionTime"].is_string(), "{condition}");
    merged(condition, &json!({"lastTransitionTime": null, "lastProbeTime": null}))
}

claims! {
    fn an_eviction_marks_the_pod_and_deletes_it_with_its_options(server) {
        let pod = server.create_pod("a", READY);
        server.evict(&pod, "", "metadata: {name: b}").refused(400, "BadRequest");
        server.evict(&pod, "", "metadata: {namespace: other}").refused(400, "BadRequest");
        server.evict(&format!("{pod}bsent"), "", "{}").refused(404, "NotFound");
        let done = server.evict(&pod, "", "{apiVersion: policy/v1beta1, deleteOptions: {gracePeriodSeconds: 7}}").ok();
        assert_eq!(done, yaml("{apiVersion: v1, kind: Status, metadata: {}, status: Success, code: 201}"));
        let marked = server.get(&pod).ok();
        assert_eq!(marked["metadata"]["deletionGracePeriodSeconds"], 7);
        let condition = "{type: DisruptionTarget, status: 'True', reason: EvictionByEvictionAPI, message: 'Eviction API: evicting'}";
        assert_eq!(without_time(&marked["status"]["conditions"][1]), yaml(condition));
    }

    fn each_eviction_uses_up_the_budget_and_then_it_refuses(server) {
        let [first, second] = ["a", "b"].map(|name| server.create_pod(name, READY));
        let budget = server.create_budget("one", "{selector: {matchLabels: {app: a}}}", [1, 1, 1]);
        let before = [&first, &budget].map(|it| server.get(it).ok());
        server.evict(&first, "?dryRun=All", "{}").ok();
        server.evict(&first, "", "deleteOptions: {dryRun: [All]}").ok();
        assert_eq!([&first, &budget].map(|it| server.get(it).ok()), before);

        server.evict(&first, "", "{}").ok();
        let status = server.get(&budget).ok()["status"].take();
        assert!(status["disruptionsAllowed"] == 0 && status["disruptedPods"]["a"].is_string(), "{status}");
        let condition = "{type: DisruptionAllowed, status: 'False', reason: InsufficientPods, message: '', observedGeneration: 1}";
        assert_eq!(without_time(&status["conditions"][0]), yaml(condition));
        let refusal = server.evict(&second, "", "{}").refused(429, "TooManyRequests");
        let cause = "{reason: DisruptionBudget, message: The disruption budget one needs 1 healthy pods and has 1 currently}";
        assert_eq!(refusal["details"], json!({"causes": [yaml(cause)]}));
        // One that is on its way out already costs nothing.
        server.evict(&first, "", "{}").ok();
    }

    fn a_budget_with_room_for_a_pod_that_is_being_evicted_says_so(server) {
        let pod = server.create_pod("a", READY);
        server.create_budget("one", "{selector: {}}", [0, 2, 1]);
        let refusal = server.evict(&pod, "", "{}").refused(429, "TooManyRequests");
        assert_eq!(refusal["details"]["causes"][0]["message"], "The disruption budget one needs 1 healthy pods and has 2 currently");
    }

    fn a_budget_whose_status_is_behind_asks_for_a_retry(server) {
        let pod = server.create_pod("a", READY);
        let budget = server.create_budget("one", "{selector: {}}", [1, 2, 1]);
        server.edit(&budget, "spec: {minAvailable: 1}");
        let refusal = server.evict(&pod, "", "{}").refused(429, "TooManyRequests");
        assert_eq!(refusal["details"]["retryAfterSeconds"], 10);
    }

    fn two_budgets_refuse_and_one_that_does_not_select_the_pod_does_not_count(server) {
        let pod = server.create_pod("a", READY);
        server.create_budget("none", "{}", [0, 0, 1]);
        server.create_budget("other", "{selector: {matchLabels: {app: b}}}", [0, 0, 1]);
        server.create_budget("one", "{selector: {}}", [1, 2, 1]);
        server.evict(&pod, "?dryRun=All", "{}").ok();
        server.create_budget("two", "{selector: {}}", [1, 2, 1]);
        server.evict(&pod, "", "{}").refused(500, "");
    }

    fn a_pod_that_is_not_ready_goes_as_the_policy_says(server) {
        let always = "{selector: {}, unhealthyPodEvictionPolicy: AlwaysAllow}";
        for (number, (status, spec, counts, code)) in [
            ("{phase: Pending}", "{selector: {}}", [0, 0, 1], 201),
            ("{phase: Failed}", "{selector: {}}", [0, 0, 1], 201),
            (UNREADY, "{selector: {}}", [0, 0, 1], 429),
            (UNREADY, "{selector: {}}", [0, 0, 0], 429),
            (UNREADY, "{selector: {}}", [1, 2, 1], 201),
            (UNREADY, always, [0, 0, 1], 201),
            (READY, always, [0, 0, 1], 429),
        ].into_iter().enumerate() {
            let pod = server.create_pod(&format!("p{number}"), status);
            let budget = server.create_budget("one", spec, counts);
            assert_eq!(server.evict(&pod, "", "{}").code, code, "{number}");
            assert_eq!(server.get(&budget).ok()["status"]["disruptionsAllowed"], counts[0], "{number}");
            server.delete(&budget).ok();
        }
    }

    fn an_eviction_of_another_version_of_the_pod_is_a_conflict(server) {
        let pod = server.create_pod("a", READY);
        server.evict(&pod, "", "deleteOptions: {preconditions: {resourceVersion: '1'}}").refused(409, "Conflict");
        assert_eq!(items(&server.get(&pod).ok()["status"]["conditions"]).len(), 1);
    }
}
