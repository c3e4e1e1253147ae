//! The controller under its supervisor, between the API server and the broker.

use crate::broker::{self, Broker};
use crate::cases::{Step, crds, instance};
use crate::checks::{Fact, checks};
use crate::controller::{BINDINGS, Controller, INSTANCES, Release, World, binds, is_ready, name};
use crashloop_core::{Case, Check, Exhibit, History, Subject, Trouble, text};
use crashloop_manifest::to_yaml;
use crashloop_peers::{Kube, Mock, Supervisor, Wire};
use serde_json::Value;
use std::time::Duration;

const PAUSE: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(3600);
const AFTER_AN_ERROR: Duration = Duration::from_secs(30);

pub(crate) struct Catalog {
    release: Release,
    kube: Kube,
    broker: Mock<Broker>,
}

impl Catalog {
    pub fn start(release: Release, wire: Wire) -> Result<Self, Trouble> {
        let kube = Kube::start(wire, &crds())?;
        let broker = Mock::start(wire, broker::handle)?;
        Ok(Self { release, kube, broker })
    }

    /// Lets the controller work until it has nothing to do before `span` has passed.
    fn work(
        &mut self,
        pod: &mut (Supervisor, Controller),
        span: Duration,
        history: &mut History<Fact>,
    ) {
        let (supervisor, controller) = pod;
        let end = supervisor.now + span;
        while supervisor.now <= end {
            let ticked = supervisor.run(history, |history, now| {
                let log = &mut |words| history.note(now, "controller", words);
                controller.tick(&mut World {
                    kube: &mut self.kube,
                    broker: &mut self.broker,
                    now,
                    log,
                })
            });
            match ticked {
                None => *controller = Controller::new(self.release),
                Some(Ok(Some(due))) if due <= end => supervisor.now = due,
                Some(Ok(_)) => return,
                Some(Err(_)) => supervisor.now += AFTER_AN_ERROR,
            }
        }
    }

    fn record_the_end(&mut self, given: &[Value], at: Duration, history: &mut History<Fact>) {
        let [instances, bindings] =
            [INSTANCES, BINDINGS].map(|path| self.kube.list(path).unwrap_or_default());
        for instance in instances.iter().filter(|instance| is_ready(instance)) {
            history.fact(at, "cluster", Fact::Provisioned(name(instance).to_owned()));
        }
        let annotations = |binding: &Value| binding["metadata"]["annotations"].clone();
        for binding in bindings.iter().filter(|it| instances.iter().any(|its| binds(it, its))) {
            let as_given = given.iter().find(|given| name(given) == name(binding));
            let fact = Fact::Binding {
                name: name(binding).to_owned(),
                is_ready: is_ready(binding),
                annotations_given: as_given.map(annotations).unwrap_or_default(),
                annotations: annotations(binding),
            };
            history.fact(at, "cluster", fact);
        }
    }
}

impl Subject for Catalog {
    type Step = Step;
    type Fact = Fact;

    fn checks(&self) -> Vec<Box<dyn Check<Fact>>> {
        checks()
    }

    fn run(&mut self, case: &Case<Step>, history: &mut History<Fact>) -> Result<(), Trouble> {
        self.kube.reset();
        self.broker.set(Broker::default());
        let mut pod = (Supervisor::default(), Controller::new(self.release));
        let mut given = Vec::new();
        for step in &case.steps {
            let created = match step {
                Step::Binding(mutant) => {
                    self.kube.send("POST", BINDINGS, &mutant.value()).map(|it| given.push(it))
                }
                Step::Instance { name, is_polled } => {
                    self.kube.send("POST", INSTANCES, &instance(name, *is_polled)).map(drop)
                }
                Step::Pause => {
                    self.work(&mut pod, PAUSE, history);
                    Ok(())
                }
            };
            if let Err(refusal) = created {
                history.note(pod.0.now, "cluster", format_args!("refuses to {step}: {refusal}"));
            }
        }
        self.work(&mut pod, PATIENCE, history);
        self.record_the_end(&given, pod.0.now, history);
        if pod.0.restarts > 0 {
            history.tag(format!("with {}", text::count(pod.0.restarts.into(), "restart")));
        }
        self.kube.take_trouble().and(self.broker.take_trouble())
    }

    fn exhibits(&self, case: &Case<Step>) -> Vec<Exhibit> {
        let exhibit = |step: &Step| {
            let Step::Binding(mutant) = step else { return None };
            let sample = (!mutant.edits.is_empty()).then(|| to_yaml(&mutant.sample));
            Some(Exhibit {
                title: "The binding".to_owned(),
                text: to_yaml(&mutant.value()),
                sample,
            })
        };
        case.steps.iter().filter_map(exhibit).collect()
    }
}
