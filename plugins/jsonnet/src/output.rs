//! Turns a file's value into documents.

use holdfast_sdk::{Diagnostic, Host, Level, Map, Node, Origin, Scalar, Value};
use jrsonnet_evaluator::{Result, State, Val, error::ErrorKind::RuntimeError};

/// Evaluates all that is still lazy. No text lies between, so a string such as `yes` cannot become anything else.
pub fn node(value: Val, origin: &Origin) -> Result<Node> {
    let node: Node = match value {
        Val::Null => Node::null(),
        Val::Bool(flag) => flag.into(),
        Val::Str(text) => text.into_flat().as_str().into(),
        // The reference writes every digit of a whole number.
        Val::Num(number) if number.fract() == 0.0 => Scalar::plain(format!("{:.0}", number)).into(),
        Val::Num(number) => Scalar::plain(number.to_string()).into(),
        Val::Arr(array) => {
            let mut items = Vec::new();
            for (index, item) in array.iter_lazy().enumerate() {
                items.push(State::push_description(|| format!("item {index}"), || node(item.evaluate()?, origin))?);
            }
            items.into()
        }
        Val::Obj(object) => {
            object.run_assertions()?;
            let entries = object.fields().into_iter().map(|key| {
                let field = || node(object.get_or_bail(key.clone())?, origin);
                Ok((key.to_string(), State::push_description(|| format!("field <{key}>"), field)?))
            });
            entries.collect::<Result<Map>>()?.into()
        }
        Val::Func(_) => return Err(RuntimeError("a function cannot be part of a manifest".into()).into()),
    };
    Ok(node.with_origin(origin.clone()))
}

/// A file gives an object or an array of them.
pub fn documents(host: &dyn Host, result: Node) -> Result<Vec<Node>, Diagnostic> {
    match result.value {
        Value::Map(_) => Ok(vec![result]),
        Value::List(items) => match items.iter().enumerate().find(|(_, item)| item.as_map().is_none()) {
            Some((index, item)) => Err(item.error(format!("item {index} is {}, not an object", item.type_name()))),
            None => Ok(items),
        },
        // An `if` with no `else`, which Argo CD accepts.
        Value::Scalar(_) if result.is_null() => {
            host.log(Level::Warning, &format!("{} gives null, so it adds no objects", result.origin));
            Ok(Vec::new())
        }
        Value::Scalar(_) => {
            Err(result.error(format!("it gives {}, not an object or an array of objects", result.type_name())))
        }
    }
}
