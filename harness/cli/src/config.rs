//! `crashloop.toml`. Each key is a flag, so the file is turned into arguments, and one parser
//! judges both. A table such as `[webhook]` holds keys for that command alone.

use crate::exit::Failure;
use crate::options::{SubjectOptions, unknown};
use crate::unused;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use crashloop_core::text;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

pub const FILE_NAME: &str = "crashloop.toml";
/// The key, and the argument, that holds the subject's command.
const COMMAND: &str = "command";
/// Commands that must work even where the file is broken.
const UNCONFIGURED: [&str; 3] = ["init", "list", "completions"];
const FILE_BYTES_MAX: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{}: cannot be read: {}", text::escape_path(.0), .1)]
    Unreadable(PathBuf, std::io::Error),
    #[error("{}:{line}: {cause}", text::escape_path(path))]
    Invalid { path: PathBuf, line: usize, cause: String },
}

/// The arguments of a run, and where its flags came from.
#[derive(Default)]
pub struct Completed {
    pub arguments: Vec<OsString>,
    /// The keys of the flags on the command line.
    pub typed: BTreeSet<String>,
    /// Those in the command's own table.
    pub in_own_table: BTreeSet<String>,
}

/// `arguments`, with whatever the nearest `crashloop.toml` sets and they do not.
pub fn complete(cli: &Command, mut arguments: Vec<OsString>) -> Result<Completed, ConfigError> {
    let matches = cli.clone().try_get_matches_from(&arguments).ok();
    let Some((name, given)) = matches.as_ref().and_then(ArgMatches::subcommand) else {
        return Ok(Completed { arguments, ..Completed::default() });
    };
    let is_typed = |id: &str| given.value_source(id) == Some(ValueSource::CommandLine);
    let keys = |is_wanted: &dyn Fn(&str) -> bool| -> BTreeSet<String> {
        let all = cli.find_subcommand(name).into_iter().flat_map(Command::get_arguments);
        let wanted = all.filter(|arg| is_wanted(arg.get_id().as_str()));
        wanted.filter_map(key_of).map(String::from).collect()
    };
    let typed = keys(&is_typed);
    let path = if UNCONFIGURED.contains(&name) { None } else { nearest() };
    let Some(path) = path else {
        return Ok(Completed { arguments, typed, ..Completed::default() });
    };
    let [mut settings, own] = File::read(path)?.settings(cli, name)?;
    // A key at the top is there for the commands that use it.
    settings.retain(|id, _| !unused::is_unused(name, id));
    let in_own_table = keys(&|id| own.get(id).is_some_and(|words| !words.is_empty()));
    settings.extend(own);
    settings.retain(|id, _| !is_typed(id));
    let command = settings.remove(COMMAND);
    let after_name = arguments.iter().position(|it| it == name).map_or(1, |index| index + 1);
    arguments.splice(after_name..after_name, settings.into_values().flatten());
    if let Some(command) = command {
        arguments.pop_if(|last| last == "--");
        arguments.extend(command);
    }
    Ok(Completed { arguments, typed, in_own_table })
}

/// The manifests, the Deployment and the variables that the file gives `command`.
pub fn subject_of(cli: &Command, command: &str) -> Result<SubjectOptions, Failure> {
    let mut words = Vec::new();
    if let Some(path) = nearest() {
        let [mut settings, own] = File::read(path)?.settings(cli, command)?;
        settings.extend(own);
        settings.retain(|id, _| ["files", "kustomize", "deployment", "env"].contains(&id.as_str()));
        words.extend(settings.into_values().flatten());
    }
    let parser = SubjectOptions::augment_args(Command::new("").no_binary_name(true));
    Ok(SubjectOptions::from_arg_matches(&parser.try_get_matches_from(words)?)?)
}

/// As a path from the working folder, which keeps messages and replay commands short.
fn nearest() -> Option<PathBuf> {
    let levels = std::env::current_dir().ok()?.ancestors().count();
    let candidates = (0..levels).map(|up| PathBuf::from("../".repeat(up)).join(FILE_NAME));
    candidates.into_iter().find(|path| path.is_file())
}

struct File {
    path: PathBuf,
    text: String,
}

type Key<'a> = Spanned<DeString<'a>>;

impl File {
    fn read(path: PathBuf) -> Result<Self, ConfigError> {
        let read = || match std::fs::metadata(&path)?.len() {
            ..=FILE_BYTES_MAX => text::decode(&std::fs::read(&path)?)
                .ok_or_else(|| std::io::Error::other("it is not UTF-8 or UTF-16 text")),
            _ => Err(std::io::Error::other("it is larger than the limit of 64 MiB")),
        };
        match read() {
            Ok(text) => Ok(Self { path, text }),
            Err(cause) => Err(ConfigError::Unreadable(path, cause)),
        }
    }

    /// The arguments that it gives `running`, by their id: those at the top, and those in the
    /// command's own table. Keys for other commands are checked too.
    fn settings(
        &self,
        cli: &Command,
        running: &str,
    ) -> Result<[BTreeMap<String, Vec<OsString>>; 2], ConfigError> {
        let root = DeTable::parse(&self.text).map_err(|cause| {
            self.invalid(cause.span().map_or(0, |span| span.start), cause.message())
        })?;
        let all: Vec<&Command> = cli.get_subcommands().collect();
        let (mut shared, mut own) = (BTreeMap::new(), BTreeMap::new());
        for (key, value) in root.get_ref() {
            match (value.get_ref(), cli.find_subcommand(key.get_ref().as_ref())) {
                (DeValue::Table(table), Some(command)) => {
                    for (key, value) in table {
                        own.extend(self.setting(&[command], running, key, value.get_ref())?);
                    }
                }
                (value, _) => shared.extend(self.setting(&all, running, key, value)?),
            }
        }
        Ok([shared, own])
    }

    fn setting(
        &self,
        commands: &[&Command],
        running: &str,
        key: &Key,
        value: &DeValue,
    ) -> Result<Option<(String, Vec<OsString>)>, ConfigError> {
        let invalid = |cause: String| self.invalid(key.span().start, &cause);
        let name = key.get_ref().replace('_', "-");
        let keys = || {
            commands.iter().flat_map(|command| {
                command.get_arguments().filter_map(move |arg| Some((key_of(arg)?, *command, arg)))
            })
        };
        let takers = keys().filter(|(key, ..)| *key == name);
        let Some((_, command, arg)) = takers.min_by_key(|(_, it, _)| it.get_name() != running)
        else {
            return Err(invalid(unknown("key", key.get_ref(), keys().map(|(key, ..)| key))));
        };
        let arguments = self
            .arguments(arg, &name, value)
            .map_err(|cause| invalid(format!("{name}: {cause}")))?;
        let alone = Command::new("").no_binary_name(true).arg(arg.clone());
        if let Err(refusal) = alone.try_get_matches_from(&arguments) {
            let refusal = refusal.to_string();
            let cause = refusal.lines().take_while(|line| !line.is_empty()).map(str::trim);
            return Err(invalid(cause.collect::<Vec<_>>().join(" ").replacen("error: ", "", 1)));
        }
        Ok((command.get_name() == running).then(|| (arg.get_id().to_string(), arguments)))
    }

    fn arguments(&self, arg: &Arg, name: &str, value: &DeValue) -> Result<Vec<OsString>, String> {
        if let (ArgAction::Count, DeValue::Integer(_)) = (arg.get_action(), value) {
            let times: u8 = word(value)?.parse().map_err(|_| "write 0, 1 or 2")?;
            return Ok(vec![format!("--{name}").into(); times.into()]);
        }
        if !arg.get_action().takes_values() {
            let on = value.as_bool().ok_or("write true or false")?;
            return Ok(on.then(|| format!("--{name}").into()).into_iter().collect());
        }
        if name == COMMAND {
            let list = value.as_array().filter(|list| !list.is_empty());
            let list = list.ok_or("write it as a list, such as [\"./bin/manager\", \"--flag\"]")?;
            let mut words =
                list.iter().map(|it| word(it.get_ref())).collect::<Result<Vec<_>, _>>()?;
            if words[0].contains('/') {
                words[0] = self.rebased(&words[0]);
            }
            return Ok(["--".to_owned()].into_iter().chain(words).map(Into::into).collect());
        }
        let words: Result<Vec<String>, String> = match value {
            DeValue::Array(list) => list.iter().map(|it| word(it.get_ref())).collect(),
            DeValue::Table(pairs) => pairs
                .iter()
                .map(|(key, it)| Ok(format!("{}={}", key.get_ref(), word(it.get_ref())?)))
                .collect(),
            _ => word(value).map(|word| vec![word]),
        };
        let shape =
            arg.get_value_names().and_then(|names| names.first()).map_or("", |it| it.as_str());
        let flag = |word: String| match (shape, word.split_once('=')) {
            ("PATH" | "FILE" | "DIR", _) if word != "-" => {
                format!("--{name}={}", self.rebased(&word))
            }
            ("COMMAND", _) => format!("--{name}={}", self.with_program_rebased(word)),
            ("NAME=FILE", Some((label, file))) => {
                format!("--{name}={label}={}", self.rebased(file))
            }
            _ => format!("--{name}={word}"),
        };
        Ok(words?.into_iter().map(flag).map(Into::into).collect())
    }

    /// A line that cannot be split is left for the parser to refuse.
    fn with_program_rebased(&self, line: String) -> String {
        let mut words = shlex::split(&line).unwrap_or_default();
        let Some(program) = words.first_mut().filter(|it| it.contains('/')) else { return line };
        *program = self.rebased(program);
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or(line)
    }

    /// Paths in the file start from its own folder.
    fn rebased(&self, path: &str) -> String {
        self.path.parent().unwrap_or(Path::new("")).join(path).to_string_lossy().into_owned()
    }

    fn invalid(&self, offset: usize, cause: &str) -> ConfigError {
        let line = 1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        ConfigError::Invalid { path: self.path.clone(), line, cause: cause.to_owned() }
    }
}

fn key_of(arg: &Arg) -> Option<&str> {
    arg.get_long().or((arg.get_id() == COMMAND).then_some(COMMAND))
}

fn word(value: &DeValue) -> Result<String, String> {
    match value {
        DeValue::String(word) => Ok(word.to_string()),
        DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
            .map(|number| number.to_string())
            .map_err(|cause| cause.to_string()),
        DeValue::Float(number) => Ok(number.as_str().to_owned()),
        DeValue::Boolean(flag) => Ok(flag.to_string()),
        other => Err(format!("expected a string or a number, found {}", other.type_str())),
    }
}
