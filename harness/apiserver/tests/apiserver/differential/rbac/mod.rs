//! Under random roles, both authorizers forbid the same calls in the same words.

mod random;

use crashloop_apiserver::rbac::{GROUP, Policy, User, answer_review, authorize};
use crashloop_apiserver::{Call, Cluster, ControlPlane, Verb};
use fastrand::Rng;
use serde_json::{Value, json};

use self::random::{NAMESPACES, Random};
use crate::support::{Server, eventually, is_full_run, model, text};

const CALLS_PER_SEED: u64 = 200;
const REVIEWS_PER_SEED: u64 = 50;
const REVIEWS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";

#[derive(Debug, Default)]
struct Tally {
    allowed: u64,
    forbidden: u64,
    escalations: u64,
    reviews_allowed: u64,
    reviews_denied: u64,
    differences: u64,
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn random_roles_forbid_the_same_calls_as_on_a_real_server() {
    let first = std::env::var("CRASHLOOP_SEED").map_or(0, |seed| seed.parse().unwrap());
    let seeds = first..first + if is_full_run() { 60 } else { 6 };
    // Its bindings to groups would reach the other tests, so it has a server of its own.
    let plane = ControlPlane::start().unwrap();
    let mut pair = Pair::new(&plane);
    for seed in seeds.clone() {
        let mut random = Random(Rng::with_seed(seed));
        pair.install(seed, random.policy());
        (0..CALLS_PER_SEED).for_each(|_| pair.compare_call(seed, &random.call()));
        (0..REVIEWS_PER_SEED).for_each(|_| pair.compare_review(seed, random.review()));
    }
    let tally = pair.tally;
    println!("seeds {seeds:?}: {tally:?}");
    assert_eq!(tally.differences, 0);
    let calls = tally.allowed + tally.forbidden;
    assert!(tally.allowed.min(tally.forbidden) > calls / 10, "one-sided: {tally:?}");
    assert!(
        tally.escalations.min(tally.reviews_allowed).min(tally.reviews_denied) > 0,
        "{tally:?}"
    );
}

struct Pair<'a> {
    plane: &'a ControlPlane,
    real: Server,
    model: Cluster,
    policy: Policy,
    user: User,
    tally: Tally,
}

impl<'a> Pair<'a> {
    fn new(plane: &'a ControlPlane) -> Self {
        let mut pair = Self {
            plane,
            real: Server::Remote(plane.client().into()),
            model: Cluster::new(model()),
            policy: Policy::of(&model()),
            user: User::service_account("left", "robot"),
            tally: Tally::default(),
        };
        for name in NAMESPACES {
            pair.write("POST", "/api/v1/namespaces", &json!({"metadata": {"name": name}}));
            let maps = format!("/api/v1/namespaces/{name}/configmaps");
            pair.write("POST", &maps, &json!({"metadata": {"name": "one"}}));
        }
        pair
    }

    fn write(&mut self, method: &str, path: &str, body: &Value) {
        self.real.call(method, path, body).ok();
        self.model.with(|server| server.handle(&Call::new(method, path, body)));
    }

    /// The real authorizer reads four caches. Each is up to date once it has the last write of its
    /// kind, so those writes together give a witness two permissions that name the seed.
    fn install(&mut self, seed: u64, policy: Vec<(String, Value)>) {
        policy.iter().for_each(|(path, object)| self.write("PUT", path, object));
        let witness = format!("witness-{seed}");
        for (kind, scope, verb) in [("Role", "namespaces/left/", "a"), ("ClusterRole", "", "b")] {
            let path = format!("/apis/{GROUP}/v1/{scope}{}", kind.to_lowercase());
            let metadata = json!({"name": "witness"});
            let rules = json!([{"apiGroups": [""], "resources": [witness], "verbs": [verb]}]);
            let role = json!({"metadata": metadata, "rules": rules});
            self.write("PUT", &format!("{path}s/witness"), &role);
            let binding = json!({
                "metadata": metadata,
                "roleRef": {"apiGroup": GROUP, "kind": kind, "name": "witness"},
                "subjects": [{"kind": "User", "name": witness}],
            });
            self.write("PUT", &format!("{path}bindings/witness"), &binding);
            let asked = json!({"verb": verb, "resource": witness, "namespace": "left"});
            let review = json!({"spec": {"user": witness, "resourceAttributes": asked}});
            eventually("the roles are in force", || {
                self.real.call("POST", REVIEWS, &review).ok()["status"]["allowed"] == true
            });
        }
        self.policy = futures::executor::block_on(Policy::read(&self.model)).unwrap();
    }

    fn as_user(&self, call: &Call) -> Call {
        call.clone().with_header("impersonate-user", &self.user.name)
    }

    fn compare_call(&mut self, seed: u64, call: &Call) {
        let grants = self.policy.grants(&self.user);
        let verdict = authorize(call, &self.user, &grants, &self.policy, &self.model);
        let denial = futures::executor::block_on(verdict).1.into_iter().next();
        let is_escalation = denial.as_ref().is_some_and(|it| !it.not_held.is_empty());
        let ours = denial.map(|denial| essence(denial.status.to_value()));
        let sent = self.as_user(call);
        let is_open_watch = call.verb == Verb::Watch
            && self.plane.client().watch(&sent).unwrap().status().is_success();
        let answer = (!is_open_watch).then(|| self.real.send(&sent));
        let theirs = answer.filter(|it| it.code == 403).map(|it| essence(it.body));
        *if ours.is_some() { &mut self.tally.forbidden } else { &mut self.tally.allowed } += 1;
        self.tally.escalations += u64::from(is_escalation);
        if ours != theirs {
            self.tally.differences += 1;
            let request = call.request();
            println!("seed {seed}: {} {}", request.method(), request.uri());
            println!(" model: {}\n real: {}", json!(ours), json!(theirs));
        }
    }

    fn compare_review(&mut self, seed: u64, (path, mut review): (String, Value)) {
        let mut call = Call::new("POST", &path, &review);
        if review["kind"] == "SelfSubjectAccessReview" {
            call = self.as_user(&call);
        }
        let theirs = self.real.send(&call).ok();
        answer_review(&mut review, &self.policy, &self.user);
        let tally = &mut self.tally;
        let is_allowed = review["status"]["allowed"] == true;
        *if is_allowed { &mut tally.reviews_allowed } else { &mut tally.reviews_denied } += 1;
        if theirs["status"]["allowed"] != is_allowed {
            tally.differences += 1;
            println!("seed {seed}: the real server answers {theirs}");
        }
    }
}

/// Without the list of rules that ends the message of an escalation.
fn essence(mut status: Value) -> Value {
    status["message"] = text(&status["message"]).lines().next().into();
    status
}
