//! Looking up the kinds that an invariant names, and their fields.

use super::compile::KindName;
use super::declared::DeclaredInvariant;
use super::error::InvariantError;
use crate::builtin;
use crate::kind::Kind;

/// The stored version of each kind that `declared` names, among `custom` and the built-in ones.
pub(super) fn look_up(
    declared: &DeclaredInvariant,
    custom: &[Kind],
) -> Result<Vec<Kind>, InvariantError> {
    let DeclaredInvariant { source, reads, .. } = declared;
    let find = |name: &KindName| find(name, custom).map_err(|it| source.error(&name.origin, it));
    let kinds = reads.kinds.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    for (origin, field) in &reads.fields {
        let kind = &kinds[field.kind];
        if let Some(path) = field.unknown_in(kind.schema()) {
            let problem = format!("{} of {} has no field {path}", kind.kind, kind.api_version());
            return Err(source.error(origin, problem));
        }
    }
    Ok(kinds)
}

fn find(name: &KindName, custom: &[Kind]) -> Result<Kind, String> {
    let all = || custom.iter().chain(builtin::kinds().iter().filter(|it| it.served));
    let mut named: Vec<&Kind> = all().filter(|it| it.kind == name.kind).collect();
    if let Some(api_version) = &name.api_version {
        let exact = named.iter().find(|it| it.api_version() == *api_version);
        let group = exact.map(|it| it.group.clone());
        named.retain(|it| Some(&it.group) == group.as_ref());
    }
    let Some(first) = named.first() else {
        let is_like = |it: &&Kind| {
            [&it.kind, &it.plural].iter().any(|word| word.eq_ignore_ascii_case(&name.kind))
        };
        let advice = match all().find(is_like) {
            Some(like) => format!("did you mean {} of {}?", like.kind, like.api_version()),
            None => "add its CRD".to_owned(),
        };
        let version = name.api_version.iter().map(|it| format!(" of {it}")).collect::<String>();
        return Err(format!("there is no kind {}{version}; {advice}", name.kind));
    };
    // Both groups of Events share one store.
    if first.is_builtin() && first.kind == "Event" {
        return Kind::builtin("v1", "Event").ok_or_else(String::new);
    }
    if let Some(other) = named.iter().find(|it| it.group != first.group) {
        let [one, other] = [first, other].map(|it| it.api_version());
        return Err(format!(
            "{} is a kind of {one} and of {other}; give its apiVersion",
            name.kind
        ));
    }
    Ok(Kind::clone(named.iter().find(|it| it.storage).unwrap_or(first)))
}
