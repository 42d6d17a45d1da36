//! Why a placeholder cannot be filled. The wording is fixed, so that it can be prepared and holds no value.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    NoPath,
    NoKey,
    NotString,
    NotBase64,
    NotJson,
    NotYaml,
    NoMatch,
    NotText,
    NotScalar,
}

impl Cause {
    pub const ALL: [Self; 9] = [
        Self::NoPath,
        Self::NoKey,
        Self::NotString,
        Self::NotBase64,
        Self::NotJson,
        Self::NotYaml,
        Self::NoMatch,
        Self::NotText,
        Self::NotScalar,
    ];

    pub fn text(self) -> &'static str {
        match self {
            Self::NoPath => "the store has no such path or version (a KV v2 path has /data/ after its mount)",
            Self::NoKey => "the secret has no such key",
            Self::NotString => "a modifier needs a string, and the value is not one",
            Self::NotBase64 => "`base64decode` was given a value that is not base64",
            Self::NotJson => "`jsonParse` or `jsonPath` was given a value that is not JSON",
            Self::NotYaml => "`yamlParse` was given a value that is not YAML",
            Self::NoMatch => "`jsonPath` names a key or item that the value lacks",
            Self::NotText => "the value is not UTF-8 text; keep it in base64",
            Self::NotScalar => "the value is a map or a list, and only text fits here; pick from it with `jsonPath`",
        }
    }
}
