//! Faults in an upstream's response.

use super::call::UpstreamCall;
use super::order;
use super::route::Route;
use crate::failures::Failure;
use crashloop_core::Step;
use crashloop_manifest::{Edit, Mutant, Written};
use serde::{Deserialize, Serialize};
use std::fmt;

/// A change to one response of one mock.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MockFault {
    upstream: String,
    route: String,
    change: Change,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Change {
    Body(Mutant),
    Text(String),
    Status(u16),
    Cut,
    Stall,
}

impl Change {
    /// How the request fails, unless only its body is altered.
    pub(super) fn failure(&self) -> Option<Failure> {
        match self {
            Self::Body(_) => None,
            Self::Text(_) => Some(Failure::Garbled),
            Self::Status(status) => Some(Failure::Status(*status)),
            Self::Cut => Some(Failure::Connection),
            Self::Stall => Some(Failure::Stall),
        }
    }
}

impl MockFault {
    /// Equal for faults of one kind, whatever their mock and route. A search tries one of each first.
    pub fn kind(&self) -> &'static str {
        match &self.change {
            Change::Body(mutant) => match mutant.edits.first() {
                Some(Edit::Remove { .. }) => "a field is missing",
                Some(edit) if order::is_null_item(edit) => "an item of a list is null",
                _ => "a field is changed",
            },
            Change::Text(_) => "the body is garbled",
            Change::Status(..500) => "a client error",
            Change::Status(_) => "a server error",
            Change::Cut => "the connection is cut",
            Change::Stall => "no response comes",
        }
    }

    pub(super) fn all(upstream: &str, route: &Route) -> Vec<Self> {
        let mut changes = Vec::new();
        if let Some(body) = &route.body {
            if !matches!(body, Written::Binary(_)) {
                changes.extend(order::mutants(body.to_value()).into_iter().map(Change::Body));
            }
            let texts = ["", "null", "<html>Bad Gateway</html>"];
            changes.extend(texts.map(|text| Change::Text(text.to_owned())));
        }
        changes.extend([404, 429, 500, 503].map(Change::Status));
        changes.extend([Change::Cut, Change::Stall]);
        let mock_fault =
            |change| Self { upstream: upstream.to_owned(), route: route.name(), change };
        changes.into_iter().map(mock_fault).collect()
    }

    /// The lower it is, the sooner a search tries the fault.
    pub(super) fn rank(&self) -> usize {
        self.mutant().map_or(order::OUTAGE_RANK, order::rank)
    }

    pub(super) fn change_to(&self, upstream: &str, route: &Route) -> Option<&Change> {
        (self.upstream == upstream && self.route == route.name()).then_some(&self.change)
    }

    /// The altered body, if the request succeeds and only its body changes.
    pub fn mutant(&self) -> Option<&Mutant> {
        match &self.change {
            Change::Body(mutant) => Some(mutant),
            _ => None,
        }
    }

    /// A fault of the same route, whose response has this body.
    #[must_use]
    pub fn with_body(&self, body: Mutant) -> Self {
        Self { change: Change::Body(body), ..self.clone() }
    }

    /// Whether `other` is a fault of the same route of the same mock, and if it edits the body, of the
    /// same body.
    pub fn has_route_of(&self, other: &Self) -> bool {
        let is_same_body =
            |theirs: &Mutant| self.mutant().is_some_and(|it| it.sample == theirs.sample);
        (&self.upstream, &self.route) == (&other.upstream, &other.route)
            && other.mutant().is_none_or(is_same_body)
    }

    /// Whether the request itself fails, so that a subject is right to report an error.
    pub fn is_outage(&self) -> bool {
        !matches!(self.change, Change::Body(_))
    }

    /// Whether the failure is transient, so that a subject ought to retry.
    pub fn is_transient(&self) -> bool {
        matches!(self.change, Change::Status(429 | 500..) | Change::Cut | Change::Stall)
    }

    /// Whether it changes the response to this request.
    pub fn meets(&self, call: &UpstreamCall) -> bool {
        self.upstream == call.name && call.route.as_ref() == Some(&self.route)
    }

    /// Whether no response comes while it lasts.
    pub fn is_stall(&self) -> bool {
        matches!(self.change, Change::Stall)
    }
}

impl Step for MockFault {
    fn simpler(&self) -> Vec<Self> {
        let Change::Body(mutant) = &self.change else { return Vec::new() };
        let with = |mutant| Self { change: Change::Body(mutant), ..self.clone() };
        mutant.simpler().into_iter().map(with).collect()
    }
}

impl fmt::Display for MockFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { upstream, route, change } = self;
        match change {
            Change::Body(mutant) => write!(f, "upstream {upstream} answers {route} {mutant}"),
            Change::Text(text) => write!(f, "upstream {upstream} answers {route} with {text:?}"),
            Change::Status(status) => {
                write!(f, "upstream {upstream} answers {route} with {status}")
            }
            Change::Cut => write!(f, "upstream {upstream} hangs up on {route}"),
            Change::Stall => write!(f, "upstream {upstream} does not answer {route}"),
        }
    }
}
