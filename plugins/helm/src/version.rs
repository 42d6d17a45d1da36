//! Versions and ranges as Helm reads them, which is more loosely than SemVer and not as Cargo does.

use std::{cmp::Ordering, fmt};

use holdfast_gotemplate::{IntKind, Object, Value};
use semver::{BuildMetadata, Prerelease};

#[derive(Clone, Debug)]
pub struct Version {
    numbers: [u64; 3],
    pre: Prerelease,
    build: BuildMetadata,
    original: String,
}

impl Version {
    /// A leading `v` is allowed, and missing numbers are zero.
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::partial(text, &[])
            .map(|(version, _)| version)
            .ok_or_else(|| format!("{text:?} is not a semantic version"))
    }

    /// Also says how many numbers are given before the end or a wildcard.
    fn partial(text: &str, wildcards: &[&str]) -> Option<(Self, usize)> {
        fn suffix(text: &str, mark: char) -> Option<(&str, &str)> {
            text.split_once(mark).map_or(Some((text, "")), |(head, tail)| (!tail.is_empty()).then_some((head, tail)))
        }
        let (rest, build) = suffix(text.strip_prefix('v').unwrap_or(text), '+')?;
        let (rest, pre) = suffix(rest, '-')?;
        let (mut numbers, mut given) = ([0; 3], 0);
        for (at, part) in rest.split('.').enumerate() {
            let slot = numbers.get_mut(at)?;
            if !wildcards.contains(&part) {
                let number = part.parse().ok()?;
                if given == at {
                    (*slot, given) = (number, given + 1);
                }
            }
        }
        let (pre, build) = (Prerelease::new(pre).ok()?, BuildMetadata::new(build).ok()?);
        Some((Self { numbers, pre, build, original: text.to_owned() }, given))
    }

    fn compare(&self, other: &Self) -> Ordering {
        (self.numbers, &self.pre).cmp(&(other.numbers, &other.pre))
    }

    fn raised(&self, at: usize) -> Value {
        let mut numbers = self.numbers;
        // The next patch after a pre-release is its release.
        numbers[at] = numbers[at].saturating_add((at < 2 || self.pre.is_empty()).into());
        numbers[at + 1..].fill(0);
        let raised = Self { numbers, pre: Prerelease::EMPTY, build: BuildMetadata::EMPTY, original: String::new() };
        let prefix = if self.original.starts_with('v') { "v" } else { "" };
        Value::object(Self { original: format!("{prefix}{raised}"), ..raised })
    }

    pub fn member(&self, name: &str, arguments: &[Value]) -> Option<Value> {
        let number = |at: usize| Value::Int(self.numbers[at] as i64, IntKind::Uint64);
        let order = || Some(self.compare(arguments.first()?.downcast()?));
        Some(match name {
            "Major" => number(0),
            "Minor" => number(1),
            "Patch" => number(2),
            "Prerelease" => self.pre.as_str().into(),
            "Metadata" => self.build.as_str().into(),
            "Original" => self.original.as_str().into(),
            "String" => self.data(),
            "IncMajor" => self.raised(0),
            "IncMinor" => self.raised(1),
            "IncPatch" => self.raised(2),
            "Compare" => Value::int(order()? as i64),
            "Equal" => order()?.is_eq().into(),
            "LessThan" => order()?.is_lt().into(),
            "LessThanEqual" => order()?.is_le().into(),
            "GreaterThan" => order()?.is_gt().into(),
            "GreaterThanEqual" => order()?.is_ge().into(),
            _ => return None,
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        semver::Version { major, minor, patch, pre: self.pre.clone(), build: self.build.clone() }.fmt(f)
    }
}

impl Object for Version {
    fn type_name(&self) -> &'static str {
        "*semver.Version"
    }

    fn display(&self) -> String {
        self.to_string()
    }

    fn data(&self) -> Value {
        self.to_string().into()
    }
}

/// Alternatives, each of bounds that must all hold.
pub struct Range(Vec<Vec<Bound>>);

struct Bound {
    operator: &'static str,
    version: Version,
    given: usize,
}

/// Longer ones first.
const OPERATORS: [&str; 12] = [">=", "=>", "<=", "=<", "!=", "~>", ">", "<", "=", "~", "^", ""];

impl Range {
    pub fn parse(text: &str) -> Result<Self, String> {
        let alternatives = text.split("||").map(bounds).collect::<Option<_>>();
        alternatives.map(Self).ok_or_else(|| format!("{text:?} is not a range of versions"))
    }

    /// A pre-release is allowed only by an alternative that names one, as `>=1.20-0` does.
    pub fn allows(&self, version: &Version) -> bool {
        self.0.iter().any(|bounds| {
            (version.pre.is_empty() || bounds.iter().any(|bound| !bound.version.pre.is_empty()))
                && bounds.iter().all(|bound| bound.allows(version))
        })
    }
}

pub fn is_in_range(range: &str, version: &str) -> bool {
    matches!((Range::parse(range), Version::parse(version)), (Ok(range), Ok(version)) if range.allows(&version))
}

fn bounds(text: &str) -> Option<Vec<Bound>> {
    let (mut rest, mut bounds) = (text.trim(), Vec::<Bound>::new());
    loop {
        let mut operator = *OPERATORS.iter().find(|operator| rest.starts_with(**operator))?;
        rest = &rest[operator.len()..];
        if let Some(upper) = rest.strip_prefix("- ") {
            (bounds.last_mut()?.operator, operator, rest) = (">=", "<=", upper);
        }
        rest = rest.trim_start();
        let (version, after) = rest.split_at(rest.find(|c: char| c == ',' || c.is_whitespace()).unwrap_or(rest.len()));
        let (version, given) = Version::partial(version, &["x", "X", "*"])?;
        bounds.push(Bound { operator, version, given });
        if after.is_empty() {
            return Some(bounds);
        }
        rest = after.trim_start().strip_prefix(',').unwrap_or(after).trim_start();
    }
}

impl Bound {
    fn allows(&self, version: &Version) -> bool {
        let (exact, numbers) = (version.compare(&self.version), self.version.numbers);
        let first = |count: usize| version.numbers[..count].cmp(&numbers[..count]);
        // `1.2` stands for every `1.2.x`.
        let loose = if matches!(self.given, 1 | 2) { first(self.given) } else { exact };
        match self.operator {
            ">=" | "=>" => exact.is_ge(),
            "<" => exact.is_lt(),
            ">" => loose.is_gt(),
            "<=" | "=<" if self.given == 0 => first(2).is_le(),
            "<=" | "=<" => loose.is_le(),
            "!=" => loose.is_ne() || self.given == 2 && version.pre != self.version.pre,
            "^" => {
                let fixed = numbers.iter().position(|&number| number > 0).map_or(3, |at| at + 1);
                exact.is_ge() && first(if self.given == 0 { 3 } else { fixed.min(self.given) }).is_eq()
            }
            "" | "=" if self.given == 3 => exact.is_eq(),
            _ => exact.is_ge() && (self.given == 3 && numbers == [0; 3] || first(self.given.min(2)).is_eq()),
        }
    }
}
