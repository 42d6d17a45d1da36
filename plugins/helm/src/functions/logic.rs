//! Defaults, tests of types, and versions.

use holdfast_gotemplate::Value;
use holdfast_versions::{Range, Version};

use super::{Function, ok};
use crate::version::VersionObject;

pub const FUNCTIONS: &[Function] = &[
    ("default", "aa*", |c| ok(c.args.get(1).filter(|given| given.is_true()).unwrap_or(&c.args[0]).clone())),
    ("empty", "a", |c| ok(!c.args[0].is_true())),
    ("coalesce", "a*", |c| ok(c.args.iter().find(|value| value.is_true()).cloned().unwrap_or_default())),
    ("all", "a*", |c| ok(c.args.iter().all(Value::is_true))),
    ("any", "a*", |c| ok(c.args.iter().any(Value::is_true))),
    ("ternary", "aab", |c| ok(c.args[usize::from(!c.args[2].is_true())].clone())),
    ("typeOf", "a", |c| ok(c.args[0].type_name())),
    ("typeIs", "sa", |c| ok(c.str(0) == c.args[1].type_name())),
    ("typeIsLike", "sa", |c| {
        let name = c.args[1].type_name();
        ok(name == c.str(0) || name.strip_prefix('*') == Some(c.str(0)))
    }),
    ("kindOf", "a", |c| ok(c.args[0].kind())),
    ("kindIs", "sa", |c| ok(c.str(0) == c.args[1].kind())),
    ("deepEqual", "aa", |c| ok(c.args[0].deep_equals(&c.args[1]))),
    ("semver", "s", |c| ok(Value::object(VersionObject(Version::parse(c.str(0))?)))),
    ("semverCompare", "ss", |c| ok(Range::parse(c.str(0))?.allows(&Version::parse(c.str(1))?))),
];
