//! Parsed templates. A tree is one flat list, parents before children, so that parsing hardly allocates.

use std::{collections::HashMap, rc::Rc};

use crate::{Library, Location, Result, Value, builtins::Builtin, parse};

/// One parsed text, with the templates that it defines.
#[derive(Debug)]
pub struct Tree {
    pub(crate) label: Rc<str>,
    pub(crate) source: String,
    /// The first is the block of the whole text.
    pub(crate) nodes: Vec<Node>,
    pub(crate) definitions: Vec<(Rc<str>, usize)>,
}

#[derive(Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    /// The bytes of the source that a text, a function's name or a run of fields takes up.
    pub start: u32,
    pub stop: u32,
    /// The first node that is not below this one.
    pub end: u32,
}

/// Among the variables in scope, those with one name have one number. `$` is 0.
pub(crate) type Variable = u32;

#[derive(Debug)]
pub(crate) enum Kind {
    Block,
    /// A block that runs only when it is called by name.
    Definition,
    Text,
    /// Pairs of a pipeline and its block, then perhaps the block of `else`.
    If,
    With,
    Range,
    Break,
    Continue,
    /// A constant name, then perhaps a pipeline.
    Template,
    /// Commands. In a block it is an action.
    Pipeline {
        variables: [Option<Variable>; 2],
        assigns: bool,
    },
    /// Two or more operands. One operand is a command by itself.
    Command,
    Constant(Value),
    /// The dot and any fields of it.
    Dot,
    Variable(Variable),
    /// One operand and fields of it.
    Chain,
    Function(u16),
    Builtin(Builtin),
}

impl Tree {
    /// `label` names the text in errors.
    pub fn parse(label: &str, source: String, library: &dyn Library) -> Result<Rc<Self>> {
        let label = label.into();
        let (nodes, definitions) = parse::text(&label, &source, library)?;
        Ok(Rc::new(Self { label, source, nodes, definitions }))
    }

    pub(crate) fn text(&self, node: &Node) -> &str {
        &self.source[node.start as usize..node.stop as usize]
    }

    /// The next node that is not below this one.
    pub(crate) fn after(&self, at: usize) -> usize {
        self.nodes[at].end as usize
    }

    pub(crate) fn children(&self, at: usize) -> impl Iterator<Item = usize> {
        let (mut next, end) = (at + 1, self.after(at));
        std::iter::from_fn(move || {
            (next < end).then(|| {
                let after = self.after(next);
                std::mem::replace(&mut next, after)
            })
        })
    }

    /// The innermost definition around a node.
    pub(crate) fn definition_of(&self, at: usize) -> Option<&(Rc<str>, usize)> {
        self.definitions
            .iter()
            .filter(|(_, root)| (*root..self.after(*root)).contains(&at))
            .max_by_key(|(_, root)| root)
    }

    pub(crate) fn locate(&self, at: usize) -> Location {
        let line = line_at(&self.source, self.nodes[at].start as usize);
        Location { file: self.label.clone(), line, template: self.definition_of(at).map(|(name, _)| name.clone()) }
    }
}

pub(crate) fn line_at(source: &str, offset: usize) -> u32 {
    memchr::memchr_iter(b'\n', &source.as_bytes()[..offset.min(source.len())]).count() as u32 + 1
}

/// Whether a block holds only white space. Such a definition never replaces another.
pub(crate) fn is_blank(source: &str, nodes: &[Node], root: usize) -> bool {
    let mut at = root + 1;
    while at < nodes[root].end as usize {
        let Node { kind, start, stop, end } = &nodes[at];
        match kind {
            Kind::Definition => {}
            Kind::Text if source[*start as usize..*stop as usize].trim_start().is_empty() => {}
            _ => return false,
        }
        at = *end as usize;
    }
    true
}

#[derive(Clone, Debug)]
pub(crate) struct Template {
    pub name: Rc<str>,
    pub tree: Rc<Tree>,
    pub root: usize,
    /// It has an output of its own, whoever else includes it.
    pub stands_alone: bool,
}

impl Template {
    pub fn is_blank(&self) -> bool {
        is_blank(&self.tree.source, &self.tree.nodes, self.root)
    }
}

/// Templates by name.
#[derive(Default)]
pub struct Templates(HashMap<Rc<str>, Template>);

impl Templates {
    /// Adds a text under a name, and its definitions under theirs. They replace earlier ones.
    /// A text that stands alone has the same [places](crate::Run::place) wherever it is included.
    pub fn add(&mut self, name: &str, tree: &Rc<Tree>, stands_alone: bool) {
        self.put(Template { name: name.into(), tree: tree.clone(), root: 0, stands_alone });
        for (name, root) in &tree.definitions {
            self.put(Template { name: name.clone(), tree: tree.clone(), root: *root, stands_alone: false });
        }
    }

    fn put(&mut self, template: Template) {
        if !(template.is_blank() && self.0.contains_key(&template.name)) {
            self.0.insert(template.name.clone(), template);
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Template> {
        self.0.get(name)
    }
}
