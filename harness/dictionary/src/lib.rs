//! Takes the keys and words that a program looks for from its binary, its scripts and its output.
//!
//! The program is only read, never run. What cannot be read gives nothing, and the same files
//! always give the same dictionary.

mod domains;
mod image;
mod native;
mod rank;
mod shape;
mod text;

use std::path::Path;

use crashloop_manifest::{Dictionary, Term};

use domains::Domains;

/// The dictionary of the program that `command` starts in `folder`. Keys under `domains`, their
/// parents and their subdomains come first.
pub fn of_program(command: &[String], folder: Option<&Path>, domains: &[String]) -> Dictionary {
    let domains = Domains::new(domains);
    let file = command.first().and_then(|name| std::fs::read(folder.unwrap_or(Path::new(".")).join(name)).ok());
    let image = file.and_then(|file| image::Image::new(file).ok());
    let places = image.map(|image| native::places(image.file(), &domains));
    rank::dictionary(&places.unwrap_or_default(), &domains)
}

/// The keys that a line of the program's output or a denial names, and the values that it asks for.
pub fn of_text(text: &str, domains: &[String]) -> Vec<Term> {
    text::terms(text, domains)
}
