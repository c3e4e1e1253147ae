//! Python: tracebacks, with their chains and groups.

use super::detected::{CrashKind, DetectedCrash, Fit, class_of};
use super::errors::is_programming_error;
use super::frame::{Frame, Owner, own_frame};
use super::pattern::pattern;
use super::rules::OutputRules;

pub(super) const HEADER: &str = "Traceback (most recent call last):";
const CAUSE: &str = "The above exception was the direct cause";
const CONTEXT: &str = "During handling of the above exception";

/// Clients and frameworks. Any other package may be the program itself, installed.
const LIBRARIES: &str = "aiohttp aiomqtt anyio asyncclick certifi click cloudevents dateutil \
    django fastapi flask gevent gmqtt gunicorn h11 httpcore httpx hypercorn jinja2 jsonpatch \
    jsonschema kopf kr8s kubernetes kubernetes_asyncio lightkube loguru paho pydantic \
    pydantic_core pykube requests rich starlette structlog tenacity tornado typer urllib3 uvicorn \
    waitress websocket websockets werkzeug yaml";

/// One exception of a chain.
#[derive(Default)]
struct Raised {
    /// `Type: message`, with any further lines of the message.
    text: String,
    /// The outermost first, as printed.
    frames: Vec<Frame>,
    /// Whether the next exception was raised `from` this one, and not merely while handling it.
    is_cause: bool,
}

pub(super) fn begins(line: &str) -> bool {
    line.ends_with(HEADER)
}

fn exception(line: &str) -> Option<&str> {
    // Inside a JSON log line, the other fields follow it.
    let found = pattern!(r#"^([A-Za-z_][\w.<>]*(?:: .*?)?)(?:", ?"\w+":.*|"\})?$"#);
    Some(found.captures(line)?.get(1)?.as_str())
}

fn is_link(line: &str) -> bool {
    line.starts_with(CAUSE) || line.starts_with(CONTEXT)
}

/// A group is printed with a margin.
fn without_margin(line: &str) -> &str {
    pattern!(r"^ *\| ?").find(line).map_or(line, |margin| &line[margin.end()..])
}

fn is_group_rule(line: &str) -> bool {
    pattern!(r"^ *\+[-+]{3}").is_match(line)
}

pub(super) fn is_whole(lines: &[String]) -> bool {
    let last = lines.iter().rev().find(|line| !line.is_empty()).map_or("", String::as_str);
    exception(last).is_some() || pattern!(r"^ *\+-+$").is_match(last)
}

pub(super) fn fit(lines: &[String], line: &str) -> Fit {
    let is_in_group = line.trim_start().starts_with('|') || is_group_rule(line);
    if is_link(line) || is_in_group && lines.iter().any(|it| it.contains("Exception Group")) {
        return Fit::Inside;
    }
    if is_whole(lines) {
        return if begins(line) { Fit::After } else { Fit::Trailing };
    }
    let expected = line.is_empty() || line.starts_with(' ') || begins(line);
    if expected || exception(line).is_some() { Fit::Inside } else { Fit::Stray }
}

/// One crash, or one for each member of a group.
pub(super) fn read(lines: &[String], rules: &OutputRules) -> Vec<DetectedCrash> {
    let mut chains: Vec<Vec<Raised>> = lines.split(|line| is_group_rule(line)).map(chain).collect();
    chains.retain(|chain| !chain.is_empty());
    let is_group = |chain: &Vec<Raised>| chain.iter().any(|it| it.text.contains("sub-exception"));
    // What a group is wrapped in says nothing of its members.
    if let Some(first_member) = chains.iter().position(|chain| !is_group(chain)) {
        chains.drain(..first_member);
        chains.retain(|chain| !is_group(chain));
    }
    chains.iter().filter_map(|chain| read_chain(chain, lines, rules)).collect()
}

/// The exceptions in `lines`, the earliest first.
fn chain(lines: &[String]) -> Vec<Raised> {
    let mut chain = vec![Raised::default()];
    for line in lines.iter().map(|line| without_margin(line)) {
        let Some(raised) = chain.last_mut() else { break };
        if is_link(line) {
            raised.is_cause = line.starts_with(CAUSE);
            chain.push(Raised::default());
        } else if !raised.text.is_empty() {
            raised.text += &format!("\n{line}");
        } else if let Some(frame) = frame(line) {
            raised.frames.push(frame);
        } else if let Some(text) = exception(line) {
            raised.text = text.to_owned();
        } else if let Some(frame) = raised.frames.last_mut()
            && frame.source.is_none()
            && line.starts_with("    ")
        {
            frame.source = Some(line.trim().to_owned());
            frame.owner = owner(frame);
        }
    }
    chain.retain(|raised| !raised.text.is_empty());
    chain
}

fn read_chain(chain: &[Raised], lines: &[String], rules: &OutputRules) -> Option<DetectedCrash> {
    let last = chain.last()?;
    if pattern!(r"^(KeyboardInterrupt|SystemExit|[\w.]*CancelledError)\b").is_match(&last.text) {
        return None;
    }
    // A framework wraps what the program raised, so the first of the explicit causes says the most.
    let causes = chain.iter().rev().skip(1).take_while(|raised| raised.is_cause).count();
    let (context, caused) = chain.split_at(chain.len() - 1 - causes);
    let mut crash = crash_of(caused, lines, rules);
    if let Some(wrapped) = context.iter().position(|raised| is_programming_error(&raised.text)) {
        crash = crash.distinguished_by(&crash_of(&context[wrapped..], &[], rules));
    }
    // A KeyError that was being handled is often a mere cache miss.
    let context = context.iter().filter(|raised| !is_programming_error(&raised.text));
    // Nor does the context explain what the handler did not raise on purpose: that is a bug in it.
    let context: Vec<&Raised> =
        if is_raised_on_purpose(&caused[0]) { context.collect() } else { Vec::new() };
    crash.chain = context.into_iter().chain(caused).map(|raised| raised.text.clone()).collect();
    Some(crash)
}

fn is_raised_on_purpose(raised: &Raised) -> bool {
    raised.frames.last().is_none_or(|frame| {
        frame.owner != Owner::Runtime
            && frame.source.as_ref().is_none_or(|it| it.starts_with("raise"))
    })
}

/// The first of `chain`, placed in the program's own frame.
fn crash_of(chain: &[Raised], lines: &[String], rules: &OutputRules) -> DetectedCrash {
    let message = chain[0].text.lines().next().unwrap_or_default();
    let frames = chain.iter().flat_map(|raised| raised.frames.iter().rev().cloned());
    DetectedCrash::new(CrashKind::Exception, message, lines)
        .raised_in(own_frame(frames, rules), class_of(message))
}

fn frame(line: &str) -> Option<Frame> {
    let found = pattern!(r#"File "(.+)", line (\d+)(?:, in (\S+))?"#).captures(line)?;
    let function = found.get(3).map_or("", |it| it.as_str());
    let mut frame = Frame::new(&found[1], &found[2], function, Owner::Project);
    frame.owner = owner(&frame);
    Some(frame)
}

fn owner(frame: &Frame) -> Owner {
    let is_top_level = frame.function == "<module>";
    // pip writes a script that only calls the package.
    let only_calls_main = frame.source.as_deref().is_some_and(|it| it.starts_with("sys.exit("));
    if is_top_level && only_calls_main && !frame.path.ends_with(".py") {
        return Owner::Runtime;
    }
    let package = frame.path.rsplit_once("-packages/").and_then(|(_, it)| it.split('/').next());
    match package {
        Some(package) if LIBRARIES.split_whitespace().any(|it| it == package) => Owner::Library,
        None if pattern!(r"/lib(64)?/python\d|^<frozen").is_match(&frame.path) => Owner::Runtime,
        _ if is_top_level || frame.path == "<string>" => Owner::EntryPoint,
        Some(_) => Owner::Installed,
        None => Owner::Project,
    }
}
