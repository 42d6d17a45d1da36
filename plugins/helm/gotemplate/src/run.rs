//! Executes templates: text, control structures and calls by name, within limits.

use std::{collections::HashMap, fmt::Write, mem, rc::Rc};

use crate::{
    Error, Library, MAX_NESTING, Result, Templates, Tree, Value, format,
    place::Frame,
    tree::{Kind, Template, Variable},
    value::too_large,
};

/// The longest string or output.
pub const MAX_BYTES: usize = 64 << 20;

/// The longest list that a function should make from a number.
pub const MAX_ITEMS: usize = 1 << 20;

/// Calls, loop rounds and the sizes of their results. The largest public charts take under a hundredth of this.
const MAX_STEPS: usize = 20_000_000;

/// Blocks and calls within each other, sized for a stack of 1 MiB in WASM.
const MAX_DEPTH: usize = 1500;

/// One execution of any number of templates.
pub struct Run<'a> {
    pub(crate) library: &'a dyn Library,
    templates: &'a Templates,
    /// The texts being run by [`Run::text`], whose definitions hide the others.
    overlays: Vec<Rc<Tree>>,
    pub(crate) variables: Vec<(Variable, Value)>,
    /// Where the current template's variables start.
    pub(crate) scope: usize,
    pub(crate) spare_arguments: Vec<Vec<Value>>,
    pub(crate) frames: Vec<Frame>,
    /// The node of the function being called.
    pub(crate) site: usize,
    pub(crate) visits: HashMap<String, u32>,
    steps_left: usize,
    depth: usize,
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

impl<'a> Run<'a> {
    pub fn new(templates: &'a Templates, library: &'a dyn Library) -> Self {
        Self {
            library,
            templates,
            overlays: Vec::new(),
            variables: Vec::new(),
            scope: 0,
            spare_arguments: Vec::new(),
            frames: Vec::new(),
            site: 0,
            visits: HashMap::new(),
            steps_left: MAX_STEPS,
            depth: 0,
        }
    }

    pub fn with_steps(self, steps_left: usize) -> Self {
        Self { steps_left, ..self }
    }

    /// The output of a named template.
    pub fn include(&mut self, name: &str, data: Value) -> Result<String> {
        let mut out = String::new();
        self.execute(&self.find(name)?, data, &mut out)?;
        Ok(out)
    }

    /// The output of a text of its own, whose definitions last only while it runs.
    pub fn text(&mut self, tree: &Rc<Tree>, data: Value) -> Result<String> {
        let mut out = String::new();
        self.overlays.push(tree.clone());
        let outcome = self.execute(
            &Template { name: "".into(), tree: tree.clone(), root: 0, stands_alone: false },
            data,
            &mut out,
        );
        self.overlays.pop();
        outcome.map(|()| out)
    }

    /// Counts work against the limit.
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        let left = self.steps_left.checked_sub(steps);
        self.steps_left = left.ok_or("the templates take too many steps; is there a runaway loop or recursion?")?;
        Ok(())
    }

    fn find(&self, name: &str) -> Result<Template> {
        let defined = self.overlays.iter().rev().filter_map(|tree| {
            let (name, root) = tree.definitions.iter().find(|(defined, _)| **defined == *name)?;
            Some(Template { name: name.clone(), tree: tree.clone(), root: *root, stands_alone: false })
        });
        let found = defined.clone().find(|template| !template.is_blank()).or_else(|| self.templates.get(name).cloned());
        found.or_else(|| defined.clone().next()).ok_or_else(|| format!("there is no template {name:?}").into())
    }

    fn execute(&mut self, template: &Template, data: Value, out: &mut String) -> Result<()> {
        self.spend(1)?;
        let dot = if data.is_nil() { Value::Missing } else { data };
        let (outer_scope, frames, depth) =
            (mem::replace(&mut self.scope, self.variables.len()), self.frames.len(), self.depth);
        let outer_visits = template.stands_alone.then(|| mem::take(&mut self.visits));
        self.frames.push(Frame::Call { template: template.clone(), site: self.site });
        self.variables.push((0, dot.clone()));
        let outcome = self.block(&template.tree, template.root, &dot, out);
        self.variables.truncate(mem::replace(&mut self.scope, outer_scope));
        self.frames.truncate(frames);
        self.depth = depth;
        if let Some(visits) = outer_visits {
            self.visits = visits;
        }
        outcome.map(drop).map_err(Error::leave)
    }

    pub(crate) fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            Err("templates nest too deeply; is there a runaway recursion?".into())
        } else {
            Ok(())
        }
    }

    pub(crate) fn ascend(&mut self) {
        self.depth -= 1;
    }

    fn block(&mut self, tree: &Tree, block: usize, dot: &Value, out: &mut String) -> Result<Flow> {
        self.descend()?;
        let mut flow = Flow::Next;
        let (mut at, end) = (block + 1, tree.after(block));
        while at < end && flow == Flow::Next {
            let node = &tree.nodes[at];
            let outcome = match node.kind {
                Kind::Text => write(tree.text(node), out).map(|()| Flow::Next),
                Kind::Pipeline { variables, .. } => self.action(tree, at, dot, variables[0].is_none().then_some(out)),
                Kind::If | Kind::With => self.branch(tree, at, dot, out),
                Kind::Range => self.range(tree, at, dot, out),
                Kind::Template => self.template(tree, at, dot, out),
                Kind::Break => Ok(Flow::Break),
                Kind::Continue => Ok(Flow::Continue),
                _ => Ok(Flow::Next),
            };
            flow = outcome.map_err(|error| error.at(|| tree.locate(at)))?;
            at = node.end as usize;
        }
        self.ascend();
        Ok(flow)
    }

    fn action(&mut self, tree: &Tree, at: usize, dot: &Value, out: Option<&mut String>) -> Result<Flow> {
        match (self.pipeline(tree, at, dot)?, out) {
            (_, None) => {}
            (Value::Str(text), Some(out)) => write(&text, out)?,
            (Value::Missing, Some(out)) => write("<no value>", out)?,
            (Value::Int(number, _), Some(out)) => drop(write!(out, "{number}")),
            (value, Some(out)) => {
                self.make_printable(&value)?;
                format::display(&value, out);
                write("", out)?;
            }
        }
        Ok(Flow::Next)
    }

    fn branch(&mut self, tree: &Tree, node: usize, dot: &Value, out: &mut String) -> Result<Flow> {
        let (scope, end) = (self.variables.len(), tree.after(node));
        let (mut at, mut flow) = (node + 1, Flow::Next);
        while at < end {
            if matches!(tree.nodes[at].kind, Kind::Block) {
                flow = self.block(tree, at, dot, out)?;
                break;
            }
            let value = self.pipeline(tree, at, dot)?;
            if value.is_true() {
                let dot = if matches!(tree.nodes[node].kind, Kind::With) { &value } else { dot };
                flow = self.block(tree, tree.after(at), dot, out)?;
                break;
            }
            at = tree.after(tree.after(at));
        }
        self.variables.truncate(scope);
        Ok(flow)
    }

    #[inline(never)]
    fn range(&mut self, tree: &Tree, node: usize, dot: &Value, out: &mut String) -> Result<Flow> {
        let (outer, body) = (self.variables.len(), tree.after(node + 1));
        let Kind::Pipeline { variables, .. } = tree.nodes[node + 1].kind else { return Ok(Flow::Next) };
        let subject = self.pipeline(tree, node + 1, dot)?;
        let subject = self.elements(subject)?;
        let entries = subject.as_map().map(|map| map.snapshot()).unwrap_or_default();
        let count = match &subject {
            Value::List(list) => list.len(),
            Value::Map(_) => entries.len(),
            Value::Int(count, _) if variables[1].is_none() => (*count).max(0).try_into().unwrap_or(usize::MAX),
            Value::Missing => 0,
            other => return Err(format!("`range` cannot go over a value of type {}", other.type_name()).into()),
        };
        self.spend(count)?;
        let scope = self.variables.len();
        for index in 0..count {
            let (key, item) = match &subject {
                Value::List(list) => (Value::int(index as i64), list[index].clone()),
                Value::Int(_, kind) => (Value::Nil, Value::Int(index as i64, *kind)),
                _ => (entries[index].0.clone().into(), entries[index].1.clone()),
            };
            self.frames.push(Frame::Round(if entries.is_empty() { item.clone() } else { key.clone() }));
            if let [Some(first), second] = variables {
                self.assign(first, key)?;
                self.assign(second.unwrap_or(first), item.clone())?;
            }
            let flow = self.block(tree, body, &item, out)?;
            self.frames.pop();
            self.variables.truncate(scope);
            if flow == Flow::Break {
                break;
            }
        }
        let has_else = tree.after(body) < tree.after(node);
        let flow = if count == 0 && has_else { self.block(tree, tree.after(body), dot, out)? } else { Flow::Next };
        self.variables.truncate(outer);
        // In Go a `break` in this `else` ends only this loop.
        Ok(if flow == Flow::Break { Flow::Next } else { flow })
    }

    #[inline(never)]
    fn template(&mut self, tree: &Tree, node: usize, dot: &Value, out: &mut String) -> Result<Flow> {
        let Kind::Constant(name) = &tree.nodes[node + 1].kind else { return Ok(Flow::Next) };
        let template = self.find(&name.display())?;
        let data = if node + 2 < tree.after(node) { self.pipeline(tree, node + 2, dot)? } else { Value::Missing };
        self.site = node;
        self.execute(&template, data, out).map(|()| Flow::Next)
    }

    /// An object that is a slice or map in Go becomes one.
    pub(crate) fn elements(&self, value: Value) -> Result<Value> {
        let Value::Object(object) = &value else { return Ok(value) };
        Ok(self.library.elements(&**object)?.unwrap_or(value))
    }

    /// After this, a walk of the value ends in time and needs nothing more from the library.
    pub fn make_printable(&mut self, value: &Value) -> Result<()> {
        self.measure(value, MAX_NESTING, &mut 0)
    }

    fn measure(&mut self, value: &Value, depth: usize, bytes: &mut usize) -> Result<()> {
        *bytes += 8 + value.as_str().map_or(0, str::len);
        match value {
            _ if depth == 0 || *bytes > MAX_BYTES => Err(too_large()),
            Value::List(list) => list.iter().try_for_each(|item| self.measure(item, depth - 1, bytes)),
            Value::Map(map) => map.entries().iter().try_for_each(|(_, item)| self.measure(item, depth - 1, bytes)),
            Value::Object(object) => self.library.load(&**object),
            _ => self.spend(1),
        }
    }
}

fn write(text: &str, out: &mut String) -> Result<()> {
    if out.len() + text.len() > MAX_BYTES {
        return Err(too_long());
    }
    out.push_str(text);
    Ok(())
}

#[cold]
pub(crate) fn too_long() -> Error {
    format!("the text grows beyond {} MiB; is there a runaway loop?", MAX_BYTES >> 20).into()
}
