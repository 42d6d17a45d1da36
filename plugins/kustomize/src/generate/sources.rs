//! A generator's `literals`, `files` and `envs`. Messages quote no value, as it may be a secret.

use std::collections::BTreeMap;

use holdfast_sdk::{Origin, Resolved, Text};

use crate::{
    Result,
    fields::{Fields, Located, Rules},
    folder::Folder,
    scalars::plain_meaning,
    warn,
};

/// Kustomize stops reading an env file at a longer line, and says nothing.
const MAX_ENV_LINE: usize = 64 * 1024 - 1;

pub struct Sources {
    envs: Vec<Located>,
    literals: Vec<Located>,
    files: Vec<Located>,
}

type Values = BTreeMap<Text, (Vec<u8>, Origin)>;

impl Sources {
    pub fn read(fields: &mut Fields) -> Result<Self> {
        let mut envs = fields.texts("envs")?;
        // A builtin generator's own file does not know the old spelling.
        if matches!(fields.rules, Rules::Strict) {
            envs.extend(Some(fields.located("env")?).filter(|env| !env.is_empty()));
        }
        Ok(Self { envs, literals: fields.texts("literals")?, files: fields.texts("files")? })
    }

    pub fn load(&self, folder: &Folder) -> Result<Values> {
        let mut values = Values::new();
        for path in &self.envs {
            let file = folder.source(path)?;
            for (line, number) in file.text.split('\n').zip(1..) {
                let origin = file.start.at_line(number);
                if line.len() > MAX_ENV_LINE {
                    return Err(origin.error("the line is 64 KiB or longer; put the value under `files`"));
                }
                let line = line.strip_suffix('\r').unwrap_or(line).trim_start();
                if line.trim_end().contains('\r') {
                    warn(folder.host, &origin, "a carriage return alone ends no line; save the file with LF or CRLF");
                }
                let (key, value) = line.split_once('=').unwrap_or((line, ""));
                if !key.is_empty() && !key.starts_with('#') {
                    add(&mut values, key, value.into(), origin)?;
                }
            }
        }
        for literal in &self.literals {
            let pair = literal.split_once('=').filter(|(key, _)| !key.is_empty());
            let (key, value) = pair.ok_or_else(|| literal.error("a literal is written KEY=VALUE"))?;
            let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
            add(&mut values, key, unquoted.unwrap_or(value).into(), literal.origin.clone())?;
        }
        for file in &self.files {
            let base_name = file.rsplit('/').next().unwrap_or_default();
            let (key, path) = file.split_once('=').unwrap_or((base_name, file));
            if key.is_empty() || path.is_empty() || path.contains('=') {
                return Err(file.error("a file is written PATH or KEY=PATH, with no other `=`"));
            }
            let bytes = folder.bytes(&Located { text: path.into(), origin: file.origin.clone() })?;
            add(&mut values, key, bytes, file.origin.clone())?;
        }
        Ok(values)
    }
}

fn add(values: &mut Values, key: &str, bytes: Vec<u8>, origin: Origin) -> Result<()> {
    if !matches!(plain_meaning(key), Resolved::Str(_)) {
        return Err(origin.error(format!("kustomize cannot generate the key `{key}`, as YAML reads it as no string")));
    }
    match values.insert(key.into(), (bytes, origin.clone())) {
        Some((_, first)) => Err(origin.error(format!("the key `{key}` is also set at {first}"))),
        None => Ok(()),
    }
}
