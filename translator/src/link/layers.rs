//! Metal has no multiview. Its vertex function draws each view as an instance, into a layer of its
//! own, so every stage of a pipeline must know if any of them reads the view index.

use bake_interface::Stage;
use serde::{Deserialize, Serialize};

use super::{Linkage, Member, amend, waits_for};
use crate::Outcome;
use crate::diagnostic::refuse;

/// What picks the layer of the attachments that a stage draws to, or reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Layers {
    /// Nothing that this stage must know of.
    #[default]
    Ignored,
    ByView,
    /// The stage before this one writes `gl_Layer`.
    ByShader,
}

pub(super) fn is_multiview(members: &[Member]) -> bool {
    members.iter().filter_map(|member| member.interface).any(|it| it.reads_view_index)
}

pub(super) fn link(members: &[Member], results: &mut [Outcome<Linkage>]) {
    let has = |stage| members.iter().any(|member| member.stage == stage);
    let is_multiview = is_multiview(members);
    for (at, member) in members.iter().enumerate() {
        let Some(interface) = member.interface else { continue };
        let before = at.checked_sub(1).map(|at| &members[at]);
        amend(&mut results[at], |linkage| {
            let is_affected = interface.reads_view_index || interface.reads_attachments;
            linkage.layers = match member.stage {
                Stage::Vertex if is_multiview => Layers::ByView,
                Stage::Fragment if interface.reads_view_index && has(Stage::Mesh) => {
                    let message = "the MSL back end does not support multiview after a mesh shader";
                    return refuse(message, "draw each view apart, with its index in a uniform");
                }
                Stage::Fragment if is_multiview && is_affected && has(Stage::Vertex) => {
                    Layers::ByView
                }
                Stage::Fragment if interface.reads_attachments => match before {
                    Some(failed @ Member { interface: None, .. }) => return Err(waits_for(failed)),
                    Some(Member { interface: Some(it), .. }) if it.writes("Layer") => {
                        Layers::ByShader
                    }
                    _ => Layers::Ignored,
                },
                _ => Layers::Ignored,
            };
            Ok(())
        });
    }
}
