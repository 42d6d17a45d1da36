//! Text, comments and control structures. [`pipeline`] reads what is inside an action.

mod literal;
mod pipeline;

use std::{collections::BTreeMap, rc::Rc};

use crate::{
    Error, Library, Location, Result, Value,
    tree::{Kind, Node, is_blank, line_at},
};

/// Blocks and parentheses within each other.
const MAX_DEPTH: usize = 150;

type Definitions = Vec<(Rc<str>, usize)>;

pub fn text(label: &Rc<str>, source: &str, library: &dyn Library) -> Result<(Vec<Node>, Definitions)> {
    let mut parser = Parser {
        source,
        library,
        at: 0,
        nodes: Vec::with_capacity(source.len() / 16 + 2),
        definitions: Vec::new(),
        defined: BTreeMap::new(),
        variables: vec!["$"],
        depth: 0,
        loops: 0,
    };
    let outcome = match parser.block(Kind::Block) {
        Ok(Ending::Text) => Ok(()),
        Ok(Ending::Else) => Err("{{else}} belongs to nothing".into()),
        Ok(Ending::End) => Err("{{end}} closes nothing".into()),
        Err(error) => Err(error),
    };
    let location = || Location { file: label.clone(), line: line_at(source, parser.at), template: None };
    outcome.map_err(|error: Error| error.at(location).leave())?;
    Ok((parser.nodes, parser.definitions))
}

struct Parser<'a> {
    source: &'a str,
    library: &'a dyn Library,
    at: usize,
    nodes: Vec<Node>,
    definitions: Definitions,
    /// The position of each name among the definitions.
    defined: BTreeMap<Rc<str>, usize>,
    variables: Vec<&'a str>,
    depth: usize,
    loops: usize,
}

/// What stopped a block. After `Else` the parser stands just behind that word.
#[derive(PartialEq)]
enum Ending {
    Text,
    Else,
    End,
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.source.as_bytes()[self.at..]
    }

    fn skip_spaces(&mut self) {
        self.at += self.rest().iter().take_while(|&&byte| is_space(byte)).count();
    }

    /// Starts a node that is complete, unless [`close`](Self::close) puts later ones below it.
    fn push(&mut self, kind: Kind, start: usize, stop: usize) -> usize {
        let at = self.nodes.len();
        self.nodes.push(Node { kind, start: start as u32, stop: stop as u32, end: at as u32 + 1 });
        at
    }

    fn open(&mut self, kind: Kind) -> usize {
        self.push(kind, self.at, self.at)
    }

    fn close(&mut self, node: usize) {
        self.nodes[node].end = self.nodes.len() as u32;
    }

    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(format!("nested more than {MAX_DEPTH} deep").into()) } else { Ok(()) }
    }

    fn block(&mut self, kind: Kind) -> Result<Ending> {
        self.descend()?;
        let node = self.open(kind);
        let ending = loop {
            if !self.text_before_action() {
                break Ending::Text;
            }
            if let Some(ending) = self.action()? {
                break ending;
            }
        };
        self.close(node);
        self.depth -= 1;
        Ok(ending)
    }

    /// Takes the text up to and with the next `{{`, and says whether there is one.
    fn text_before_action(&mut self) -> bool {
        let rest = self.rest();
        let found = memchr::memchr_iter(b'{', rest).find(|&at| rest.get(at + 1) == Some(&b'{'));
        let (start, mut length) = (self.at, found.unwrap_or(rest.len()));
        self.at += found.map_or(length, |at| at + 2);
        if matches!(self.rest(), [b'-', next, ..] if is_space(*next)) {
            self.at += 2;
            length -= rest[..length].iter().rev().take_while(|&&byte| is_space(byte)).count();
        }
        if length > 0 {
            self.push(Kind::Text, start, start + length);
        }
        found.is_some()
    }

    /// Takes `}}` or ` -}}`, if that comes next. Any space before it has been skipped.
    fn take_delimiter(&mut self) -> bool {
        if self.rest().starts_with(b"}}") {
            self.at += 2;
        } else if self.rest().starts_with(b"-}}") && is_space(self.source.as_bytes()[self.at - 1]) {
            self.at += 3;
            self.skip_spaces();
        } else {
            return false;
        }
        true
    }

    fn expect_delimiter(&mut self, after: &str) -> Result<()> {
        self.skip_spaces();
        if self.take_delimiter() { Ok(()) } else { Err(format!("expected `}}}}` after `{after}`").into()) }
    }

    fn action(&mut self) -> Result<Option<Ending>> {
        if self.rest().starts_with(b"/*") {
            return self.comment().map(|()| None);
        }
        self.skip_spaces();
        let start = self.at;
        match self.word()? {
            "end" => return self.expect_delimiter("end").map(|()| Some(Ending::End)),
            "else" => return Ok(Some(Ending::Else)),
            "if" => self.control(Kind::If, "if")?,
            "with" => self.control(Kind::With, "with")?,
            "range" => self.control(Kind::Range, "range")?,
            word @ ("break" | "continue") => {
                if self.loops == 0 {
                    return Err(format!("{{{{{word}}}}} is outside any {{{{range}}}}").into());
                }
                self.open(if word == "break" { Kind::Break } else { Kind::Continue });
                self.expect_delimiter(word)?;
            }
            "define" if self.depth == 1 => {
                let name = self.template_name()?;
                self.expect_delimiter("define")?;
                self.definition(name)?;
            }
            "define" => return Err("{{define}} cannot be inside another action; is an {{end}} missing above?".into()),
            "template" => drop(self.template_call(false)?),
            "block" => {
                let name = self.template_call(true)?;
                self.definition(name)?;
            }
            _ => {
                self.at = start;
                self.pipeline("the action")?;
            }
        }
        Ok(None)
    }

    fn comment(&mut self) -> Result<()> {
        let body = &self.rest()[2..];
        let end = memchr::memchr_iter(b'/', body).find(|&at| at > 0 && body[at - 1] == b'*');
        self.at += 2 + end.ok_or("the comment is not closed")? + 1;
        if matches!(self.rest(), [space, b'-', ..] if is_space(*space)) {
            self.at += 1;
        }
        if self.take_delimiter() { Ok(()) } else { Err("the comment ends before its closing delimiter".into()) }
    }

    fn control(&mut self, kind: Kind, keyword: &str) -> Result<()> {
        let (start, scope, is_loop) = (self.at, self.variables.len(), keyword == "range");
        let node = self.open(kind);
        let ending = loop {
            self.pipeline(keyword)?;
            self.loops += usize::from(is_loop);
            let ending = self.block(Kind::Block)?;
            self.loops -= usize::from(is_loop);
            if ending != Ending::Else {
                break ending;
            }
            self.skip_spaces();
            let after_else = self.at;
            if is_loop || self.word()? != keyword {
                self.at = after_else;
                self.expect_delimiter("else")?;
                break self.block(Kind::Block)?;
            }
        };
        self.close(node);
        self.variables.truncate(scope);
        self.expect_end(ending, keyword, start)
    }

    fn expect_end(&mut self, ending: Ending, keyword: &str, start: usize) -> Result<()> {
        match ending {
            Ending::End => Ok(()),
            Ending::Else => Err(format!("expected the {{{{end}}}} of `{keyword}`, found {{{{else}}}}").into()),
            Ending::Text => {
                self.at = start;
                Err(format!("this `{keyword}` has no {{{{end}}}}").into())
            }
        }
    }

    fn template_name(&mut self) -> Result<Rc<str>> {
        self.skip_spaces();
        match self.rest() {
            [b'"' | b'`', ..] => self.string(),
            _ => Err("a template's name must be a string in quotes".into()),
        }
    }

    fn template_call(&mut self, needs_data: bool) -> Result<Rc<str>> {
        let node = self.open(Kind::Template);
        let name = self.template_name()?;
        self.open(Kind::Constant(Value::Str(name.clone())));
        self.skip_spaces();
        if needs_data || !self.take_delimiter() {
            self.pipeline("the template call")?;
        }
        self.close(node);
        Ok(name)
    }

    fn definition(&mut self, name: Rc<str>) -> Result<()> {
        let (start, root) = (self.at, self.nodes.len());
        let outer = (std::mem::replace(&mut self.variables, vec!["$"]), std::mem::take(&mut self.loops));
        let ending = self.block(Kind::Definition)?;
        (self.variables, self.loops) = outer;
        self.expect_end(ending, "define", start)?;
        let blank = |root| is_blank(self.source, &self.nodes, root);
        match self.defined.get(&name).copied() {
            None => {
                self.defined.insert(name.clone(), self.definitions.len());
                self.definitions.push((name, root));
            }
            Some(earlier) if blank(self.definitions[earlier].1) => self.definitions[earlier].1 = root,
            Some(_) if blank(root) => {}
            Some(_) => {
                self.at = start;
                return Err(format!("the template {name:?} is defined twice in this file").into());
            }
        }
        Ok(())
    }
}
