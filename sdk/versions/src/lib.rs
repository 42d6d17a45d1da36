//! Versions and ranges as Helm and Argo CD read them, which is more loosely than SemVer and not as Cargo does.

use std::{cmp::Ordering, fmt};

pub use semver::{BuildMetadata, Prerelease};

#[derive(Clone, Debug)]
pub struct Version {
    pub numbers: [u64; 3],
    pub pre: Prerelease,
    pub build: BuildMetadata,
    pub original: String,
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

    pub fn compare(&self, other: &Self) -> Ordering {
        (self.numbers, &self.pre).cmp(&(other.numbers, &other.pre))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        semver::Version { major, minor, patch, pre: self.pre.clone(), build: self.build.clone() }.fmt(f)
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

    /// Whether it names one version, and so cannot come to mean another.
    pub fn is_exact(&self) -> bool {
        matches!(self.0.as_slice(), [bounds] if matches!(bounds[..], [Bound { operator: "" | "=", given: 3, .. }]))
    }

    /// What goes with the highest version in range. Names that are not versions are passed over.
    pub fn highest<T>(&self, candidates: impl IntoIterator<Item = (impl AsRef<str>, T)>) -> Option<T> {
        let versions =
            candidates.into_iter().filter_map(|(name, item)| Some((Version::parse(name.as_ref()).ok()?, item)));
        // The name settles a tie, so that the order of a listing cannot.
        let order =
            |a: &Version, b: &Version| a.compare(b).then_with(|| (&a.build, &a.original).cmp(&(&b.build, &b.original)));
        versions.filter(|(version, _)| self.allows(version)).max_by(|a, b| order(&a.0, &b.0)).map(|(_, item)| item)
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
