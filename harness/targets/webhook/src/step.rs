//! What a case is made of.

mod admission;
mod object;

pub(crate) use admission::{Admission, NEWER_FIELD, RequestOption, Side};
pub(crate) use object::Object;

use crashloop_core::Step as Simplify;
use crashloop_manifest::{Edit, Mutant, Path};
use crashloop_program::MockFault;
use object::each_left_out;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Step {
    /// Restarts the program, and sends requests to every path from the moment that its port opens.
    Start,
    Admit(Admission),
    Convert(Conversion),
    /// Sends the requests of the case so far again, all at once.
    AtOnce,
    /// Changes the responses of a mock for the rest of the case.
    Upstream(MockFault),
    /// Gives a crash that comes after the response the time to show.
    Wait,
    /// Sends SIGTERM in the middle of a request. It is a case by itself.
    Sigterm,
    /// Renews the certificate on disk. It is a case by itself.
    Rotate,
}

/// A batch that is converted to one version and back.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Conversion {
    /// Of one CRD, and none of the version `to`.
    pub objects: Vec<Object>,
    /// An `apiVersion`.
    pub to: String,
    /// Made to each object between the legs. They must then outlast a trip of their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    #[serde(rename = "quirks", default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<RequestOption>,
}

impl Step {
    /// The documents that it sends, or has a mock send.
    pub fn mutants(&self) -> Vec<&Mutant> {
        match self {
            Self::Admit(admission) => vec![&admission.object.mutant],
            Self::Convert(conversion) => conversion.objects.iter().map(|it| &it.mutant).collect(),
            Self::Upstream(fault) => fault.mutant().into_iter().collect(),
            Self::Start | Self::AtOnce | Self::Wait | Self::Sigterm | Self::Rotate => Vec::new(),
        }
    }
}

impl Simplify for Step {
    fn simpler(&self) -> Vec<Self> {
        match self {
            Self::Admit(admission) => admission.simpler().into_iter().map(Self::Admit).collect(),
            Self::Convert(conversion) => conversion.simpler().map(Self::Convert).collect(),
            Self::Upstream(mock_fault) => {
                mock_fault.simpler().into_iter().map(Self::Upstream).collect()
            }
            Self::Start | Self::AtOnce | Self::Wait | Self::Sigterm | Self::Rotate => Vec::new(),
        }
    }
}

impl Conversion {
    pub fn pruned_field(&self) -> Option<&Path> {
        self.options.iter().find_map(|option| match option {
            RequestOption::Pruned(path) => Some(path),
            _ => None,
        })
    }

    fn simpler(&self) -> impl Iterator<Item = Self> {
        let objects = each_left_out(&self.objects).filter(|rest| !rest.is_empty());
        let smaller = self.objects.iter().enumerate().flat_map(move |(index, object)| {
            object.simpler().into_iter().map(move |object| {
                let mut objects = self.objects.clone();
                objects[index] = object;
                objects
            })
        });
        (each_left_out(&self.options).map(|options| Self { options, ..self.clone() }))
            .chain(each_left_out(&self.edits).map(|edits| Self { edits, ..self.clone() }))
            .chain(objects.chain(smaller).map(|objects| Self { objects, ..self.clone() }))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start => f.write_str("a cold start"),
            Self::Admit(admission) => admission.fmt(f),
            Self::Convert(Conversion { objects, to, edits, options }) => {
                for (index, object) in objects.iter().enumerate() {
                    let version = object.mutant.sample["apiVersion"].as_str().unwrap_or_default();
                    write!(f, "{}{version} {object}", if index == 0 { "" } else { "; " })?;
                }
                write!(f, ", converted to {to} and back")?;
                edits.iter().try_for_each(|edit| write!(f, ", edited there {edit}"))?;
                options.iter().try_for_each(|option| write!(f, ", {option}"))
            }
            Self::AtOnce => f.write_str("the same requests again, all at once"),
            Self::Upstream(mock_fault) => mock_fault.fmt(f),
            Self::Wait => f.write_str("a pause"),
            Self::Sigterm => f.write_str("SIGTERM in the middle of a request"),
            Self::Rotate => f.write_str("a renewal of the certificate on disk"),
        }
    }
}
