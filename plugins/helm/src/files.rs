//! `.Files`. A file is read when a template asks for its content, so an edit to any other leaves the cache alone.

use std::rc::Rc;

use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_gotemplate::{IntKind, Map, Object, Result, Value, bytes};
use holdfast_sdk::Host;

use crate::{
    chart::File,
    encode::yaml,
    glob::{Glob, base_name},
};

#[derive(Debug)]
pub struct Files(pub Vec<Rc<File>>);

fn read(file: &File, host: &dyn Host) -> Result<Rc<[u8]>> {
    file.read(host).map_err(|fault| fault.to_string().into())
}

impl Files {
    pub fn member(&self, name: &str, arguments: &[Value], host: &dyn Host) -> Result<Option<Value>> {
        let content = |path: &str| {
            self.0.iter().find(|file| file.name == path).map_or(Ok(Rc::default()), |file| read(file, host))
        };
        Ok(Some(match (name, arguments) {
            ("Get", [Value::Str(path)]) => bytes::to_text(&content(path)?).into(),
            ("GetBytes", [Value::Str(path)]) => Value::object(Bytes(content(path)?)),
            ("Lines", [Value::Str(path)]) => Value::strings(bytes::to_text(&content(path)?).split_terminator('\n')),
            ("Glob", [Value::Str(pattern)]) => {
                // Helm takes a broken pattern to match everything.
                let glob = Glob::new(pattern);
                let matching = self.0.iter().filter(|file| glob.as_ref().is_none_or(|glob| glob.matches(&file.name)));
                Value::object(Self(matching.cloned().collect()))
            }
            ("AsConfig", []) => self.as_yaml(host, |content| bytes::to_text(content).into())?,
            ("AsSecrets", []) => self.as_yaml(host, |content| BASE64_STANDARD.encode(content).into())?,
            ("Get" | "GetBytes" | "Lines" | "Glob", _) => return Err(format!(".Files.{name} takes one string").into()),
            (_, []) => Value::object(Bytes(content(name)?)),
            _ => return Ok(None),
        }))
    }

    fn as_yaml(&self, host: &dyn Host, convert: fn(&[u8]) -> Value) -> Result<Value> {
        let entries = self.0.iter().map(|file| Ok((base_name(&file.name), convert(&read(file, host)?))));
        Ok(yaml::write(&entries.collect::<Result<Map>>()?.into(), yaml::Style::Kubernetes)?.into())
    }

    /// The map of names to bytes that this is in Go.
    pub fn contents(&self, host: &dyn Host) -> Result<Value> {
        self.0.iter().try_for_each(|file| read(file, host).map(drop))?;
        Ok(self.data())
    }
}

impl Object for Files {
    fn type_name(&self) -> &'static str {
        "engine.files"
    }

    fn kind(&self) -> &'static str {
        "map"
    }

    fn display(&self) -> String {
        self.data().display().into_owned()
    }

    fn data(&self) -> Value {
        self.0
            .iter()
            .map(|file| (&*file.name, Value::object(Bytes(file.loaded().unwrap_or_default()))))
            .collect::<Map>()
            .into()
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[derive(Debug)]
pub struct Bytes(Rc<[u8]>);

impl Bytes {
    pub fn numbers(&self) -> Value {
        Value::list(self.0.iter().map(|&byte| Value::Int(byte.into(), IntKind::Uint8)))
    }
}

impl Object for Bytes {
    fn type_name(&self) -> &'static str {
        "[]uint8"
    }

    fn kind(&self) -> &'static str {
        "slice"
    }

    fn display(&self) -> String {
        self.numbers().display().into_owned()
    }

    fn data(&self) -> Value {
        BASE64_STANDARD.encode(&self.0).into()
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn as_bytes(&self) -> Option<&[u8]> {
        Some(&self.0)
    }
}
