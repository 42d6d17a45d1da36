//! Declarations, commands and operands.

use super::{Parser, is_space};
use crate::{
    Error, Result, Value,
    builtins::Builtin,
    tree::{Kind, Variable},
};

const PARENTHESES: &str = "the parentheses";

impl<'a> Parser<'a> {
    /// Reads up to and with the closing `}}`, or `)` in parentheses.
    pub(super) fn pipeline(&mut self, context: &str) -> Result<()> {
        self.skip_spaces();
        let node = self.open(Kind::Block);
        self.nodes[node].kind = self.declarations(context == "range")?;
        loop {
            self.skip_spaces();
            if context == PARENTHESES && self.rest().starts_with(b")") {
                self.at += 1;
                break;
            }
            if context != PARENTHESES && self.take_delimiter() {
                break;
            }
            self.command(self.nodes.len() == node + 1)?;
        }
        if self.nodes.len() == node + 1 {
            return Err(format!("a value is missing in {context}").into());
        }
        self.close(node);
        Ok(())
    }

    fn declarations(&mut self, allows_two: bool) -> Result<Kind> {
        let (start, mut variables) = (self.at, [None; 2]);
        for position in 0..2 {
            if !self.rest().starts_with(b"$") {
                break;
            }
            let name = self.variable_name()?;
            self.skip_spaces();
            let sign = match self.rest() {
                [b':', b'=', ..] => ":=",
                [b'=', ..] => "=",
                [b',', ..] if allows_two && position == 0 => ",",
                [b',', ..] => return Err("too many variables are declared".into()),
                _ => break,
            };
            self.at += sign.len();
            variables[position] = self.variable(name).or(Some(self.variables.len() as Variable));
            self.variables.push(name);
            if sign != "," {
                return Ok(Kind::Pipeline { variables, assigns: sign == "=" });
            }
            self.skip_spaces();
        }
        if variables[0].is_some() {
            return Err("expected a second variable and `:=` after the comma".into());
        }
        self.at = start;
        Ok(Kind::Pipeline { variables, assigns: false })
    }

    fn variable(&self, name: &str) -> Option<Variable> {
        self.variables.iter().position(|known| *known == name).map(|at| at as Variable)
    }

    fn command(&mut self, is_first: bool) -> Result<()> {
        let (start, head) = (self.at, self.nodes.len());
        self.operand()?;
        let node = &self.nodes[head];
        if !is_first
            && (matches!(node.kind, Kind::Constant(_)) || matches!(node.kind, Kind::Dot) && node.start == node.stop)
        {
            return Err("only a function or method can follow `|`".into());
        }
        let mut has_arguments = false;
        loop {
            let before = self.at;
            self.skip_spaces();
            match self.rest() {
                [b'|', ..] => {
                    self.at += 1;
                    break;
                }
                [b')', ..] | [b'}', b'}', ..] => break,
                [b'-', b'}', b'}', ..] if self.at > before => break,
                _ if self.at == before => return Err(self.unexpected()),
                _ => {}
            }
            if !std::mem::replace(&mut has_arguments, true) {
                self.wrap(head, Kind::Command, start, start);
            }
            self.operand()?;
        }
        if has_arguments {
            self.close(head);
        }
        Ok(())
    }

    /// Puts a parent above the last operand, which starts at `first`.
    fn wrap(&mut self, first: usize, kind: Kind, start: usize, stop: usize) {
        self.nodes[first..].iter_mut().for_each(|node| node.end += 1);
        let parent = self.push(kind, start, stop);
        (first..parent).rev().for_each(|at| self.nodes.swap(at, at + 1));
    }

    fn operand(&mut self) -> Result<()> {
        let (start, first) = (self.at, self.nodes.len());
        let kind = match self.rest() {
            [b'.', b'0'..=b'9', ..] | [b'+' | b'-' | b'0'..=b'9', ..] => Kind::Constant(self.number()?),
            [b'"' | b'`', ..] => Kind::Constant(Value::Str(self.string()?)),
            [b'\'', ..] => Kind::Constant(self.character()?),
            [b'.', ..] => {
                self.fields()?;
                self.push(Kind::Dot, start, self.at);
                self.at += usize::from(self.at == start);
                return Ok(());
            }
            [b'$', ..] => {
                let name = self.variable_name()?;
                let variable = self.variable(name).ok_or_else(|| format!("the variable {name} is not defined"))?;
                let fields = self.fields()?;
                self.push(Kind::Variable(variable), fields, self.at);
                return Ok(());
            }
            [b'(', ..] => {
                self.at += 1;
                self.descend()?;
                self.pipeline(PARENTHESES)?;
                self.depth -= 1;
                return self.chain(first);
            }
            _ => match self.word()? {
                "" => return Err(self.unexpected()),
                "true" => Kind::Constant(true.into()),
                "false" => Kind::Constant(false.into()),
                "nil" => Kind::Constant(Value::Missing),
                name => {
                    let function = self.library.find(name).map(Kind::Function);
                    let kind = function.or_else(|| Builtin::named(name).map(Kind::Builtin));
                    self.push(kind.ok_or_else(|| format!("the function {name:?} is not defined"))?, start, self.at);
                    return self.chain(first);
                }
            },
        };
        self.push(kind, start, self.at);
        Ok(())
    }

    fn chain(&mut self, operand: usize) -> Result<()> {
        let start = self.fields()?;
        if self.at > start {
            self.wrap(operand, Kind::Chain, start, self.at);
            self.close(operand);
        }
        Ok(())
    }

    /// Takes `.a.b`, and says where that began.
    fn fields(&mut self) -> Result<usize> {
        let start = self.at;
        while matches!(self.rest(), [b'.', next, ..] if !next.is_ascii_digit()) {
            self.at += 1;
            if self.word()?.is_empty() {
                self.at -= 1;
                break;
            }
        }
        Ok(start)
    }

    fn variable_name(&mut self) -> Result<&'a str> {
        let start = self.at;
        self.at += 1;
        self.name()?;
        Ok(&self.source[start..self.at])
    }

    /// A keyword or a name, which is empty if none comes next.
    pub(super) fn word(&mut self) -> Result<&'a str> {
        match self.rest() {
            [b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80..=0xff, ..] => self.name(),
            _ => Ok(""),
        }
    }

    fn name(&mut self) -> Result<&'a str> {
        let start = self.at;
        self.at += self.rest().iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        if matches!(self.rest(), [0x80..=0xff, ..]) {
            let rest = &self.source[self.at..];
            self.at += rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        }
        match self.rest() {
            [b'.' | b',' | b'|' | b':' | b')' | b'(', ..] | [b'}', b'}', ..] => Ok(&self.source[start..self.at]),
            [next, ..] if is_space(*next) => Ok(&self.source[start..self.at]),
            _ => Err(self.unexpected()),
        }
    }

    #[cold]
    fn unexpected(&self) -> Error {
        match self.source[self.at..].chars().next() {
            None => "the action is not closed".into(),
            Some('-') => "unexpected `-` in the action; a key with a dash needs `index`".into(),
            Some('}') if self.rest().starts_with(b"}}") => "a `(` is not closed".into(),
            Some(c) => format!("unexpected `{}` in the action", c.escape_debug()).into(),
        }
    }
}
