//! Everything that a running template can reach.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use holdfast_gotemplate::{Library, ListKind, MapKind, Object, Result, Run, Signature, Tree, Value};
use holdfast_regex::Regexes;
use holdfast_sdk::Host;

use crate::{
    capabilities::{Capabilities, HelmVersion, KubeVersion},
    cluster::Cluster,
    files::{Bytes, Files},
    functions::{self, Call, Function},
    generate::{Certificate, Generator},
    time::{Duration, Time},
    values,
    version::VersionObject,
};

/// Stands for a file in errors within the text given to `tpl`.
pub const TEXT_LABEL: &str = "the text given to tpl";

pub struct World<'a> {
    pub host: &'a dyn Host,
    pub cluster: Cluster<'a>,
    pub capabilities: Rc<Capabilities>,
    pub generator: RefCell<Generator>,
    pub regexes: Regexes,
    functions: Vec<&'static Function>,
    numbers: HashMap<&'static str, u16>,
    texts: RefCell<HashMap<String, Rc<Tree>>>,
}

impl<'a> World<'a> {
    pub fn new(host: &'a dyn Host, capabilities: Capabilities) -> Self {
        let functions: Vec<_> = functions::all().collect();
        let mut numbers = HashMap::with_capacity(2 * functions.len());
        for ((names, ..), number) in functions.iter().zip(0..) {
            numbers.extend(names.split(' ').map(|name| (name, number)));
        }
        Self {
            host,
            cluster: Cluster::new(host),
            capabilities: Rc::new(capabilities),
            generator: RefCell::default(),
            regexes: Regexes::new(holdfast_regex::MAX_BYTES),
            functions,
            numbers,
            texts: RefCell::default(),
        }
    }

    pub fn now(&self) -> Time {
        Time::from_unix(self.host.seed_age().made_at as i64)
    }

    pub fn parse_text(&self, text: &str) -> Result<Rc<Tree>> {
        if let Some(tree) = self.texts.borrow().get(text) {
            return Ok(tree.clone());
        }
        let tree = Tree::parse(TEXT_LABEL, text.to_owned(), self)?;
        self.texts.borrow_mut().insert(text.to_owned(), tree.clone());
        Ok(tree)
    }

    fn member_of_object(&self, object: &dyn Object, name: &str, arguments: &[Value]) -> Result<Option<Value>> {
        if let Some(capabilities) = object.downcast::<Capabilities>() {
            return capabilities.member(name, self.host);
        }
        if let Some(files) = object.downcast::<Files>() {
            return files.member(name, arguments, self.host);
        }
        Ok(None
            .or_else(|| object.downcast::<KubeVersion>()?.member(name))
            .or_else(|| object.downcast::<HelmVersion>()?.member(name))
            .or_else(|| object.downcast::<VersionObject>()?.member(name, arguments))
            .or_else(|| object.downcast::<Certificate>()?.member(name))
            .or_else(|| object.downcast::<Time>()?.member(name, arguments))
            .or_else(|| object.downcast::<Duration>()?.member(name)))
    }
}

impl Library for World<'_> {
    fn find(&self, name: &str) -> Option<u16> {
        self.numbers.get(name).copied()
    }

    fn signature(&self, function: u16) -> Signature {
        self.functions[usize::from(function)].1
    }

    fn call(&self, function: u16, args: &[Value], run: &mut Run<'_>) -> Result<Value> {
        self.functions[usize::from(function)].2(&mut Call { args, run, world: self })
    }

    fn member(&self, receiver: &Value, name: &str, arguments: &[Value]) -> Result<Option<Value>> {
        match (receiver, name, arguments) {
            (Value::Object(object), ..) => self.member_of_object(&**object, name, arguments),
            (Value::List(list), "Has", [wanted @ Value::Str(_)]) if list.kind == ListKind::VersionSet => {
                Ok(Some(list.iter().any(|version| version.as_str() == wanted.as_str()).into()))
            }
            (Value::Map(map), ..) if map.kind == MapKind::Values => values::member(map, name, arguments),
            _ => Ok(None),
        }
    }

    fn load(&self, object: &dyn Object) -> Result<()> {
        if let Some(capabilities) = object.downcast::<Capabilities>() {
            capabilities.load(self.host)?;
        }
        object.downcast::<Files>().map_or(Ok(()), |files| files.contents(self.host).map(drop))
    }

    fn elements(&self, object: &dyn Object) -> Result<Option<Value>> {
        match object.downcast::<Files>() {
            Some(files) => files.contents(self.host).map(Some),
            None => Ok(object.downcast().map(Bytes::numbers)),
        }
    }
}

/// Go prints these words for a missing value, and Helm removes them wherever they stand.
pub fn without_no_value(text: String) -> String {
    const WORDS: &str = "<no value>";
    let has_words = memchr::memchr_iter(b'<', text.as_bytes()).any(|at| text[at..].starts_with(WORDS));
    if has_words { text.replace(WORDS, "") } else { text }
}
