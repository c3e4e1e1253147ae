//! Which files of a crate use items of which others.
//!
//! A name counts for the file that defines it, through any re-exports. Method calls are not seen,
//! since that would take type inference.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Attribute, Expr, ExprLit, Item, ItemMod, Lit, Meta, UseTree, Visibility};

use crate::graph::Imports;

/// A path such as `crate::a::B`, by its segments.
type Names = Vec<String>;

#[derive(Default)]
struct Module {
    /// Relative to the crate's `src`. An inline module has its parent's.
    file: String,
    defined: BTreeSet<String>,
    /// What its `use` lines bring into scope.
    aliases: BTreeMap<String, Names>,
    globs: Vec<Names>,
    /// Each path that it imports or mentions.
    used: Vec<Names>,
}

/// The modules of a crate, by their paths from its root.
#[derive(Default)]
struct Crate(BTreeMap<Names, Module>);

enum Target {
    Module(Names),
    Item { module: Names, name: String },
}

/// The imports of the crate whose root is the file `root`.
pub fn imports(root: &Path) -> Imports {
    let mut modules = Crate::default();
    let file = root.file_name().unwrap().to_str().unwrap();
    modules.read_file(root.parent().unwrap(), Names::new(), file);
    let mut imports = Imports::new();
    for (path, module) in &modules.0 {
        for used in &module.used {
            let Some(Target::Item { module: home, name }) = modules.resolve(path, used) else {
                continue;
            };
            let file = &modules.0[&home].file;
            if *file != module.file {
                imports.entry(module.file.clone()).or_default().entry(file.clone()).or_insert(name);
            }
        }
    }
    imports
}

impl Crate {
    fn read_file(&mut self, src: &Path, path: Names, file: &str) {
        let source = fs::read_to_string(src.join(file)).unwrap_or_else(|it| panic!("{file}: {it}"));
        let syntax = syn::parse_file(&source).unwrap_or_else(|it| panic!("{file}: {it}"));
        self.read_items(src, path, file, &syntax.items);
    }

    fn read_items(&mut self, src: &Path, path: Names, file: &str, items: &[Item]) {
        let mut module = Module { file: file.to_owned(), ..Module::default() };
        for item in items {
            match item {
                Item::Mod(child) if is_for_tests(&child.attrs) => {}
                Item::Mod(child) => {
                    let path = [&path[..], &[child.ident.to_string()]].concat();
                    match &child.content {
                        Some((_, items)) => self.read_items(src, path, file, items),
                        None => {
                            self.read_file(src, path.clone(), &file_of(src, file, &path, child))
                        }
                    }
                }
                _ => {
                    module.defined.extend(name_of(item));
                    module.visit_item(item);
                }
            }
        }
        // Of two alternatives under `cfg`, the first is read.
        self.0.entry(path).or_insert(module);
    }

    /// What `names` means inside the module `from`. `None` if it is not from this crate.
    fn resolve(&self, from: &[String], names: &[String]) -> Option<Target> {
        let mut module = from.to_vec();
        for (position, name) in names.iter().enumerate() {
            match name.as_str() {
                "crate" => module.clear(),
                "self" => {}
                "super" => drop(module.pop()),
                "*" => return Some(Target::Item { module, name: name.clone() }),
                _ => match self.look_up(&module, name, position + 1 == names.len())? {
                    Target::Module(inner) => module = inner,
                    item => return Some(item),
                },
            }
        }
        Some(Target::Module(module))
    }

    /// A function may share its name with a module. Only the last segment can be the function.
    fn look_up(&self, path: &[String], name: &str, is_last: bool) -> Option<Target> {
        let module = &self.0[path];
        let child = [path, &[name.to_owned()]].concat();
        let has_child = self.0.contains_key(&child);
        if has_child && !is_last {
            return Some(Target::Module(child));
        }
        if module.defined.contains(name) {
            return Some(Target::Item { module: path.to_vec(), name: name.to_owned() });
        }
        match module.aliases.get(name) {
            // In `use foo::foo`, the first `foo` is another crate unless it is a child.
            Some(alias) if alias[0] == name && !has_child => None,
            Some(alias) => self.resolve(path, alias),
            None if has_child => Some(Target::Module(child)),
            None => module.globs.iter().filter(|glob| glob[0] != name).find_map(|glob| {
                let Target::Module(source) = self.resolve(path, glob)? else { return None };
                let is_there = self.0[&source].defined.contains(name);
                is_there.then(|| Target::Item { module: source, name: name.to_owned() })
            }),
        }
    }
}

impl Module {
    fn read_use(&mut self, mut path: Names, tree: &UseTree, is_import: bool) {
        let alias = match tree {
            UseTree::Path(it) => {
                path.push(it.ident.to_string());
                return self.read_use(path, &it.tree, is_import);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|it| self.read_use(path.clone(), it, is_import));
            }
            UseTree::Glob(_) => {
                self.globs.push(path.clone());
                path.push("*".to_owned());
                "*".to_owned()
            }
            UseTree::Name(it) if it.ident == "self" => path[path.len() - 1].clone(),
            UseTree::Name(it) => {
                path.push(it.ident.to_string());
                it.ident.to_string()
            }
            UseTree::Rename(it) => {
                path.push(it.ident.to_string());
                it.rename.to_string()
            }
        };
        if is_import {
            self.used.push(path.clone());
        }
        self.aliases.insert(alias, path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let is_index = self.file.ends_with("lib.rs") || self.file.ends_with("mod.rs");
        let is_reexport = is_index && !matches!(item.vis, Visibility::Inherited);
        if !is_for_tests(&item.attrs) {
            self.read_use(Names::new(), &item.tree, !is_reexport);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.used.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// A macro's arguments have no fixed syntax, so its paths are picked out of the text.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let text = call.tokens.to_string().replace(" :: ", "@");
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '@');
        let paths = words.filter(|word| word.contains('@'));
        self.used.extend(paths.map(|path| path.split('@').map(String::from).collect()));
        visit::visit_macro(self, call);
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) => list.path.is_ident("cfg") && list.tokens.to_string() == "test",
        _ => false,
    })
}

/// The file of `child`, which the file `parent` declares and whose module path is `path`.
fn file_of(src: &Path, parent: &str, path: &[String], child: &ItemMod) -> String {
    for attribute in child.attrs.iter().filter(|it| it.path().is_ident("path")) {
        if let Meta::NameValue(pair) = &attribute.meta
            && let Expr::Lit(ExprLit { lit: Lit::Str(file), .. }) = &pair.value
        {
            return Path::new(parent).with_file_name(file.value()).display().to_string();
        }
    }
    let plain = format!("{}.rs", path.join("/"));
    if src.join(&plain).exists() { plain } else { format!("{}/mod.rs", path.join("/")) }
}

fn name_of(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(it) => &it.ident,
        Item::Enum(it) => &it.ident,
        Item::Fn(it) => &it.sig.ident,
        Item::Macro(it) => it.ident.as_ref()?,
        Item::Static(it) => &it.ident,
        Item::Struct(it) => &it.ident,
        Item::Trait(it) => &it.ident,
        Item::Type(it) => &it.ident,
        Item::Union(it) => &it.ident,
        _ => return None,
    };
    Some(name.to_string())
}
