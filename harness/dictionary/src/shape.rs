//! Tells from its spelling whether a string could be a key, or a word that a value is compared with.

const NAME_BYTES_MAX: usize = 63;
const DOMAIN_BYTES_MAX: usize = 253;
const WORD_BYTES_MAX: usize = 32;

/// What follows a slash after these is an import path or an image.
const HOSTS: &str = "bitbucket.org docker.io gcr.io ghcr.io github.com gitlab.com go.opentelemetry.io \
    go.uber.org golang.org google.golang.org gopkg.in k8s.gcr.io k8s.io mcr.microsoft.com \
    public.ecr.aws quay.io sigs.k8s.io";
const EXTENSIONS: &str = "c conf crt go html java js json key log pem proto py rb rs sh sock ts txt \
    yaml yml";
/// The parts of an object or a review, which any program that reads plain JSON looks up.
const FIELDS: &str = "annotations apiVersion children containers initContainers items kind labels metadata name \
    namespace object oldObject operation parent request response spec status template uid";

/// Whether `word` is in `list`, whose words are parted by spaces.
pub(crate) fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|each| each == word)
}

/// The domain of a key such as `acme.io/mode`, or nothing if `text` is not such a key.
pub(crate) fn domain_of_key(text: &str) -> Option<&str> {
    let (domain, name) = text.split_once('/')?;
    let is_host = among(HOSTS, domain) || domain.starts_with("registry.");
    (is_domain(domain) && !is_host && is_name(name) && !is_version(name) && !is_file(name))
        .then_some(domain)
}

/// Whether `text` is the start of a key, such as `acme.io/` or `acme.io/port-`.
pub(crate) fn is_key_prefix(text: &str) -> bool {
    text.ends_with(['/', '-', '.', '_']) && domain_of_key(&format!("{text}x")).is_some()
}

/// Whether `text`, which is known to be looked up in a map, could be a key, as `inject` could.
pub(crate) fn may_be_key(text: &str) -> bool {
    match text.split_once('/') {
        Some((prefix, name)) => {
            prefix.split('.').all(is_dns_label) && is_name(name) && !is_version(name)
        }
        None => is_name(text) && !is_field(text) && !is_file(text) && !looks_random(text),
    }
}

/// Whether `text` is short, and is no sentence, format string or id.
pub(crate) fn is_word(text: &str) -> bool {
    let is_format = text.trim_end_matches('%').contains('%');
    text.len() <= WORD_BYTES_MAX
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/+*@%=,".contains(&byte))
        && (text == "*" || text.contains(|each: char| each.is_ascii_alphanumeric()))
        && !is_format
        && !looks_random(text)
}

pub(crate) fn is_field(text: &str) -> bool {
    among(FIELDS, text)
        || ["Annotations", "Labels", "Selector"].iter().any(|end| text.ends_with(end))
}

pub(crate) fn is_file(text: &str) -> bool {
    text.rsplit_once('.').is_some_and(|(_, extension)| among(EXTENSIONS, extension))
}

pub(crate) fn is_domain(text: &str) -> bool {
    let is_top = |top: &str| top.len() > 1 && top.bytes().all(|byte| byte.is_ascii_lowercase());
    text.len() <= DOMAIN_BYTES_MAX
        && text.rsplit_once('.').is_some_and(|(_, top)| is_top(top))
        && text.split('.').all(is_dns_label)
}

fn is_dns_label(text: &str) -> bool {
    is_name(text) && !text.contains(|each: char| each.is_ascii_uppercase() || "_.".contains(each))
}

fn is_name(text: &str) -> bool {
    let is_end = |end: char| end.is_ascii_alphanumeric();
    text.len() <= NAME_BYTES_MAX
        && text.starts_with(is_end)
        && text.ends_with(is_end)
        && text.chars().all(|each| is_end(each) || "-_.".contains(each))
}

/// Whether `text` is like `v1` or `v2beta1`.
fn is_version(text: &str) -> bool {
    let is_digit = |each: char| each.is_ascii_digit();
    text.strip_prefix('v').is_some_and(|rest| {
        rest.starts_with(is_digit) && matches!(rest.trim_matches(is_digit), "" | "alpha" | "beta")
    })
}

/// Whether `text` is like a token or a digest: it keeps changing between letters and digits, or
/// between the cases.
fn looks_random(text: &str) -> bool {
    let changes = |class: fn(&u8) -> bool| {
        text.as_bytes().windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count()
    };
    let (digits, capitals) = (changes(u8::is_ascii_digit), changes(u8::is_ascii_uppercase));
    text.len() >= 10 && (digits >= 5 || (digits + capitals) * 2 > text.len())
}

/// Whether a name or a sentence, in lower case, suggests that a secret stands beside it. `_key` alone
/// does not, since that is also what the constant for an annotation is called.
pub(crate) fn names_a_secret(text: &str) -> bool {
    let words =
        "access_key admin_key apikey api_key auth credential dsn pass private_key pwd secret token";
    words.split(' ').any(|word| text.contains(word))
}
