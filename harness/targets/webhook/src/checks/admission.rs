//! Rules for what an admission webhook does to an object, and beside it.

use super::Rule;
use crate::fact::{Change, Fact};
use crate::step::NEWER_FIELD;
use crashloop_core::{CheckInfo, Violation, text};

pub(super) const STAYS_VALID: Rule = Rule {
    info: CheckInfo { name: "stays-valid", meaning: "a valid object is still valid once patched" },
    is_essential: false,
    violations: |fact| {
        let Fact::Mutated { call, errors } = fact else { return None };
        let violation = errors.first().map(|error| {
            // Keys in brackets, and indices, differ between objects.
            let field: String = error.field.split(['[', ']']).step_by(2).collect();
            let words = text::abridge(&error.to_string(), 300);
            let summary = format!("{} makes a valid object invalid: {words}", call.path());
            Violation::new(format!("{} {field}", call.path()), summary)
        });
        Some(violation.into_iter().collect())
    },
};

pub(super) const IDEMPOTENT: Rule = Rule {
    info: CheckInfo {
        name: "idempotent",
        meaning: "a mutating webhook accepts its own output, and changes nothing in it",
    },
    is_essential: false,
    violations: |fact| {
        let Fact::SecondPass { call, change } = fact else { return None };
        let path = call.path();
        let violation = change.as_ref().map(|change| match change {
            Change::Edit { cause, difference } => Violation::new(
                format!("{path} {cause}"),
                format!("{path} changes its own output: {difference}"),
            ),
            Change::Denial(message) => Violation::new(
                format!("{path} denial"),
                format!("{path} denies its own output: {}", text::abridge(message, 300)),
            ),
        });
        Some(violation.map(Violation::advice).into_iter().collect())
    },
};

pub(super) const KEEPS_UNKNOWN_FIELDS: Rule = Rule {
    info: CheckInfo {
        name: "keeps-unknown-fields",
        meaning: "a patch leaves alone the fields that are newer than the webhook's types",
    },
    is_essential: false,
    violations: |fact| {
        let Fact::NewerField { call, place, is_kept } = fact else { return None };
        let (path, field) = (call.path(), place.key(NEWER_FIELD));
        let summary = || format!("{path} removes a field that it does not know: {field}");
        Some((!is_kept).then(|| Violation::new(path, summary()).advice()).into_iter().collect())
    },
};

pub(super) const PURE_DRY_RUN: Rule = Rule {
    info: CheckInfo {
        name: "pure-dry-run",
        meaning: "a dry run causes no write to the API server",
    },
    is_essential: false,
    violations: |fact| {
        let Fact::DryRun { call, write } = fact else { return None };
        let path = call.path();
        let violations = write.iter().map(|write| {
            let summary = format!("{path} writes on a dry run: {write}");
            Violation::new(format!("{path} {write}"), summary).advice()
        });
        Some(violations.collect())
    },
};
