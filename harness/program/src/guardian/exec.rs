//! A command line, its environment and its folder, laid out beforehand so that a fork can run it.

use std::collections::BTreeMap;
use std::ffi::{CString, OsString, c_char};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

unsafe extern "C" {
    static mut environ: *const *const c_char;
}

pub(crate) struct Exec {
    arguments: Strings,
    variables: Strings,
    folder: Option<CString>,
}

impl Exec {
    /// `command` is not empty.
    pub fn new(
        command: &[String],
        variables: &BTreeMap<OsString, OsString>,
        folder: Option<&Path>,
    ) -> io::Result<Self> {
        let variables =
            variables.iter().map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'='));
        Ok(Self {
            arguments: Strings::new(command.iter().map(|word| word.clone().into_bytes()))?,
            variables: Strings::new(variables)?,
            folder: folder.map(|it| CString::new(it.as_os_str().as_bytes())).transpose()?,
        })
    }

    /// Replaces this process, which must have one thread. It returns only if that fails.
    pub(super) unsafe fn run(&self) -> io::Error {
        if let Some(Err(cause)) = self.folder.as_deref().map(rustix::process::chdir) {
            return cause.into();
        }
        // SAFETY: both lists end with a null pointer, and no other thread reads the environment.
        unsafe {
            // This way the program is looked up in its own `PATH`.
            environ = self.variables.pointers.as_ptr();
            libc::execvp(self.arguments.pointers[0], self.arguments.pointers.as_ptr());
        }
        io::Error::last_os_error()
    }
}

/// A list of strings as C takes it.
struct Strings {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

// SAFETY: the pointers lead only into `_strings`, which never change.
unsafe impl Send for Strings {}
// SAFETY: the same.
unsafe impl Sync for Strings {}

impl Strings {
    fn new(strings: impl Iterator<Item = Vec<u8>>) -> io::Result<Self> {
        let strings = strings.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let pointers = strings.iter().map(|it| it.as_ptr()).chain([ptr::null()]).collect();
        Ok(Self { pointers, _strings: strings })
    }
}
