//! A hook as the driver's subject.

use super::api::Api;
use super::behaviour::Watch;
use super::case::run_steps;
use super::client::HookClient;
use super::cluster::Cluster;
use super::context::{Context, Halt, Summary, Waits};
use super::excuses::InputChanges;
use super::large_numbers::SizeProbe;
use super::recorder::Recorder;
use super::template::template;
use crate::checks::{self, INVARIANT, Scope};
use crate::fact::Fact;
use crate::input::Manifests;
use crate::object::{masked, title_of};
use crate::step::Step;
use crashloop_apiserver::{InvariantMonitor, InvariantRecord, Object, skip_uids};
use crashloop_core::{
    Case, Check, Coverage, Exhibit, History, Judgement, Purpose, Subject, Trouble, text,
};
use crashloop_guidance::{Observer, Reached, Reaching};
use crashloop_manifest::to_yaml;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

const REQUEST_CHARS_MAX: usize = 60_000;

pub(crate) struct HookSubject<'a> {
    manifests: &'a Manifests,
    pub client: HookClient,
    /// How far the invariants could be evaluated.
    pub invariants: InvariantRecord,
    /// Whether the search ends within its first round.
    pub is_partial: bool,
    waits: Waits,
    /// The cluster that a case starts from, by the title of its controller.
    templates: BTreeMap<String, Api>,
    /// Whether the response grows with the large numbers of a case, by its shape.
    growth: BTreeMap<Vec<String>, bool>,
    /// The checks and signatures of the failures so far.
    failures_seen: BTreeSet<(&'static str, String)>,
    /// The last case that failed, in words, and its last request.
    last_failure: (Vec<String>, Vec<u8>),
    observer: Observer,
    reached: Option<Reached>,
}

impl<'a> HookSubject<'a> {
    pub fn new(
        manifests: &'a Manifests,
        client: HookClient,
        finalize_wait: Duration,
        coverage: &Coverage,
    ) -> Self {
        Self {
            manifests,
            client,
            invariants: InvariantRecord::new(&manifests.invariants),
            is_partial: false,
            waits: Waits { finalize: finalize_wait, confirmed: BTreeSet::new() },
            templates: BTreeMap::new(),
            growth: BTreeMap::new(),
            failures_seen: BTreeSet::new(),
            last_failure: Default::default(),
            observer: Observer::new(coverage),
            reached: None,
        }
    }

    /// Runs `steps` only to see what happens. A check that is not `in_use` does not end the run.
    pub fn run_unjudged(
        &mut self,
        steps: &[Step],
        in_use: impl Fn(&str) -> bool,
    ) -> Result<Summary, Trouble> {
        let mut checks = self.checks();
        // An invariant counts as evaluated only in a case that is judged.
        checks.retain(|check| in_use(check.info().name) && check.info() != INVARIANT.info);
        let summary = self.run_case(steps, &mut History::new(checks), false)?;
        // Some crashes come only once in a process's life, and must not be spent here.
        if summary.has_crashed {
            self.client.supervisor.mark_for_restart();
        }
        Ok(summary)
    }

    fn run_case(
        &mut self,
        steps: &[Step],
        history: &mut History<Fact>,
        is_watched: bool,
    ) -> Result<Summary, Trouble> {
        let controller = steps.iter().find_map(|step| match step {
            Step::Apply { controller, .. } => Some(controller),
            _ => None,
        });
        // Without a parent, the hook would get no request.
        let Some(controller) = controller else { return Ok(Summary::default()) };
        let manifests = self.manifests;
        let declaration =
            manifests.declarations.iter().find(|it| title_of(&it.value) == *controller);
        let missing = || Trouble::new("run the case", format!("it needs {controller}"));
        let declaration = declaration.ok_or_else(missing)?;
        if !self.client.ensure_up()? {
            return Ok(Summary::default());
        }
        self.client.supervisor.begin_case();

        let template = self.templates.entry(controller.clone());
        let template = template.or_insert_with(|| self::template(manifests, declaration));
        let clock = self.client.clock.clone();
        template.update_clock(&clock);
        let full_waits = Waits { finalize: self.waits.finalize, ..Waits::default() };
        let is_monitored =
            !manifests.invariants.is_empty() && history.has_check(INVARIANT.info.name);
        let monitor = is_monitored.then(|| {
            // No hook works on the other sample parents, nor on the examples of ready children.
            let is_example = |object: &&Object| {
                manifests.declarations.iter().any(|it| {
                    it.parent_rule(object).is_some()
                        || it.child_rule(object).is_some_and(|rule| !rule.kind.is_builtin())
                })
            };
            let examples = template.server.objects().filter(is_example);
            InvariantMonitor::new(&manifests.invariants).without(examples)
        });
        let supervisor = &mut self.client.supervisor;
        let watch = is_watched.then(|| Watch::begin(&mut self.observer, supervisor, steps));
        let mut context = Context {
            client: &mut self.client,
            cluster: Cluster::new(manifests, declaration, template.clone()),
            waits: if *history.purpose() == Purpose::Confirm { &full_waits } else { &self.waits },
            recorder: Recorder::new(history, clock),
            changes: InputChanges::default(),
            summary: Summary::default(),
            answer: None,
            monitor,
            has_upstream_fault: false,
            template,
            references: 0,
            watch,
        };
        let ending = run_steps(&mut context, steps);
        context.client.supervisor.upstreams().inject(None);
        let Context { cluster, mut summary, monitor, watch, client, .. } = context;
        self.reached = watch.map(|watch| watch.end(&mut client.supervisor, steps));
        self.invariants.merge(monitor.map(|it| it.record().clone()).unwrap_or_default());
        // No two cases share a uid, so nothing that a hook remembers of one affects the next.
        let changes = cluster.api.server.revision() - cluster.first_revision;
        let uids = cluster.api.writes - template.writes + changes;
        summary.children = cluster.observed().into_iter().map(|(_, it)| it).collect();
        summary.status = cluster.parent().map(|(_, it)| it["status"].clone()).unwrap_or_default();
        summary.workload_faults = cluster.possible_faults();
        skip_uids(&mut template.server, uids);
        match ending {
            Err(Halt::Trouble(trouble)) => Err(trouble),
            _ => Ok(summary),
        }
    }

    fn would_swell(&mut self, steps: &[Step], history: &History<Fact>) -> Result<bool, Trouble> {
        let Some(probe) = SizeProbe::of(steps) else { return Ok(false) };
        if let Some(grows) = self.growth.get(&probe.shape) {
            return Ok(*grows);
        }
        let mut sizes = [0; 2];
        for (size, steps) in sizes.iter_mut().zip(&probe.cases) {
            *size = self.run_unjudged(steps, |check| history.has_check(check))?.response_bytes_max;
        }
        let grows = SizeProbe::shows_growth(sizes);
        self.growth.insert(probe.shape, grows);
        Ok(grows)
    }

    /// A new failure is run again on a fresh process. A known one keeps its process: a hook that
    /// fails every case would otherwise spend the search on starting.
    fn restart_after_new_failure(&mut self, history: &History<Fact>) {
        for (check, judgement) in history.judgements() {
            let Judgement::Violated(violations) = judgement else { continue };
            for violation in violations {
                if self.failures_seen.insert((check.name, violation.signature)) {
                    self.client.supervisor.mark_for_restart();
                }
            }
        }
    }
}

impl Reaching for HookSubject<'_> {
    fn reached(&self) -> &[Reached] {
        self.reached.as_slice()
    }

    fn can_go_on(&self) -> bool {
        self.client.supervisor.down_reason().is_none()
    }
}

impl Subject for HookSubject<'_> {
    type Step = Step;
    type Fact = Fact;

    fn checks(&self) -> Vec<Box<dyn Check<Fact>>> {
        checks::fresh(Scope {
            has_finalize_hook: self.manifests.declarations.iter().any(|it| it.finalize.is_some()),
            has_invariants: !self.manifests.invariants.is_empty(),
            is_partial: self.is_partial,
        })
    }

    fn run(&mut self, case: &Case<Step>, history: &mut History<Fact>) -> Result<(), Trouble> {
        if let Purpose::Shrink { check, signature } = history.purpose() {
            self.waits.confirmed.insert((check.clone(), signature.clone()));
        }
        self.reached = None;
        if self.would_swell(&case.steps, history)? {
            history.tag("not sent: a large number with which the response grows");
            return Ok(());
        }
        let is_search = *history.purpose() == Purpose::Search;
        let summary = self.run_case(&case.steps, history, is_search)?;
        history.changed(case.steps.iter().filter_map(Step::mutant).flat_map(|it| it.fields()));
        if let Some(reason) = self.client.supervisor.down_reason() {
            history.doubt(reason);
        }
        history.attach_log(|| self.client.supervisor.log());
        self.restart_after_new_failure(history);
        if history.is_violated() {
            let steps = case.steps.iter().map(Step::to_string).collect();
            self.last_failure = (steps, summary.last_request);
        }
        Ok(())
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn exhibits(&self, case: &Case<Step>) -> Vec<Exhibit> {
        let mutants = case.steps.iter().filter_map(Step::mutant);
        let mut exhibits: Vec<Exhibit> = mutants
            .map(|mutant| Exhibit {
                title: title_of(&mutant.sample),
                text: to_yaml(&masked(&mutant.value())),
                sample: (!mutant.edits.is_empty()).then(|| to_yaml(&masked(&mutant.sample))),
            })
            .collect();
        let (steps, request) = &self.last_failure;
        if case.steps.iter().map(Step::to_string).eq(steps.iter().cloned())
            && let Ok(request) = serde_json::from_slice(request)
        {
            let text = text::abridge(&format!("{:#}", masked(&request)), REQUEST_CHARS_MAX);
            exhibits.push(Exhibit { title: "The last request".to_owned(), text, sample: None });
        }
        exhibits
    }

    fn context(&self, _: &Case<Step>) -> Option<Value> {
        Some(self.manifests.context())
    }
}
