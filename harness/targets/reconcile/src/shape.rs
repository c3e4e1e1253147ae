//! The shape of what a controller has made: which fields there are, whatever their values.

use crate::Snapshot;

/// The fields of a status whose value is one of a few states.
const STATES: [&str; 4] = [".phase", ".state", ".status", ".reason"];

/// One child, or the status of one of the user's objects.
pub struct Shape<'a> {
    /// The object's kind.
    pub kind: &'a str,
    /// Whether it is a child.
    pub is_child: bool,
    /// The user's object that it is or belongs to, if that can be told.
    pub owner: Option<&'a str>,
    /// The path of each field, with its value if that names a state.
    pub fields: Vec<(&'a str, Option<&'a str>)>,
}

impl Snapshot {
    /// The shape of each child and of each status. A child's own status is not the controller's work.
    pub fn shapes(&self) -> impl Iterator<Item = Shape<'_>> {
        let objects = self.objects.iter().filter(|(_, it)| it.is_users || it.is_child);
        objects.map(|(name, object)| {
            let fields = object.fields.iter();
            let fields = fields.filter(|(path, _)| path.starts_with("status.") == object.is_users);
            let fields = fields.map(|(path, value)| {
                let is_state = object.is_users && STATES.iter().any(|it| path.ends_with(it));
                (path.as_str(), is_state.then_some(value.as_str()))
            });
            Shape {
                kind: &object.kind,
                is_child: !object.is_users,
                owner: if object.is_users { Some(name) } else { object.owner.as_deref() },
                fields: fields.collect(),
            }
        })
    }
}
