//! Renders a chart until its generated values agree with the cluster.
//!
//! 1. A rehearsal, with a public seed. For a chart that generates nothing this is the render. For any other it tells
//!    the names of the Secrets while messages can still be prepared.
//! 2. A pass with the real seed. The keys that differ from the rehearsal's hold something generated.
//! 3. Where a live Secret has another value, that place is pinned to it, and the pass is repeated.

use holdfast_sdk::{Diagnostic, Node};

use super::{
    Generator, Made, Pins, Stream,
    adopt::{Adoption, Conflict, Entry, entries},
};
use crate::{Result, render::Renderer, world::World};

/// Each pass pins all that it can, so only values that depend on each other need another.
const MAX_PASSES: usize = 8;

pub struct Pass {
    pub objects: Vec<Node>,
    pub(super) made: Vec<Made>,
    expiry: Option<i64>,
}

pub fn settle(world: &World<'_>, renderer: &Renderer<'_>) -> Result<Vec<Node>> {
    let pass = |seed, pins: &Pins| {
        let keys = world.generator.take().keys;
        world.generator.replace(Generator { seed, pins: pins.clone(), keys, ..Generator::default() });
        let objects = renderer.objects()?;
        let generator = &mut *world.generator.borrow_mut();
        Ok::<_, Diagnostic>(Pass { objects, made: std::mem::take(&mut generator.made), expiry: generator.expiry })
    };
    world.cluster.prepare(renderer.template_paths().chain(Conflict::ALL.map(|conflict| conflict.advice().to_owned())));
    let rehearsal = renderer.objects();
    if world.generator.borrow().made.is_empty() {
        return rehearsal;
    }
    // A failure may be due to the rehearsal's values, so the real pass has the last word.
    let rehearsed = entries(&rehearsal.unwrap_or_default(), &renderer.namespace);
    let are_names_prepared = world.cluster.prepare(rehearsed.iter().map(Entry::name));
    // An Application may hold several releases of one chart.
    let seed =
        Some(Stream::new(&world.cluster.seed(), &format!("{}/{}", renderer.namespace, renderer.release_name)).array());
    let mut adoption = Adoption::new(&world.cluster, &renderer.namespace, &rehearsed);
    for _ in 0..MAX_PASSES {
        let current = pass(seed, &adoption.pins)?;
        let is_settled = world.host.seed_age().is_renewing
            || adoption.is_settled(&current, &|pins| pass(None, pins).ok()).map_err(|(conflict, culprit)| {
                let is_named = are_names_prepared && rehearsed.iter().any(|entry| entry.name() == culprit.name);
                Diagnostic::new(format!(
                    "{}: {}",
                    if is_named { culprit.name } else { culprit.template },
                    conflict.advice()
                ))
            })?;
        if is_settled {
            current.expiry.inspect(|at| world.host.expires((*at).max(0) as u64));
            return Ok(current.objects);
        }
    }
    Err(Diagnostic::new(Conflict::Unrecoverable.advice()))
}
