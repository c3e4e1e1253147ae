//! `crashloop.toml`. Each key is a flag, so the file is turned into arguments, and one parser
//! judges both. A table such as `[webhook]` holds keys for that command alone.

mod file;

pub use file::{Build, ConfigError, FILE_NAME};

use crate::exit::Failure;
use crate::options::{SubjectOptions, Variable};
use crate::unused;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use file::{COMMAND, File, Settings, key_of, nearest};
use std::collections::BTreeSet;
use std::ffi::OsString;

/// Commands that must work even where the file is broken.
const UNCONFIGURED: [&str; 3] = ["init", "list", "completions"];
/// The ids of the flags that a replay takes from the table of the command that made a finding.
const FOR_REPLAY: [&str; 7] =
    ["files", "kustomize", "helm", "values", "deployment", "env", COMMAND];

/// The arguments of a run, and where its flags came from.
#[derive(Default)]
pub struct Completed {
    pub arguments: Vec<OsString>,
    /// The keys of the flags on the command line.
    pub typed: BTreeSet<String>,
    /// Those in the command's own table.
    pub in_own_table: BTreeSet<String>,
}

impl Completed {
    /// The flags of its command.
    pub fn parse<T: FromArgMatches>(&self, cli: &Command) -> Result<T, Failure> {
        let matches = cli.clone().try_get_matches_from(&self.arguments)?;
        let (_, flags) = matches.subcommand().ok_or("no command is given")?;
        Ok(T::from_arg_matches(flags)?)
    }
}

/// `arguments`, with whatever the nearest `crashloop.toml` sets and they do not. `test` runs other
/// commands: for it, `inner` names the one whose table applies as well.
pub fn complete(
    cli: &Command,
    mut arguments: Vec<OsString>,
    inner: Option<&str>,
) -> Result<Completed, ConfigError> {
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
    let file = File::read(path)?;
    let [mut settings, mut own] = file.settings(cli, name)?;
    if let Some(inner) = inner {
        settings.extend(own);
        [_, own] = file.settings(cli, inner)?;
    }
    // A key at the top is there for the commands that use it.
    settings.retain(|id, _| !unused::is_unused(inner.unwrap_or(name), id));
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

/// The manifests, the Deployment, the variables and the program that the file gives `command`, as
/// they are under `test`.
pub fn subject_of(cli: &Command, command: &str) -> Result<SubjectOptions, Failure> {
    let mut settings = Settings::new();
    if let Some(path) = nearest() {
        let file = File::read(path)?;
        let ([top, own], [_, of_test]) =
            (file.settings(cli, command)?, file.settings(cli, "test")?);
        settings = [top, of_test, own].into_iter().flatten().collect();
        settings.retain(|id, _| FOR_REPLAY.contains(&id.as_str()));
    }
    let program = settings.remove(COMMAND);
    let words = settings.into_values().chain(program).flatten();
    let parser = SubjectOptions::augment_args(Command::new("").no_binary_name(true));
    Ok(SubjectOptions::from_arg_matches(&parser.try_get_matches_from(words)?)?)
}

/// The variables that a replay of a finding of `command` takes from the file. The first of a name counts.
pub fn variables_for_replay(cli: &Command, command: &str) -> Result<Vec<Variable>, Failure> {
    let mut variables = [subject_of(cli, command)?.env, subject_of(cli, "replay")?.env].concat();
    variables.retain(|variable| variable.value.is_some());
    Ok(variables)
}

/// The file's `build`. It has no flag, and no other source.
pub fn build() -> Result<Option<Build>, ConfigError> {
    nearest().map_or(Ok(None), |path| File::read(path)?.build())
}

/// Whether the file has a table for `command`, even an empty one.
pub fn has_table(command: &str) -> Result<bool, ConfigError> {
    nearest().map_or(Ok(false), |path| File::read(path)?.has_table(command))
}
