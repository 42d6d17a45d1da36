//! Version ranges, in the notation of Helm and Argo CD.

use semver::{Prerelease, Version};

/// Alternatives, each of which is some comparisons that must all hold.
pub(crate) struct Range(Vec<Vec<Comparison>>);

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Equal,
    Unequal,
    Above,
    AtLeast,
    Below,
    AtMost,
    Tilde,
    Caret,
}

/// Longer spellings first. No operator at all means [`Operator::Equal`].
const OPERATORS: [(&str, Operator); 11] = [
    ("!=", Operator::Unequal),
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("~>", Operator::Tilde),
    ("=", Operator::Equal),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
];

struct Comparison {
    operator: Operator,
    /// With zeros for the numbers that were left out.
    version: Version,
    /// How many numbers came before the end or a wildcard.
    given: usize,
}

impl Range {
    /// Nothing at all means any release.
    pub fn parse(text: &str) -> Option<Self> {
        let text = if text.trim().is_empty() { "*" } else { text };
        text.split("||").map(parse_comparisons).collect::<Option<_>>().map(Self)
    }

    /// Whether it names one version, and so cannot come to mean another.
    pub fn is_exact(&self) -> bool {
        matches!(self.0.as_slice(), [all] if matches!(all[..], [Comparison { operator: Operator::Equal, given: 3, .. }]))
    }

    /// What goes with the highest version in range. Names that are not versions are passed over.
    pub fn highest<N: AsRef<str> + Ord, T>(&self, candidates: impl IntoIterator<Item = (N, T)>) -> Option<T> {
        let versions =
            candidates.into_iter().filter_map(|(name, item)| Some((parse_version(name.as_ref())?, name, item)));
        let in_range = versions.filter(|(version, ..)| self.contains(version));
        // The name settles a tie, so that the order of a listing cannot.
        in_range.max_by(|a, b| (&a.0, &a.1).cmp(&(&b.0, &b.1))).map(|(.., item)| item)
    }

    fn contains(&self, version: &Version) -> bool {
        self.0.iter().any(|all| {
            let wants_prereleases = all.iter().any(|comparison| !comparison.version.pre.is_empty());
            (version.pre.is_empty() || wants_prereleases) && all.iter().all(|comparison| comparison.holds(version))
        })
    }
}

impl Comparison {
    fn holds(&self, version: &Version) -> bool {
        let (ours, theirs) = (numbers(&self.version), numbers(version));
        let order = version.cmp_precedence(&self.version);
        let order_as_given = if self.given == 3 { order } else { theirs[..self.given].cmp(&ours[..self.given]) };
        let keeps = |count: usize| order.is_ge() && theirs.starts_with(&ours[..count.min(self.given)]);
        match self.operator {
            Operator::Equal => order.is_ge() && order_as_given.is_eq(),
            Operator::Unequal => order_as_given.is_ne(),
            Operator::Above if self.given == 0 => order.is_gt(),
            Operator::Above => order_as_given.is_gt(),
            Operator::AtLeast => order.is_ge(),
            Operator::Below => order.is_lt(),
            Operator::AtMost => order_as_given.is_le(),
            Operator::Tilde if self.given == 3 && ours == [0; 3] => order.is_ge(),
            Operator::Tilde => keeps(2),
            Operator::Caret => keeps(ours.iter().position(|&number| number > 0).map_or(3, |first| first + 1)),
        }
    }
}

fn numbers(version: &Version) -> [u64; 3] {
    [version.major, version.minor, version.patch]
}

fn parse_comparisons(text: &str) -> Option<Vec<Comparison>> {
    let mut words = text.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    let mut all: Vec<Comparison> = Vec::new();
    while let Some(word) = words.next() {
        let (operator, rest) = if word == "-" {
            all.last_mut().filter(|from| from.operator == Operator::Equal)?.operator = Operator::AtLeast;
            (Operator::AtMost, "")
        } else {
            let spelled = OPERATORS.iter().find_map(|(sign, operator)| Some((*operator, word.strip_prefix(sign)?)));
            spelled.unwrap_or((Operator::Equal, word))
        };
        let (version, given) = parse_partial(if rest.is_empty() { words.next()? } else { rest }, &["x", "X", "*"])?;
        all.push(Comparison { operator, version, given });
    }
    (!all.is_empty()).then_some(all)
}

/// Also takes a leading `v`, and fewer than three numbers.
pub(crate) fn parse_version(text: &str) -> Option<Version> {
    parse_partial(text, &[]).map(|(version, _)| version)
}

fn parse_partial(text: &str, wildcards: &[&str]) -> Option<(Version, usize)> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (text, build) = text.split_once('+').unwrap_or((text, ""));
    let (text, pre) = text.split_once('-').unwrap_or((text, ""));
    let (mut numbers, mut given) = ([0; 3], 0);
    for (index, part) in text.split('.').enumerate() {
        let slot = numbers.get_mut(index)?;
        if !wildcards.contains(&part) {
            let number = part.parse().ok()?;
            if given == index {
                (*slot, given) = (number, given + 1);
            }
        }
    }
    let [major, minor, patch] = numbers;
    Some((Version { major, minor, patch, pre: Prerelease::new(pre).ok()?, build: build.parse().ok()? }, given))
}
