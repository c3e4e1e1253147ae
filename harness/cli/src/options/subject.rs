//! The flags that say how to start an outside program.

use super::words::Words;
use super::{Variable, duration};
use crate::exit::Failure;
use crate::unused;
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum, value_parser};
use crashloop_core::{Coverage, Origin, secrets};
use crashloop_manifest::{Bundle, Secrets};
use crashloop_program::{Launch, LaunchError, Mode, OutputRules, Pod, PodPorts, Script};
use regex::Regex;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Subject")]
pub struct SubjectOptions {
    /// Manifests and samples: a file, a folder, or - for standard input; repeats
    #[arg(short = 'f', long = "file", alias = "filename", value_name = "PATH")]
    pub files: Vec<PathBuf>,
    /// A folder to render with `kubectl kustomize`; repeats
    #[arg(short = 'k', long, value_name = "DIR")]
    pub kustomize: Vec<PathBuf>,
    /// Take the variables, volumes and namespace from this Deployment of the manifests; {args} is
    /// its container's arguments
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub deployment: Option<String>,
    /// What `replay` has read from that Deployment.
    #[arg(skip)]
    pub pod: Pod,
    /// What every start of the subject adds to.
    #[arg(skip)]
    pub coverage: Coverage,
    /// The subject's port, if it is fixed; without a sandbox, this means one job
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    pub port: Option<u16>,
    /// The subject's certificate folder, if it is fixed; your own files there are kept
    #[arg(long, value_name = "DIR")]
    pub cert_dir: Option<PathBuf>,
    /// A variable for the subject, with placeholders such as {port} filled in; K alone keeps its
    /// value from your environment; repeats
    #[arg(long, value_name = "K=V", value_parser = Variable::parse)]
    pub env: Vec<Variable>,
    /// A file of which the subject gets a private copy at {template}, with placeholders filled in
    #[arg(long, value_name = "FILE")]
    pub template: Option<PathBuf>,
    /// How long the subject may take to settle [default: learnt from the clean run]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub settle: Option<Duration>,
    /// The subject's readiness probe; a bare path is plain HTTP on the probe port
    #[arg(long, value_name = "PATH_OR_URL")]
    pub ready: Option<String>,
    /// How many cold starts to try
    #[arg(long, value_name = "N")]
    pub starts: Option<u32>,
    /// The API server that the subject gets; `real` starts kube-apiserver and etcd
    #[arg(long, value_name = "KIND", value_enum, default_value_t)]
    pub cluster: ClusterKind,
    /// Private network and mount namespaces for each job, with in-cluster configuration
    #[arg(long, value_name = "MODE", value_enum, default_value_t)]
    pub sandbox: SandboxMode,
    /// `virtual` skips the time in which a Go program only waits
    #[arg(long, value_name = "MODE", value_enum, default_value_t)]
    pub clock: ClockMode,
    /// How long the samples are left to age, in the program's time; 0s for not at all [default: 2h]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub horizon: Option<Duration>,
    /// The previous release, which is run first and then replaced; split into words as a shell
    /// would, and run with no shell
    #[arg(long, value_name = "COMMAND", value_parser = Words::parse)]
    pub upgrade_from: Option<Words>,
    /// A mock server that responds with the sample in FILE, then with mutations of it; the names
    /// pods/exec and pods/log say what a controller's Pods print, and pods:PORT what they reply
    /// on that port; repeats
    #[arg(long, value_name = "NAME=FILE", value_parser = upstream)]
    pub upstream: Vec<(String, PathBuf)>,
    /// Serve the broker over TLS; its CA is ca.crt in the certificate folder
    #[arg(long)]
    pub tls: bool,
    /// A line of the subject's output that matches this regular expression is a crash; repeats
    #[arg(long, value_name = "RE", value_parser = Regex::new, allow_hyphen_values = true)]
    pub crash_pattern: Vec<Regex>,
    /// A trace or an error with a line that matches this is not a crash; repeats
    #[arg(long, value_name = "RE", value_parser = Regex::new, allow_hyphen_values = true)]
    pub ignore_pattern: Vec<Regex>,
    /// Frames whose package or path begins with this are the subject's own; repeats
    #[arg(long, value_name = "PREFIX", value_parser = NonEmptyStringValueParser::new())]
    pub own_code: Vec<String>,
    /// Start the subject even though a pod's service account is mounted
    #[arg(long)]
    pub allow_service_account: bool,
    /// The program to test, and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum ClusterKind {
    #[default]
    Embedded,
    Real,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum SandboxMode {
    #[default]
    Auto,
    On,
    Off,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum ClockMode {
    #[default]
    Auto,
    Virtual,
    Real,
}

impl SubjectOptions {
    /// How the subject is started.
    pub fn launch(&self) -> Result<Launch, Failure> {
        if self.command.is_empty() {
            return Err(LaunchError::NoCommand.into());
        }
        let mut launch = Launch::new(&self.command);
        for variable in &self.env {
            let value = variable.value().ok_or_else(|| variable.missing())?;
            launch.env.push((variable.name.clone(), value));
        }
        launch.upgrade_from = self.upgrade_from.clone().map(|words| words.0);
        launch.pod = self.pod.clone();
        launch.coverage = self.coverage.clone();
        launch.template = self.template.clone();
        launch.port = self.port;
        launch.cert_dir = self.cert_dir.clone();
        launch.ready = self.ready.clone();
        launch.rules = self.rules();
        launch.sandbox = match self.sandbox {
            SandboxMode::Auto => Mode::Auto,
            SandboxMode::On => Mode::On,
            SandboxMode::Off => Mode::Off,
        };
        launch.clock = match self.clock {
            ClockMode::Auto => Mode::Auto,
            ClockMode::Virtual => Mode::On,
            ClockMode::Real => Mode::Off,
        };
        if self.allow_service_account {
            launch.service_account_token = None;
        }
        Ok(launch)
    }

    /// How the subject's output is read.
    pub fn rules(&self) -> OutputRules {
        OutputRules {
            crash_patterns: self.crash_pattern.clone(),
            ignore_patterns: self.ignore_pattern.clone(),
            own_code: self.own_code.clone(),
        }
    }

    /// Reads `-f` and `-k`, and adds their Secrets to `secrets`.
    pub fn read_manifests(&self, secrets: &mut Secrets) -> Result<Bundle, Failure> {
        let bundle = Bundle::load(&self.files, &self.kustomize)?;
        let Bundle { crds, webhooks, metacontrollers, install, samples, .. } = &bundle;
        let documents = [crds, webhooks, metacontrollers, install, samples].into_iter().flatten();
        secrets.learn(documents.map(|document| &document.value));
        Ok(bundle)
    }

    /// The manifests of a search, and its Secrets. From now on, these and secret variables are masked.
    pub fn manifests(&self) -> Result<(Bundle, Secrets), Failure> {
        let mut secrets = Secrets::default();
        let bundle = self.read_manifests(&mut secrets)?;
        self.mask_variables();
        Ok((bundle, secrets))
    }

    /// From now on, the values of secret variables are masked.
    pub fn mask_variables(&self) {
        self.env.iter().for_each(Variable::mask_if_secret);
    }

    /// Names the subject of `command` in findings.
    pub fn origin(&self, command: &str) -> Origin {
        Origin::new(command, Launch::new(&self.command).name())
    }

    /// What `replay` needs to start the subject of `command`. A finding holds its own inputs, but
    /// for the values of `secrets`, and it is not trusted with a Deployment.
    pub fn replay_arguments(&self, command: &str, secrets: &Secrets) -> Vec<String> {
        let path = |path: &Path| path.to_string_lossy().into_owned();
        let mut words = Vec::new();
        let mut flag = |name: &str, value: Option<String>| {
            if let Some(value) = value
                && !unused::is_unused(command, name)
            {
                words.extend([format!("--{name}"), value]);
            }
        };
        flag("deployment", self.deployment.clone());
        if !secrets.is_empty() || self.deployment.is_some() && command != "mqtt" {
            for file in self.files.iter().filter(|file| can_be_read_again(file)) {
                flag("file", Some(path(file)));
            }
            self.kustomize.iter().for_each(|folder| flag("kustomize", Some(path(folder))));
        }
        flag("port", self.port.map(|port| port.to_string()));
        flag("cert-dir", self.cert_dir.as_deref().map(path));
        self.env.iter().for_each(|variable| flag("env", Some(variable.for_replay())));
        flag("template", self.template.as_deref().map(path));
        flag("settle", self.settle.map(|settle| format!("{}ms", settle.as_millis())));
        flag("ready", self.ready.clone());
        flag("cluster", (self.cluster == ClusterKind::Real).then(|| "real".to_owned()));
        flag("sandbox", unless_default(self.sandbox));
        flag("clock", unless_default(self.clock));
        flag("upgrade-from", self.upgrade_from.as_ref().map(Words::for_replay));
        for (name, file) in &self.upstream {
            flag("upstream", Some(format!("{name}={}", path(file))));
        }
        self.crash_pattern.iter().for_each(|it| flag("crash-pattern", Some(it.to_string())));
        self.ignore_pattern.iter().for_each(|it| flag("ignore-pattern", Some(it.to_string())));
        self.own_code.iter().for_each(|prefix| flag("own-code", Some(prefix.clone())));
        if self.tls && !unused::is_unused(command, "tls") {
            words.push("--tls".to_owned());
        }
        if self.allow_service_account {
            words.push("--allow-service-account".to_owned());
        }
        words.push("--".to_owned());
        words.extend(self.command.iter().map(|word| secrets::hide_in_command(word)));
        words
    }
}

fn unless_default<T: ValueEnum + Default + PartialEq>(value: T) -> Option<String> {
    let name = value.to_possible_value()?.get_name().to_owned();
    (value != T::default()).then_some(name)
}

/// Standard input and `<(…)` cannot be read a second time.
pub(super) fn can_be_read_again(path: &Path) -> bool {
    let is_descriptor = path.starts_with("/dev/fd") || path == Path::new("/dev/stdin");
    !is_descriptor && (path.is_file() || path.is_dir())
}

fn upstream(words: &str) -> Result<(String, PathBuf), String> {
    let fits = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let is_name = |it: &str| !it.is_empty() && it.chars().all(fits) || Script::NAMES.contains(&it);
    match words.split_once('=') {
        Some((name, file)) if is_name(name) && !file.is_empty() => Ok((name.into(), file.into())),
        Some((name, file)) if name.starts_with(PodPorts::PREFIX) && !file.is_empty() => {
            Ok((name.into(), file.into()))
        }
        Some((name, _)) if name.starts_with("pods/") && !is_name(name) => {
            Err("only pods/exec and pods/log take a script".to_owned())
        }
        _ => Err("write it as NAME=FILE, with letters, digits, _, . or - in NAME".to_owned()),
    }
}
