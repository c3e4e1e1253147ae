//! Reading an Invariant document.

use std::collections::BTreeMap;

use crashloop_core::text::escape_controls;
use serde_json::Value;

use super::compile::{KindName, Reads, compile};
use super::error::InvariantError;
use crate::cel::Expression;
use crate::json::Json;
use crate::read::Document;
use crate::selector::LabelSelector;

const API_VERSION: &str = "crashloop.dev/v1";
const KIND: &str = "Invariant";
const SPEC_KEYS: [&str; 6] =
    ["match", "matchConditions", "always", "eventually", "message", "messageExpression"];

/// An Invariant document whose expressions compile. Its kinds have not been looked up yet.
#[derive(Clone, Debug)]
pub struct DeclaredInvariant {
    pub(super) source: Source,
    pub(super) is_always: bool,
    pub(super) selector: LabelSelector,
    pub(super) conditions: Vec<Expression>,
    pub(super) rule: Expression,
    pub(super) message: Option<Expression>,
    pub(super) reads: Reads,
}

/// A document, and the line of each of its fields where that is known.
#[derive(Clone, Debug)]
pub(super) struct Source {
    pub document: Document,
    lines: BTreeMap<String, usize>,
}

impl DeclaredInvariant {
    /// Whether `document` is meant to be one, even if it is misspelt.
    pub(crate) fn is_meant_by(document: &Document) -> bool {
        let group = document.value["apiVersion"].text().split('/').next().unwrap_or_default();
        let is_kind = document.value["kind"].text().eq_ignore_ascii_case(KIND);
        API_VERSION.split('/').next() == Some(group)
            || is_kind && (group.starts_with("crashloop") || group == "v1")
    }

    /// `lines` gives the line of each field of the document, by its path.
    pub(crate) fn read(
        document: Document,
        lines: BTreeMap<String, usize>,
    ) -> Result<Self, InvariantError> {
        let source = Source { document, lines };
        source.check_shape()?;
        let spec = &source.document.value["spec"];
        let mut reads = Reads { has_match: spec.has("match"), ..Reads::default() };
        if reads.has_match {
            let api_version = source.optional_text("spec.match.apiVersion")?.map(String::from);
            let origin = "spec.match.kind".to_owned();
            reads.kinds.push(KindName { api_version, kind: source.text(&origin)?.into(), origin });
        }
        let selector = LabelSelector::parse(&spec["match"]["labelSelector"]);
        let selector =
            selector.ok_or_else(|| source.error("spec.match.labelSelector", "it is malformed"))?;
        let mut compiled = |field: &str| {
            compile(source.text(field)?, field, &mut reads).map_err(|it| source.error(field, it))
        };
        let conditions = (0..spec["matchConditions"].items().len())
            .map(|index| compiled(&format!("spec.matchConditions[{index}].expression")))
            .collect::<Result<_, _>>()?;
        let is_always = spec.get("always").is_some();
        let field = if is_always { "spec.always" } else { "spec.eventually" };
        let rule = compiled(field)?;
        let message = spec.has("messageExpression").then(|| compiled("spec.messageExpression"));
        let message = message.transpose()?;
        if reads.kinds.is_empty() {
            return Err(source.error(field, "it reads no object: use spec.match or objects()"));
        }
        Ok(Self { source, is_always, selector, conditions, rule, message, reads })
    }

    /// The document, as it was given.
    pub fn document(&self) -> &Document {
        &self.source.document
    }

    /// Its `metadata.name`.
    pub fn name(&self) -> &str {
        self.document().name().unwrap_or_default()
    }
}

impl Source {
    /// An error on the line of `field`, or of the nearest field around it that is there.
    pub fn error(&self, field: &str, problem: impl AsRef<str>) -> InvariantError {
        let around = field.rmatch_indices(['.', '[']).map(|(end, _)| &field[..end]);
        let line = [field].into_iter().chain(around).find_map(|it| self.lines.get(it));
        let place = format!("{}:{}", self.document.file, line.unwrap_or(&self.document.line));
        let problem = escape_controls(&format!("{field}: {}", problem.as_ref()));
        InvariantError { place, problem }
    }

    fn at(&self, field: &str) -> &Value {
        crate::Path::from(field).get(&self.document.value).unwrap_or(&Value::Null)
    }

    fn text(&self, field: &str) -> Result<&str, InvariantError> {
        let text = self.optional_text(field)?.filter(|it| !it.trim().is_empty());
        // YAML takes an expression that starts with `!` for a tag, and may leave nothing of it.
        text.ok_or_else(|| self.error(field, "it is missing or empty"))
    }

    fn optional_text(&self, field: &str) -> Result<Option<&str>, InvariantError> {
        match self.at(field) {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text)),
            _ => Err(self.error(field, "it must be a string; put it in quotes")),
        }
    }

    fn check_shape(&self) -> Result<(), InvariantError> {
        for (field, wanted) in [("apiVersion", API_VERSION), ("kind", KIND)] {
            if self.at(field) != wanted {
                return Err(self.error(field, format!("it must be {wanted}")));
            }
        }
        self.check_keys("", &["apiVersion", "kind", "metadata", "spec"])?;
        self.text("metadata.name")?;
        self.check_keys("spec", &SPEC_KEYS)?;
        self.check_keys("spec.match", &["apiVersion", "kind", "labelSelector"])?;
        self.check_keys("spec.match.labelSelector", &["matchLabels", "matchExpressions"])?;
        self.optional_text("spec.message")?;
        let spec = self.at("spec");
        if spec.get("always").is_some() == spec.get("eventually").is_some() {
            return Err(self.error("spec", "it needs exactly one of always and eventually"));
        }
        let conditions = &spec["matchConditions"];
        if !conditions.is_null() && !conditions.is_array() {
            return Err(self.error("spec.matchConditions", "it must be a list"));
        }
        (0..conditions.items().len()).try_for_each(|index| {
            self.check_keys(&format!("spec.matchConditions[{index}]"), &["name", "expression"])
        })
    }

    fn check_keys(&self, field: &str, known: &[&str]) -> Result<(), InvariantError> {
        let map = if field.is_empty() { &self.document.value } else { self.at(field) };
        let keys = known.join(", ");
        if !map.is_object() && !map.is_null() {
            return Err(self.error(field, format!("it must be a map, whose keys are {keys}")));
        }
        let Some((key, _)) = map.entries().find(|(key, _)| !known.contains(&key.as_str())) else {
            return Ok(());
        };
        let path = format!("{field}.{key}");
        let problem = format!("there is no such key; there are {keys}");
        Err(self.error(path.trim_start_matches('.'), problem))
    }
}
