//! Runs the plugin natively beside the real `helm`, which must be on the PATH, and tests what only the plugin does.

mod adoption;
mod cases;
mod certificates;
mod compare;
mod expressions;
mod limits;
mod random;
mod sources;
mod stability;
