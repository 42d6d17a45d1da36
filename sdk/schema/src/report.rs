/// One way in which a value does not fit.
pub struct Fault<'v> {
    /// From the innermost key outwards.
    pub(crate) path: Vec<Member<'v>>,
    pub message: String,
}

impl Fault<'_> {
    /// Such as `ports.0.name`. `None` for the value as a whole.
    pub fn place(&self) -> Option<String> {
        let names = self.path.iter().rev().map(|member| match member {
            Member::Key(key) => (*key).to_owned(),
            Member::Item(at) => at.to_string(),
        });
        (!self.path.is_empty()).then(|| names.collect::<Vec<_>>().join("."))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Member<'v> {
    Key(&'v str),
    Item(usize),
}

#[derive(Default)]
pub(crate) struct Report<'v> {
    pub faults: Vec<Fault<'v>>,
    /// The members that some keyword has dealt with.
    pub evaluated: Vec<Member<'v>>,
}

impl Report<'_> {
    pub fn fail(&mut self, message: impl Into<String>) {
        self.faults.push(Fault { path: Vec::new(), message: message.into() });
    }

    pub fn add(&mut self, other: Self) {
        self.faults.extend(other.faults);
        self.evaluated.extend(other.evaluated);
    }
}
