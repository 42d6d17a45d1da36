//! The guard's rules, in the order they run. A hold names those that asked for it.

mod fleet_wide;
mod hold;
mod let_go;
mod wait;

use holdfast_objects::Reason;

use super::case::Case;

pub type Rule = (&'static str, fn(&mut Case));

pub const RULES: &[Rule] = &[
    // Can the render and the facts be believed?
    ("SecondRender", second_render),
    ("UnknownScope", wait::unknown_scope),
    // Is the object ours to delete? What these let go or hand over counts toward no hold.
    ("NotOurs", let_go::not_ours),
    ("MarkedToKeep", let_go::marked_to_keep),
    ("Handover", let_go::handover),
    ("HoldsRenderedObjects", wait::holds_rendered_objects),
    // Must a person agree?
    ("MassDeletion", hold::mass_deletion),
    ("NoCauseInSource", hold::no_cause_in_source),
    ("FleetWide", fleet_wide::fleet_wide),
    ("Irreplaceable", hold::irreplaceable),
    ("NeedsConfirmation", hold::needs_confirmation),
    ("InTheWay", hold::in_the_way),
    ("GuardLoosened", hold::guard_loosened),
    // Last, because it joins a hold that another rule has asked for.
    ("SiblingNotRendered", wait::sibling_not_rendered),
];

/// A render that cannot be repeated is refused whole.
fn second_render(case: &mut Case) {
    let why = "an uncached second render gave other objects than the first";
    case.refusal = case.facts.second_render_differs.then(|| Reason::SecondRenderDiffers.because(why));
}
