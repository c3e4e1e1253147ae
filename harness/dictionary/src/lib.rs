//! Takes the keys and words that a program looks for from its binary, its scripts and its output.
//!
//! The program is only read, never run. What cannot be read gives nothing, and the same files
//! always give the same dictionary.

mod command;
mod domains;
mod go;
mod image;
mod native;
mod rank;
mod script;
mod shape;
mod sources;
mod text;

use std::path::Path;

use crashloop_manifest::{Dictionary, Term};

use command::Program;
use domains::Domains;
use image::Image;

const BINARY_BYTES_MAX: u64 = 512 << 20;

/// The dictionary of the program that `command` starts in `folder`. Keys under `domains`, their
/// parents and their subdomains come first.
pub fn of_program(command: &[String], folder: Option<&Path>, domains: &[String]) -> Dictionary {
    let domains = Domains::new(domains);
    let program = Program::new(command, folder.unwrap_or(Path::new(".")));
    let mut places = script::places(&program.sources.all);
    if let Some(file) = program.binary.and_then(|path| sources::read(&path, BINARY_BYTES_MAX)) {
        places.extend(match Image::new(file) {
            Ok(image) => {
                go::places(&image).unwrap_or_else(|| native::places(image.file(), &domains))
            }
            Err(file) => native::places(&file, &domains),
        });
    }
    rank::dictionary(&places, &domains)
}

/// The keys that a line of the program's output or a denial names, and the values that it asks for.
pub fn of_text(text: &str, domains: &[String]) -> Vec<Term> {
    text::terms(text, domains)
}
