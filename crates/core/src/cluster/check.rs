//! The checks that every part of a spec shares.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut, RangeInclusive};

use crate::diagnostic::{Code, Diagnostics, Span, did_you_mean};
use crate::spec::{Field, List, Located, Platform, Pool, Spec};

/// `Check::ineffective` for several fields of one section. `$why` is `(circumstance, alternative)`.
macro_rules! refuse {
    ($check:ident, $section:ident, $why:expr, $($field:ident),+) => {
        $($check.ineffective(&$section.$field, $why.0, $why.1);)+
    };
}
pub(crate) use refuse;

pub struct Check<'a> {
    found: &'a mut Diagnostics,
    /// Where to report that a required field is missing.
    pub top: Span,
    /// A spec that names none is refused before any check reads this.
    pub platform: Platform,
    /// The region and account that zones and ARNs are compared with. Empty if the spec has no usable region.
    pub region: String,
    pub account: Option<String>,
}

impl Deref for Check<'_> {
    type Target = Diagnostics;

    fn deref(&self) -> &Diagnostics {
        self.found
    }
}

impl DerefMut for Check<'_> {
    fn deref_mut(&mut self) -> &mut Diagnostics {
        self.found
    }
}

impl<'a> Check<'a> {
    pub fn new(spec: &Located<Spec>, found: &'a mut Diagnostics) -> Self {
        let keys = [spec.name.key(), spec.extends.key()];
        let own_line =
            keys.into_iter().flatten().map(|key| &key.span).find(|span| span.same_file(&spec.span));
        let (top, platform) = (own_line.unwrap_or(&spec.span).clone(), spec.platform.or(Platform::Eks));
        Self { found, top, platform, region: String::new(), account: None }
    }

    /// The pool of a spec that has no `pools`.
    pub fn default_pool(&self) -> (Located<String>, Located<Pool>) {
        let at = || self.top.clone();
        (Located::new("default".to_owned(), at()), Located::new(Pool::default(), at()))
    }

    pub fn invalid(&mut self, at: &Span, message: impl Into<String>, help: impl Into<String>) {
        self.error(Code::InvalidValue, at, message, help);
    }

    /// Reports each value that is not valid. A `{}` in `message` stands for the value.
    pub fn verify<'v>(
        &mut self,
        values: impl IntoIterator<Item = &'v Located<String>>,
        is_valid: impl Fn(&str) -> bool,
        message: &str,
        help: &str,
    ) {
        for value in values.into_iter().filter(|value| !is_valid(value)) {
            self.invalid(&value.span, message.replace("{}", value), help);
        }
    }

    /// `example` is the line to add, such as `region: eu-west-1`.
    pub fn required<'f, T>(
        &mut self,
        field: &'f Field<T>,
        parent: &Span,
        example: &str,
    ) -> Option<&'f Located<T>> {
        if !field.is_written() {
            let name = example.split(':').next().unwrap_or(example);
            let help = format!("add it, as in `{example}`");
            self.error(Code::MissingField, parent, format!("`{name}` is missing"), help);
        }
        field.get()
    }

    /// Refuses a field that has no effect. `circumstance` completes the sentence "it has no effect ...".
    pub fn ineffective<T>(&mut self, field: &Field<T>, circumstance: &str, alternative: &str) {
        if let Some(key) = field.key() {
            let or = if alternative.is_empty() { "" } else { ", or " };
            let message = format!("`{key}` has no effect {circumstance}");
            self.error(Code::IneffectiveField, &key.span, message, format!("remove it{or}{alternative}"));
        }
    }

    /// A required description, which says why something is allowed.
    pub fn reason(&mut self, field: &Field<String>, parent: &Span, example: &str) -> Option<String> {
        let reason = self.required(field, parent, &format!("description: {example}"))?;
        if reason.trim().is_empty() {
            let help = format!("say why it is needed, as in `{example}`");
            self.invalid(&reason.span, "the description is blank", help);
        }
        Some(reason.value.clone())
    }

    pub fn not_empty<T>(&mut self, field: &Field<Vec<T>>, help: &str) {
        if let (Some(key), Some([])) = (field.key(), field.value().map(Vec::as_slice)) {
            self.invalid(&key.span, format!("`{key}` is empty"), help);
        }
    }

    pub fn at_most<T>(&mut self, field: &Field<Vec<T>>, limit: usize) {
        if let Some(key) = field.key()
            && field.items().len() > limit
        {
            let message = format!("`{key}` has {} entries, but the limit is {limit}", field.items().len());
            self.invalid(&key.span, message, format!("keep at most {limit}"));
        }
    }

    pub fn within(&mut self, field: &Field<u32>, range: RangeInclusive<u32>) -> Option<u32> {
        let (key, number) = (field.key()?, field.get()?);
        if !range.contains(number) {
            let help = format!("write a number from {} to {}", range.start(), range.end());
            self.invalid(&number.span, format!("`{key}` cannot be {number}"), help);
        }
        Some(number.value)
    }

    /// `what` completes the sentence "this is not ...".
    pub fn url(&mut self, url: &Located<String>, schemes: &[&str], what: &str) -> String {
        let rest = schemes.iter().find_map(|scheme| url.strip_prefix(scheme)).unwrap_or_default();
        if rest.split('/').next().is_some_and(|host| host.contains('@')) {
            let help = "remove the credentials, because they would be written into the output directory";
            self.invalid(&url.span, "the URL holds credentials", help);
        } else if !consists_of(rest, "-._~:/+=@%,", 2000) {
            let help = format!("write a URL that starts with `{}`, with no query", schemes.join("` or `"));
            self.invalid(&url.span, format!("`{url}` is not {what}"), help);
        }
        url.value.clone()
    }

    /// The message leaves out what was written, which may be the secret itself.
    pub fn environment_variable(&mut self, name: &Located<String>) -> String {
        if !consists_of(name, "_", 200) || name.starts_with(|c: char| c.is_ascii_digit()) {
            let help = "write the name alone, such as `DB_PASSWORD`, with no `$`";
            self.invalid(&name.span, "this is not the name of an environment variable", help);
        }
        name.value.clone()
    }

    /// Warns if a cluster inherits something that only one cluster can have. `remedy` is what to give it instead.
    pub fn not_inherited(&mut self, spec: &Spec, at: &Span, what: &str, remedy: &str) {
        // A file that extends another without renaming the cluster describes the same cluster.
        if let Some(name) =
            spec.name.get().filter(|name| !at.same_file(&name.span) && !at.same_file(&self.top))
        {
            let help = format!("give it {remedy} in {}", name.span.source.path.display());
            self.warn(Code::InheritedAttachment, at, format!("`{name}` inherits {what}"), help);
        }
    }

    /// Returns whether the region can be used. A well-formed one that the catalog lacks may be new.
    pub fn region_of(
        &mut self,
        cloud: &str,
        known: &[&str],
        region: &Located<String>,
        is_well_formed: bool,
        example: &str,
    ) -> Option<String> {
        if known.contains(&region.as_str()) {
            return Some(region.value.clone());
        }
        let guess = did_you_mean(region, known.iter().copied());
        if is_well_formed {
            let help = guess.unwrap_or_else(|| "check the spelling; a new region works as it is".to_owned());
            let message = format!("this terrakeel does not know region `{region}`");
            self.warn(Code::NotInCatalog, &region.span, message, help);
        } else {
            let help = guess.unwrap_or_else(|| format!("write it like `{example}`"));
            self.invalid(&region.span, format!("`{region}` is not {cloud} region"), help);
        }
        is_well_formed.then(|| region.value.clone())
    }

    pub fn no_duplicates<T: ToString>(&mut self, items: &[Located<T>]) {
        let mut seen = Unique::default();
        for item in items {
            seen.insert_text(&item.value.to_string(), &item.span, self);
        }
    }

    /// The items, sorted. Repeated ones are reported.
    pub fn distinct<T: Clone + Ord + ToString>(&mut self, field: &Field<List<T>>) -> Vec<T> {
        self.no_duplicates(field.items());
        let mut all = field.values();
        all.sort();
        all
    }
}

/// Refuses two entries with the same identity, which for named entries is their Terraform name.
#[derive(Default)]
pub struct Unique(HashMap<String, (String, Span)>);

impl Unique {
    /// For an entry whose identity is its own text.
    pub fn insert_text(&mut self, text: &str, at: &Span, check: &mut Check) {
        self.insert(text, text, at, check);
    }

    pub fn insert(&mut self, identity: &str, written: &str, at: &Span, check: &mut Check) {
        match self.0.get(identity) {
            None => drop(self.0.insert(identity.to_owned(), (written.to_owned(), at.clone()))),
            Some((first, place)) if first == written => {
                let help = format!("keep either this or the one at {place}");
                check.error(Code::Duplicate, at, format!("`{written}` is listed twice"), help);
            }
            Some((first, place)) => {
                let message =
                    format!("`{written}` and `{first}` would both be called `{identity}` in the output");
                let help = format!("change either this or the one at {place}");
                check.error(Code::Duplicate, at, message, help);
            }
        }
    }
}

/// Whether `text` has 1 to `max` characters, all ASCII letters, digits or from `extra`.
pub fn consists_of(text: &str, extra: &str, max: usize) -> bool {
    (1..=max).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
}

/// As `consists_of`, and `text` also starts and ends with a letter or digit.
pub fn is_word(text: &str, extra: &str, max: usize) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric();
    consists_of(text, extra, max) && text.starts_with(plain) && text.ends_with(plain)
}

pub fn is_dns_label(text: &str) -> bool {
    is_word(text, "-", 63) && !text.contains(|c: char| c.is_ascii_uppercase())
}

pub fn is_dns_name(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_label)
}
