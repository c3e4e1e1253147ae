//! The ways in which a response breaks a rule that the API server enforces.

/// Why the API server would treat a response as a failure to call the webhook.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProtocolError {
    /// The body is not a review.
    #[error("the reply does not decode as a review: {0}")]
    Undecodable(String),
    /// It has no `response`.
    #[error("the reply has no response")]
    NoResponse,
    /// It does not name the request.
    #[error("response.uid is {0:?}, which is not the uid of the request")]
    Uid(String),
    /// Its `apiVersion` or `kind` is not that of the request.
    #[error("the reply's apiVersion and kind are {found:?}, and must be {expected:?}")]
    Envelope {
        /// What the request had.
        expected: String,
        /// What the response has.
        found: String,
    },
    /// It has one of `patch` and `patchType` without the other.
    #[error("response.patch and response.patchType must come together")]
    HalfPatch,
    /// A validating webhook sent `patch` or `patchType`.
    #[error("a validating webhook may not send response.patch or response.patchType")]
    PatchFromValidator,
    /// `patchType` is not `JSONPatch`.
    #[error("response.patchType is {0:?}, and only JSONPatch is supported")]
    PatchType(String),
    /// The patch is not a JSON Patch.
    #[error("the patch does not decode: {0}")]
    PatchUndecodable(String),
    /// It patches a request that has no object.
    #[error("the reply patches a DELETE, which has no object")]
    PatchOnDelete,
    /// An operation of the patch fails.
    #[error("the patch does not apply: {operation} {path}: {cause}")]
    PatchFails {
        /// Such as `add`.
        operation: String,
        /// Its JSON pointer.
        path: String,
        /// What is wrong there.
        cause: String,
    },
    /// The patch leaves something that is not an object of the kind.
    #[error("the patched object does not decode: {0}")]
    PatchedUndecodable(String),
    /// The patch moves the object out of the namespace of the request.
    #[error("the patch sets metadata.namespace to {0:?}, which is not the request's namespace")]
    PatchChangesNamespace(String),
    /// A conversion does not say whether it succeeded.
    #[error("response.result.status is {0:?}, and must be Success or Failure")]
    ConversionStatus(String),
    /// A conversion returns more or fewer objects than it was given.
    #[error("{returned} objects came back for the {sent} that were sent")]
    ConversionCount {
        /// How many were sent.
        sent: usize,
        /// How many came back.
        returned: usize,
    },
    /// A converted object has the wrong version, or is no longer the same object.
    #[error("converted object {index} has {field} {found}, and must have {expected}")]
    ConversionIdentity {
        /// Its place in the batch.
        index: usize,
        /// The field that differs.
        field: &'static str,
        /// What it must hold.
        expected: String,
        /// What it holds.
        found: String,
    },
    /// A converted object's labels or annotations are not maps of strings.
    #[error("the {0} of a converted object are not a map of strings")]
    ConversionMetadata(&'static str),
    /// A conversion gives an object a label or an annotation that is not valid.
    #[error("the {field} of a converted object are not valid: {cause}")]
    ConversionInvalidMetadata {
        /// `labels` or `annotations`.
        field: &'static str,
        /// What is wrong with them.
        cause: String,
    },
}

impl ProtocolError {
    /// Whether it comes from applying the patch. Such a request fails whatever the `failurePolicy`.
    pub fn is_about_the_patch(&self) -> bool {
        matches!(
            self,
            Self::PatchOnDelete
                | Self::PatchFails { .. }
                | Self::PatchedUndecodable(_)
                | Self::PatchChangesNamespace(_)
        )
    }

    /// Equal for violations of one rule at one place.
    pub fn signature(&self) -> String {
        match self {
            Self::Undecodable(_) => "undecodable".into(),
            Self::NoResponse => "no response".into(),
            Self::Uid(_) => "uid".into(),
            Self::Envelope { .. } => "apiVersion and kind".into(),
            Self::HalfPatch | Self::PatchFromValidator | Self::PatchType(_) => "patchType".into(),
            Self::PatchUndecodable(_) => "undecodable patch".into(),
            Self::PatchOnDelete => "patch on DELETE".into(),
            Self::PatchFails { operation, path, .. } => {
                let keys = path.split('/').filter(|part| part.parse::<i64>().is_err());
                format!("{operation} {}", keys.take(4).collect::<Vec<_>>().join("/"))
            }
            Self::PatchedUndecodable(_) => "undecodable object".into(),
            Self::PatchChangesNamespace(_) => "metadata.namespace".into(),
            Self::ConversionInvalidMetadata { field, .. } => format!("invalid {field}"),
            Self::ConversionStatus(_) => "result.status".into(),
            Self::ConversionCount { .. } => "count".into(),
            Self::ConversionIdentity { field, .. } | Self::ConversionMetadata(field) => {
                (*field).into()
            }
        }
    }
}
