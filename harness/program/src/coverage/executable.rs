//! What an executable's file tells: whether it is Go, and where it keeps its counters.

use object::elf::{FileHeader64, SHT_SYMTAB, STT_OBJECT};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};
use object::{NativeEndian, ReadCache, StringTable};
use std::fs::File;
use std::ops::Range;

type Header = FileHeader64<NativeEndian>;
type Sections<'a> = SectionTable<'a, Header, &'a ReadCache<File>>;

/// Go's linker writes this section even into a stripped binary.
const BUILD_INFO: &[u8] = b".go.buildinfo";
/// The names since Go 1.23, and those of Go 1.20 to 1.22.
const PACKAGE_LIST: [&str; 2] = ["internal/coverage/rtcov.Meta", "runtime.covmeta"];
const HASH: [&str; 2] = ["internal/coverage/cfile.finalHash", "runtime/coverage.finalHash"];

#[derive(Debug)]
pub(super) enum Executable {
    NotGo,
    /// Built without `-cover`.
    Plain,
    /// Built with it, but without the symbols that lead to its counters.
    Stripped,
    Covered(Symbols),
}

/// Addresses as they were linked. A position-independent executable is loaded elsewhere.
#[derive(Debug)]
pub(super) struct Symbols {
    pub entry: u64,
    pub counters: Range<u64>,
    /// The slice in which each package with counters registers itself.
    pub package_list: u64,
    /// A digest of all those packages, which is set once the last has registered.
    pub hash: u64,
    pub main_module: Option<String>,
}

pub(crate) fn is_go(file: File) -> bool {
    let data = ReadCache::new(file);
    headers(&data).is_some_and(|(_, it)| it.section_by_name(NativeEndian, BUILD_INFO).is_some())
}

impl Executable {
    pub fn read(file: File) -> Self {
        let data = &ReadCache::new(file);
        let Some((header, sections)) = headers(data) else { return Self::NotGo };
        let Some((_, section)) = sections.section_by_name(NativeEndian, BUILD_INFO) else {
            return Self::NotGo;
        };
        // It holds the lines that `go version -m` prints.
        let info = String::from_utf8_lossy(section.data(NativeEndian, data).unwrap_or_default());
        let main_module =
            info.lines().find_map(|line| line.strip_prefix("mod\t")?.split('\t').next());
        match symbols(header, &sections, data) {
            Some(symbols) => {
                Self::Covered(Symbols { main_module: main_module.map(String::from), ..symbols })
            }
            None if info.contains("\nbuild\t-cover=true") => Self::Stripped,
            None => Self::Plain,
        }
    }
}

fn headers(data: &ReadCache<File>) -> Option<(&Header, Sections<'_>)> {
    let header = Header::parse(data).ok()?;
    Some((header, header.sections(header.endian().ok()?, data).ok()?))
}

fn symbols<'a>(
    header: &Header,
    sections: &Sections<'a>,
    data: &'a ReadCache<File>,
) -> Option<Symbols> {
    let table = sections.symbols(NativeEndian, data, SHT_SYMTAB).ok()?;
    // The table's own names would each cost a read of the file.
    let names = sections.section(table.string_section()).ok()?.data(NativeEndian, data).ok()?;
    let names = StringTable::new(names, 0, names.len() as u64);
    let variables = table.iter().filter(|symbol| symbol.st_type() == STT_OBJECT);
    let variables: Vec<(&[u8], u64)> = variables
        .filter_map(|it| Some((it.name(NativeEndian, names).ok()?, it.st_value(NativeEndian))))
        .collect();
    let address = |wanted: &[&str]| {
        let found = variables.iter().find(|it| wanted.iter().any(|name| name.as_bytes() == it.0));
        found.map(|(_, address)| *address)
    };
    let counters = address(&["runtime.covctrs"])?..address(&["runtime.ecovctrs"])?;
    Some(Symbols {
        entry: header.e_entry(NativeEndian),
        counters: Some(counters).filter(|it| !it.is_empty())?,
        package_list: address(&PACKAGE_LIST)?,
        hash: address(&HASH)?,
        main_module: None,
    })
}
