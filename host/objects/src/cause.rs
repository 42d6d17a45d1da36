use std::error::Error;

/// The innermost error. The ones around it only say which layer of a library passed it on.
pub fn root_cause(error: &dyn Error) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
