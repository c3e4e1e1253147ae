//! Only Linux has namespaces.

use crate::unreached::Unreached;
use socket2::{Domain, Protocol, Socket, Type};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

#[derive(Debug)]
pub(crate) enum Sandbox {}

impl Sandbox {
    pub fn new() -> io::Result<Self> {
        Err(io::Error::other("this is not Linux"))
    }

    pub fn socket(&self, _: Domain, _: Type, _: Option<Protocol>) -> io::Result<Socket> {
        match *self {}
    }

    pub fn cover(&self, _: &Path, _: &Path, _: &[PathBuf]) -> io::Result<()> {
        match *self {}
    }

    pub fn admit(&self, _: &mut Command) {
        match *self {}
    }

    pub fn heed(&self, _: &Arc<Mutex<Unreached>>) {
        match *self {}
    }

    pub fn may_lack_the_outside(&self) -> bool {
        match *self {}
    }
}
