//! Names the place of a call in a way that edits elsewhere do not change.
//!
//! Line numbers and the order of calls would. So a call is known by what it is for: the variable or key that gets its
//! value, the `name:` above it, the items of the loops around it, and the same for each `include` that led to it.

use std::fmt::Write;

use crate::{
    Result, Run, Tree, Value,
    tree::{Kind, Template},
};

/// The keys by which an item of a list is known, whatever else in it changes.
const NAMING_KEYS: [&str; 6] = ["name", "id", "key", "username", "user", "host"];

/// A search of the template costs about this many steps.
const COST: usize = 200;

pub(crate) enum Frame {
    /// `site` is the calling node, in the template of the call before.
    Call { template: Template, site: usize },
    /// One round of a loop, with the key of a map or the item of a list.
    Round(Value),
}

impl Run<'_> {
    /// The place of the function being called. Within one template's output no two calls get the same.
    pub fn place(&mut self) -> Result<String> {
        self.spend(COST * self.frames.len())?;
        let first = self
            .frames
            .iter()
            .rposition(|frame| matches!(frame, Frame::Call { template, .. } if template.stands_alone));
        let (mut place, mut caller) = (String::new(), None);
        for frame in &self.frames[first.unwrap_or(0)..] {
            match frame {
                Frame::Round(item) => describe_item(item, 3, &mut place),
                Frame::Call { template, site } => {
                    if let Some(caller) = caller.replace(template) {
                        describe_site(caller, *site, &mut place);
                    }
                    let _ = write!(place, "in {:?} ", template.name);
                }
            }
        }
        if let Some(template) = caller {
            describe_site(template, self.site, &mut place);
        }
        let visits = self.visits.entry(place.clone()).or_default();
        *visits += 1;
        Ok(format!("{place}visit {visits}"))
    }
}

fn describe_item(item: &Value, depth: usize, out: &mut String) {
    out.push('[');
    match item {
        Value::Map(map) if depth > 0 => match NAMING_KEYS.iter().find_map(|key| map.get(key)) {
            Some(name) => describe_item(&name, depth - 1, out),
            None => map.entries().iter().for_each(|(key, value)| {
                out.push_str(key);
                describe_item(value, depth - 1, out);
            }),
        },
        Value::List(items) if depth > 0 => items.iter().for_each(|item| describe_item(item, depth - 1, out)),
        Value::Map(_) | Value::List(_) | Value::Object(_) => {}
        scalar => drop(write!(out, "{:?}", scalar.display())),
    }
    out.push(']');
}

fn describe_site(template: &Template, site: usize, out: &mut String) {
    let tree = &*template.tree;
    let is_alike = |at: &usize| {
        let (a, b) = (&tree.nodes[*at], &tree.nodes[site]);
        matches!(a.kind, Kind::Function(_) | Kind::Template)
            && tree.text(a) == tree.text(b)
            && callee(tree, *at) == callee(tree, site)
    };
    let label = purpose(template, site);
    let twins = (template.root..site).filter(is_alike).filter(|&at| purpose(template, at) == label).count();
    let _ = write!(out, "{} for {label:?} {twins} ", tree.text(&tree.nodes[site]));
}

/// The string right after a function: for `include`, the template's name.
fn callee(tree: &Tree, site: usize) -> Option<&str> {
    if let Kind::Constant(first) = &tree.nodes.get(site + 1)?.kind { first.as_str() } else { None }
}

/// The variable or key that gets a call's value, the last string before it in its action, and the `name:` above it.
fn purpose(template: &Template, site: usize) -> [&str; 3] {
    let tree = &*template.tree;
    let before = &tree.source[tree.nodes[template.root].start as usize..tree.nodes[site].start as usize];
    let (above, action) = before.rsplit_once("{{").unwrap_or(("", before));
    let action = action.trim_start_matches(['-', ' ', '\t', '\r', '\n']);
    let string = action.rsplit('"').nth(1).unwrap_or("");
    if let Some((variable, _)) = action.split_once('=')
        && let variable = variable.trim_end_matches([':', ' '])
        && variable.starts_with('$')
        && !variable.contains(' ')
    {
        // `$_ := set $map "key" …` names its value by the string.
        return [variable, if variable == "$_" { string } else { "" }, ""];
    }
    let (above, line) = above.rsplit_once('\n').unwrap_or(("", above));
    let key = line.split_once([':', '=']).map_or("", |(key, _)| key.trim_matches([' ', '\t', '-']));
    let name = above.lines().rev().find_map(|line| line.trim_start_matches([' ', '-']).strip_prefix("name:"));
    [key, if key.is_empty() { string } else { "" }, name.unwrap_or("").trim()]
}
