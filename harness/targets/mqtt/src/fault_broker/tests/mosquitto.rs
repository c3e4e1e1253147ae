//! A real mosquitto. It listens on a Unix socket, since another test could take a free port first.

use socket2::Socket;
use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

pub struct Mosquitto {
    process: Child,
    folder: TempDir,
}

impl Mosquitto {
    pub fn start(limits: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [socket, file] = ["socket", "conf"].map(|name| folder.path().join(name));
        // Started by root, it would become a user who may not write to the folder.
        let common = "user root\nallow_anonymous true\nlog_dest none\nsys_interval 0";
        fs::write(&file, format!("{common}\n{limits}\nlistener 0 {}\n", socket.display())).unwrap();
        let process = Command::new("mosquitto").arg("-c").arg(file).stderr(Stdio::null()).spawn();
        Self { process: process.expect("mosquitto is installed"), folder }
    }

    /// `None` until it listens.
    pub fn connect(&self) -> Option<Socket> {
        Some(OwnedFd::from(UnixStream::connect(self.folder.path().join("socket")).ok()?).into())
    }
}

impl Drop for Mosquitto {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
