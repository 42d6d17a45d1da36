use crate::{Diagnostic, Origin};

/// With two links in each folder to the next, a few folders would make millions of paths.
const MAX_FOLLOWED: usize = 10_000;

/// Keeps a walk that follows links to folders from going on for ever.
#[derive(Default)]
pub struct Links {
    /// Where those being followed lead.
    targets: Vec<String>,
    followed: usize,
}

impl Links {
    /// Call it before walking the folder that `link` leads to, and [`leave`](Self::leave) after.
    pub fn enter(&mut self, link: &str, real_path: String) -> Result<(), Diagnostic> {
        if self.targets.contains(&real_path) {
            return Err(Origin::file(link).error("the link leads to a folder that contains it"));
        }
        self.followed += 1;
        if self.followed > MAX_FOLLOWED {
            return Err(Origin::file(link).error(format!("links lead to folders more than {MAX_FOLLOWED} times")));
        }
        self.targets.push(real_path);
        Ok(())
    }

    pub fn leave(&mut self) {
        self.targets.pop();
    }
}
