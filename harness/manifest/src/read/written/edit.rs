//! Mutations that leave the rest of a document as it was written.

use super::value::Written;
use crate::mutate::Edit;
use crate::path::Segment;

impl Written {
    /// With `edits`, which were chosen for [`Written::to_value`]. A new key comes last.
    pub fn edited(&self, edits: &[Edit]) -> Self {
        let mut edited = self.clone();
        for edit in edits {
            let new = match edit {
                Edit::Set { value, .. } => Some(value.into()),
                Edit::Remove { .. } => None,
            };
            edited.put(edit.path().segments(), new);
        }
        edited
    }

    /// `None` removes what is at `path`. As with [`Edit::apply`], the parent must be there.
    fn put(&mut self, path: &[Segment], new: Option<Self>) {
        let Some((first, rest)) = path.split_first() else {
            if let Some(new) = new {
                *self = new;
            }
            return;
        };
        let is_removed = rest.is_empty() && new.is_none();
        match (self, first) {
            (Self::Map { entries, .. }, Segment::Key(key)) => {
                match entries.iter().rposition(|(name, _)| name == key) {
                    Some(_) if is_removed => entries.retain(|(name, _)| name != key),
                    Some(index) => entries[index].1.put(rest, new),
                    None if rest.is_empty() => entries.extend(new.map(|new| (key.clone(), new))),
                    None => {}
                }
            }
            (Self::List(items), &Segment::Index(index)) => match items.get_mut(index) {
                Some(_) if is_removed => drop(items.remove(index)),
                Some(item) => item.put(rest, new),
                None if rest.is_empty() => items.extend(new),
                None => {}
            },
            _ => {}
        }
    }
}
