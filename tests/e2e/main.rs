//! Holdfast as its users run it: the binary, compiled plugins, git and a real control plane.

mod render;
