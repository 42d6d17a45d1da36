use crate::{Object, Result, Run, Value};

/// A function's parameters, one letter each. A last `*` lets the one before it come any number of times.
///
/// | Letter | Go type |
/// | --- | --- |
/// | `s`, `b`, `f` | `string`, `bool`, `float64` |
/// | `i`, `I` | `int`, `int64` |
/// | `m` | `map[string]any` |
/// | `a` | `any` |
/// | `p` | `any`, to be printed: its size is checked and its objects are loaded first |
pub type Signature = &'static str;

/// The functions and objects of a template's surroundings.
pub trait Library {
    /// The number by which the other methods know a function.
    fn find(&self, name: &str) -> Option<u16>;

    fn signature(&self, function: u16) -> Signature;

    /// The arguments fit the signature.
    fn call(&self, function: u16, arguments: &[Value], run: &mut Run<'_>) -> Result<Value>;

    /// A field or a method's result; `None` if the receiver has no such member. A map's keys come first.
    fn member(&self, receiver: &Value, name: &str, arguments: &[Value]) -> Result<Option<Value>>;

    /// Fetches what an object has put off, so that it can be printed.
    fn load(&self, object: &dyn Object) -> Result<()>;

    /// The list or map that `range`, `len` and `index` see in an object, if it is one in Go.
    fn elements(&self, object: &dyn Object) -> Result<Option<Value>>;
}
