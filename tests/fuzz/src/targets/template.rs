//! The template engine alone, on a budget small enough for loops and recursion.

use holdfast_gotemplate::{Library, Map, Result, Run, Signature, Templates, Tree, Value, bytes};

/// Helm's three ways back into the engine. Any other name in lower case lists its arguments, so that real charts parse.
struct Functions;

impl Library for Functions {
    fn find(&self, name: &str) -> Option<u16> {
        let is_builtin = "and or not eq ne lt le gt ge len index print printf println html js urlquery call"
            .split(' ')
            .any(|builtin| builtin == name);
        let known = ["include", "tpl", "uuidv4"].iter().position(|known| *known == name);
        known.map(|at| at as u16).or((!is_builtin && name.starts_with(char::is_lowercase)).then_some(3))
    }

    fn signature(&self, function: u16) -> Signature {
        if function < 2 { "sa" } else { "a*" }
    }

    fn call(&self, function: u16, arguments: &[Value], run: &mut Run<'_>) -> Result<Value> {
        match function {
            0 => run.include(&arguments[0].display(), arguments[1].clone()).map(Value::from),
            1 => run
                .text(&Tree::parse("text", arguments[0].display().into(), self)?, arguments[1].clone())
                .map(Value::from),
            2 => run.place().map(Value::from),
            _ => Ok(Value::list(arguments.iter().cloned())),
        }
    }
}

pub fn run(source: &str) -> bool {
    let outcome = Tree::parse("main", bytes::into_text(source.into()), &Functions).and_then(|tree| {
        let mut templates = Templates::default();
        templates.add("main", &tree, true);
        let values =
            Map::from_iter([("a", Value::list([Value::int(1), Value::Nil])), ("b", "é".into()), ("c", 0.5.into())]);
        Run::new(&templates, &Functions)
            .with_steps(2000)
            .include("main", Map::from_iter([("Values", values.into())]).into())
    });
    assert!(outcome.as_ref().err().is_none_or(|error| !error.chain().is_empty()));
    outcome.is_ok()
}
