//! The builtin `ValueAddTransformer`: puts a value, by default the folder's name, in a field or into a path there.

use holdfast_sdk::Diagnostic;

use super::Namespace;
use crate::{
    Result,
    fields::{Fields, Rules},
    folder::Folder,
    id::or,
    replace::Path,
    resources::Resources,
    scalars::scalar_mut,
    select::Selector,
};

struct Target {
    selector: Option<Selector>,
    /// `None` for the namespace, which is set as `namespace` sets it.
    path: Option<Path>,
    /// Where the value goes among the parts of a file path, counted from 1; 0 replaces the field.
    position: usize,
}

impl Target {
    fn read(fields: &mut Fields) -> Result<Self> {
        let path = fields.located("fieldPath")?;
        if path.is_empty() {
            return Err(path.error("the target has no `fieldPath`"));
        }
        let position = usize::try_from(fields.integer("filePathPosition")?);
        Ok(Self {
            selector: fields.record("selector", Selector::read)?,
            path: (path.text != "metadata/namespace").then(|| Path::slashed(&path)),
            position: position.map_err(|_| fields.origin.error("`filePathPosition` cannot be negative"))?,
        })
    }
}

pub fn apply(fields: &mut Fields, folder: &Folder, resources: &mut Resources) -> Result<()> {
    let value = fields.text("value")?;
    let value = or(value.trim(), folder.path.rsplit('/').next().unwrap_or_default());
    if value.is_empty() {
        return Err(Diagnostic::new("`value` is needed, as the repository's root has no name"));
    }
    let mut targets = fields.records("targets", Target::read)?;
    let file = fields.located("targetFilePath")?;
    if !file.is_empty() {
        let file = folder.source(&file)?.settings(folder.host)?;
        targets.extend(Rules::Lenient(folder.host).record(&file, |file| file.records("targets", Target::read))?);
    }
    if targets.is_empty() {
        return Err(Diagnostic::new("the transformer has no `targets`"));
    }
    for target in targets {
        for slot in target.selector.as_ref().map_or_else(|| resources.all(), |selector| selector.select(resources)) {
            resources.edit(slot, |resource| match &target.path {
                None => Namespace::new(value.into(), Vec::new()).move_one(resource),
                Some(path) => {
                    let visit = &mut |field: &mut _, _| {
                        let text = &mut scalar_mut(field)?.text;
                        *text = if target.position == 0 {
                            value.into()
                        } else {
                            insert(text, target.position - 1, value).into()
                        };
                        Ok(())
                    };
                    path.each(&mut resource.node, true, visit).map(drop)
                }
            })?;
        }
    }
    Ok(())
}

fn insert(path: &str, position: usize, part: &str) -> String {
    let mut parts: Vec<_> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
    parts.insert(position.min(parts.len()), part.trim_matches('/'));
    [if path.starts_with('/') { "/" } else { "" }, &parts.join("/")].concat()
}
