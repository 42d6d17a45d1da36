//! What the template function `semver` gives.

use holdfast_gotemplate::{IntKind, Object, Value};
use holdfast_versions::{BuildMetadata, Prerelease, Version};

#[derive(Debug)]
pub struct VersionObject(pub Version);

impl VersionObject {
    fn raised(&self, at: usize) -> Value {
        let mut numbers = self.0.numbers;
        // The next patch after a pre-release is its release.
        numbers[at] = numbers[at].saturating_add((at < 2 || self.0.pre.is_empty()).into());
        numbers[at + 1..].fill(0);
        let raised = Version { numbers, pre: Prerelease::EMPTY, build: BuildMetadata::EMPTY, original: String::new() };
        let prefix = if self.0.original.starts_with('v') { "v" } else { "" };
        Value::object(Self(Version { original: format!("{prefix}{raised}"), ..raised }))
    }

    pub fn member(&self, name: &str, arguments: &[Value]) -> Option<Value> {
        let number = |at: usize| Value::Int(self.0.numbers[at] as i64, IntKind::Uint64);
        let order = || Some(self.0.compare(&arguments.first()?.downcast::<Self>()?.0));
        Some(match name {
            "Major" => number(0),
            "Minor" => number(1),
            "Patch" => number(2),
            "Prerelease" => self.0.pre.as_str().into(),
            "Metadata" => self.0.build.as_str().into(),
            "Original" => self.0.original.as_str().into(),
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

impl Object for VersionObject {
    fn type_name(&self) -> &'static str {
        "*semver.Version"
    }

    fn display(&self) -> String {
        self.0.to_string()
    }

    fn data(&self) -> Value {
        self.0.to_string().into()
    }
}
