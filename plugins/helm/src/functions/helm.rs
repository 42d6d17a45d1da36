//! The functions by which a template reaches other templates and the cluster.

use holdfast_gotemplate::{Map, Result, Value};

use super::{Call, Function, ok};
use crate::{decode, world::without_no_value};

pub const FUNCTIONS: &[Function] = &[
    ("include", "sa", |c| ok(c.run.include(c.str(0), c.args[1].clone())?)),
    ("tpl", "sa", |c| {
        if !c.str(0).contains("{{") {
            return ok(without_no_value(c.str(0).to_owned()));
        }
        let tree = c.world.parse_text(c.str(0))?;
        ok(without_no_value(c.run.text(&tree, c.args[1].clone())?))
    }),
    ("required", "sa", |c| match &c.args[1] {
        value if value.is_nil() || value.as_str() == Some("") => Err(c.str(0).into()),
        value => ok(value.clone()),
    }),
    ("fail", "s", |c| Err(c.str(0).into())),
    ("lookup", "ssss", lookup),
    // Helm asks DNS only with `--enable-dns`.
    ("getHostByName", "s", |_| ok("")),
];

fn lookup(c: &mut Call<'_, '_>) -> Result<Value> {
    let (api_version, kind, namespace, name) = (c.str(0), c.str(1), c.str(2), c.str(3));
    c.run.spend(1000)?;
    if !name.is_empty() {
        let found = c.world.cluster.object(api_version, kind, namespace, name);
        return ok(found.map_or_else(|| Map::default().into(), |object| decode::live(&object)));
    }
    let items = c.world.cluster.objects(api_version, kind, namespace);
    // The same answer stands for "no cluster", where `helm template` gives an empty map.
    if items.is_empty() {
        return ok(Map::default());
    }
    let items = Value::list(items.iter().map(decode::live));
    ok(Map::from_iter([("apiVersion", api_version.into()), ("kind", format!("{kind}List").into()), ("items", items)]))
}
