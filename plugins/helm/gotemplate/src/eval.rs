//! Evaluates pipelines: operands, fields, and calls with Go's checks on their arguments.

use crate::{
    Error, IntKind, MAX_BYTES, Map, MapKind, Result, Run, Signature, Tree, Value,
    builtins::{self, Builtin},
    run::too_long,
    tree::{Kind, Variable},
};

/// What follows the head of a command: the nodes of its operands, and the value from before a `|`.
struct Arguments {
    next: usize,
    end: usize,
    piped: Option<Value>,
}

impl Arguments {
    const fn none() -> Self {
        Self { next: 0, end: 0, piped: None }
    }

    fn is_empty(&self) -> bool {
        self.next == self.end && self.piped.is_none()
    }
}

impl Run<'_> {
    pub(crate) fn pipeline(&mut self, tree: &Tree, node: usize, dot: &Value) -> Result<Value> {
        let mut piped = None;
        for command in tree.children(node) {
            let head = command + usize::from(matches!(tree.nodes[command].kind, Kind::Command));
            if matches!(tree.nodes[head].kind, Kind::Constant(Value::Missing)) {
                return Err("nil is not a command".into());
            }
            let arguments = Arguments { next: tree.after(head), end: tree.after(command), piped };
            let value = self.operand(tree, head, dot, arguments).map_err(|error| error.at(|| tree.locate(head)))?;
            piped = Some(if value.is_nil() { Value::Missing } else { value });
        }
        let value = piped.unwrap_or(Value::Missing);
        if let Kind::Pipeline { variables, assigns } = tree.nodes[node].kind {
            for variable in variables.into_iter().flatten() {
                if assigns {
                    self.assign(variable, value.clone())?
                } else {
                    self.variables.push((variable, value.clone()))
                }
            }
        }
        Ok(value)
    }

    fn slot(&mut self, variable: Variable) -> Result<&mut Value> {
        let found = self.variables[self.scope..].iter_mut().rev().find(|(known, _)| *known == variable);
        found.map(|(_, value)| value).ok_or_else(|| "the variable is not defined here; declare it with `:=`".into())
    }

    pub(crate) fn assign(&mut self, variable: Variable, value: Value) -> Result<()> {
        self.slot(variable).map(|slot| *slot = value)
    }

    fn operand(&mut self, tree: &Tree, at: usize, dot: &Value, arguments: Arguments) -> Result<Value> {
        let node = &tree.nodes[at];
        let receiver = match &node.kind {
            Kind::Function(_) | Kind::Builtin(_) => return self.call(tree, at, dot, arguments),
            Kind::Constant(value) if arguments.is_empty() => return Ok(value.clone()),
            Kind::Dot => dot.clone(),
            Kind::Variable(variable) => self.slot(*variable)?.clone(),
            Kind::Pipeline { .. } => self.pipeline(tree, at, dot)?,
            Kind::Chain => self.operand(tree, at + 1, dot, Arguments::none())?,
            _ => return Err(not_a_function()),
        };
        match tree.text(node) {
            "" if arguments.is_empty() => Ok(receiver),
            "" => Err(not_a_function()),
            fields => self.fields(receiver, fields, (tree, dot), arguments),
        }
    }

    /// Follows `.a.b`. The last may be a method, which gets the arguments.
    #[inline(never)]
    fn fields(
        &mut self,
        mut receiver: Value,
        fields: &str,
        (tree, dot): (&Tree, &Value),
        mut arguments: Arguments,
    ) -> Result<Value> {
        let mut start = 1;
        while start < fields.len() {
            let stop =
                fields.as_bytes()[start..].iter().position(|&byte| byte == b'.').map_or(fields.len(), |at| start + at);
            let name = &fields[start..stop];
            let takes_arguments = stop == fields.len() && !arguments.is_empty();
            receiver = match &receiver {
                Value::Missing => return Ok(Value::Missing),
                Value::Nil => {
                    return Err(format!("nil pointer evaluating {fields}: there is nothing before .{name}").into());
                }
                Value::Map(map) if !takes_arguments => match map.get(name) {
                    Some(value) => value,
                    None if map.kind == MapKind::Values => {
                        self.library.member(&receiver, name, &[])?.unwrap_or_default()
                    }
                    None => map.zero(),
                },
                _ => {
                    let mut values = Vec::new();
                    if takes_arguments {
                        self.collect("a*", (tree, dot), &mut arguments, &mut values)?;
                    }
                    self.library.member(&receiver, name, &values)?.ok_or_else(|| no_member(&receiver, name, fields))?
                }
            };
            start = stop + 1;
        }
        Ok(receiver)
    }

    fn call(&mut self, tree: &Tree, at: usize, dot: &Value, mut arguments: Arguments) -> Result<Value> {
        self.descend()?;
        let node = &tree.nodes[at];
        let mut values = self.spare_arguments.pop().unwrap_or_default();
        let outcome = match node.kind {
            Kind::Builtin(Builtin::And) => self.first_that_is(false, tree, dot, arguments),
            Kind::Builtin(Builtin::Or) => self.first_that_is(true, tree, dot, arguments),
            Kind::Builtin(Builtin::Other(number)) => {
                let (signature, function) = builtins::entry(number);
                self.collect(signature, (tree, dot), &mut arguments, &mut values).and_then(|()| function(&values, self))
            }
            Kind::Function(function) => self
                .collect(self.library.signature(function), (tree, dot), &mut arguments, &mut values)
                .and_then(|()| {
                    self.site = at;
                    self.library.call(function, &values, self)
                }),
            _ => Err(not_a_function()),
        };
        let value = outcome.map_err(|error| error.in_function(tree.text(node)))?;
        self.spend(1 + value.cost())?;
        if value.as_str().is_some_and(|text| text.len() > MAX_BYTES) {
            return Err(too_long());
        }
        values.clear();
        self.spare_arguments.push(values);
        self.ascend();
        Ok(value)
    }

    fn argument(&mut self, tree: &Tree, dot: &Value, arguments: &mut Arguments) -> Result<Option<Value>> {
        if arguments.next == arguments.end {
            return Ok(arguments.piped.take());
        }
        let at = arguments.next;
        arguments.next = tree.after(at);
        self.operand(tree, at, dot, Arguments::none()).map(Some).map_err(|error| error.at(|| tree.locate(at)))
    }

    /// `and` and `or` evaluate no more than they need.
    #[inline(never)]
    fn first_that_is(&mut self, truth: bool, tree: &Tree, dot: &Value, mut arguments: Arguments) -> Result<Value> {
        while let Some(value) = self.argument(tree, dot, &mut arguments)? {
            if value.is_true() == truth || arguments.is_empty() {
                return Ok(value);
            }
        }
        Err("it needs an argument".into())
    }

    #[inline(never)]
    fn collect(
        &mut self,
        signature: Signature,
        (tree, dot): (&Tree, &Value),
        arguments: &mut Arguments,
        values: &mut Vec<Value>,
    ) -> Result<()> {
        let (fixed, repeated) = match signature.as_bytes() {
            [fixed @ .., last, b'*'] => (fixed, Some(last)),
            fixed => (fixed, None),
        };
        loop {
            let is_constant =
                arguments.next < arguments.end && matches!(tree.nodes[arguments.next].kind, Kind::Constant(_));
            let Some(value) = self.argument(tree, dot, arguments)? else { break };
            values.push(match (fixed.get(values.len()).or(repeated).unwrap_or(&b'a'), value) {
                (b'a' | b'p', Value::Missing) => Value::Nil,
                (b'a', value) | (b's' | b'p', value @ Value::Str(_)) => value,
                (b'p', value) => self.make_printable(&value).map(|()| value)?,
                (&wanted, value) => convert(wanted, value, is_constant, values.len())?,
            });
        }
        if values.len() < fixed.len() || values.len() > fixed.len() && repeated.is_none() {
            let at_least = if repeated.is_some() { "at least " } else { "" };
            return Err(
                format!("wrong number of arguments: want {at_least}{}, got {}", fixed.len(), values.len()).into()
            );
        }
        Ok(())
    }
}

/// Only a constant changes its type to suit a parameter.
fn convert(wanted: u8, value: Value, is_constant: bool, position: usize) -> Result<Value> {
    Ok(match (wanted, value) {
        (b'b', value @ Value::Bool(_))
        | (b'f', value @ Value::Float(_))
        | (b'i', value @ Value::Int(_, IntKind::Int))
        | (b'I', value @ Value::Int(_, IntKind::Int64))
        | (b'm', value @ Value::Map(Map { kind: MapKind::Any | MapKind::Values, .. })) => value,
        (b'm', Value::Missing) => Map::default().into(),
        (b'I', Value::Int(number, _)) if is_constant => Value::int64(number),
        (b'f', Value::Int(number, _)) if is_constant => Value::Float(number as f64),
        (b'i' | b'I', Value::Float(number)) if is_constant && number.fract() == 0.0 => Value::int(number as i64),
        (_, value) => {
            let expected = match wanted {
                b's' => "string",
                b'b' => "bool",
                b'f' => "float64",
                b'i' => "int",
                b'I' => "int64",
                _ => "map[string]interface {}",
            };
            return Err(format!(
                "wrong type for argument {}: expected {expected}, got {}",
                position + 1,
                value.type_name()
            )
            .into());
        }
    })
}

#[cold]
fn not_a_function() -> Error {
    "arguments are given to something that is not a function".into()
}

#[cold]
fn no_member(receiver: &Value, name: &str, fields: &str) -> Error {
    match receiver {
        Value::Map(_) => format!("{fields} is not a method, but has arguments").into(),
        _ => format!("can't evaluate field {name} in type {}, in {fields}", receiver.type_name()).into(),
    }
}
