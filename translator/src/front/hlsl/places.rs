//! Chooses the Vulkan binding and the Direct3D register of each resource that states none.

use std::collections::{BTreeMap, BTreeSet};

use bake_interface::RegisterClass;
use hashbrown::{HashMap, HashSet};

use super::options::Shifts;
use crate::Diagnostic;
use crate::diagnostic::Result;

pub(super) const GLOBALS: &str = "$Globals";

/// What a declaration says of its place. A list of these is in the source's order.
pub(super) struct Request<'a> {
    pub name: &'a str,
    pub class: RegisterClass,
    /// The register, as written.
    pub space: u32,
    pub index: Option<u32>,
    /// How many registers it takes, unless it is an unsized array.
    pub count: Option<u32>,
    /// The set and binding of its `vk::binding`.
    pub stated: Option<(u32, u32)>,
    /// If it has a counter, that one's `vk::counter_binding`.
    pub counter: Option<Option<u32>>,
    /// Whether it is push constants or a shader record, which have no binding.
    pub is_unbound: bool,
    pub is_used: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub set: u32,
    pub binding: u32,
    pub counter: Option<u32>,
}

/// A written register is shifted. Then each resource with none takes the first free binding from
/// its shift, used or not, so that all the entry points of a file agree. Counters come last.
pub(super) fn bindings(requests: &[Request], shifts: Shifts) -> Result<Vec<Option<Binding>>> {
    let written = |request: &Request| -> Result<_> {
        let too_large = || {
            Diagnostic::error(format!(
                "the register of `{}` is too large once shifted",
                request.name
            ))
        };
        match (request.stated, request.index) {
            (Some((set, binding)), _) => Ok((set, Some(binding))),
            (_, Some(index)) => Ok((
                request.space,
                Some(index.checked_add(shifts.of(request.class)).ok_or_else(too_large)?),
            )),
            _ => Ok((request.space, None)),
        }
    };
    let bound = Vec::from_iter(requests.iter().enumerate().filter(|(_, it)| !it.is_unbound));
    let wanted = bound.iter().map(|(_, it)| written(it)).collect::<Result<Vec<_>>>()?;
    let mut taken = HashSet::new();
    for ((_, request), &(set, binding)) in bound.iter().zip(&wanted) {
        taken.extend(binding.into_iter().chain(request.counter.flatten()).map(|it| (set, it)));
    }
    // Where the last search from each shift ended.
    let mut reached = HashMap::new();
    let mut free = |set, first| -> Result<u32> {
        let next = reached.entry((set, first)).or_insert(first);
        let binding = (*next..=u32::MAX).find(|&binding| taken.insert((set, binding)));
        *next =
            binding.ok_or_else(|| Diagnostic::error("HLSL's `shifts` leave no free binding"))?;
        Ok(*next)
    };
    let mut found = vec![None; requests.len()];
    for (&(at, request), (set, binding)) in bound.iter().zip(wanted) {
        let binding = binding.map_or_else(|| free(set, shifts.of(request.class)), Ok)?;
        found[at] = Some(Binding { set, binding, counter: None });
    }
    for (request, binding) in requests.iter().zip(&mut found) {
        if let Some((stated, binding)) = request.counter.zip(binding.as_mut()) {
            binding.counter = Some(stated.map_or_else(|| free(binding.set, shifts.u), Ok)?);
        }
    }
    Ok(found)
}

/// Numbers registers as DXC does for DXIL: among the used resources alone, `$Globals` first and
/// then in order, each takes the first gap that holds it. An unsized array goes after all others.
/// Where that leaves no room for another resource, unsized arrays get no register here, and the DXIL
/// back end gives each a space of its own.
pub(super) fn registers(requests: &[Request]) -> Vec<Option<u32>> {
    let indices = first_registers(requests, true);
    let lacks_one =
        |(index, it): (&Option<u32>, &Request)| index.is_none() && it.is_used && !it.is_unbound;
    if indices.iter().zip(requests).any(lacks_one) {
        first_registers(requests, false)
    } else {
        indices
    }
}

/// An unsized array takes all the registers after its first.
fn first_registers(requests: &[Request], with_unsized: bool) -> Vec<Option<u32>> {
    let mut indices = Vec::from_iter(requests.iter().map(|request| request.index));
    let mut used = Vec::from_iter(requests.iter().zip(&mut indices).filter(|(it, _)| it.is_used));
    used.sort_by_key(|(request, _)| (request.index.is_none(), request.name != GLOBALS));
    let mut taken = BTreeMap::<(RegisterClass, u32), BTreeSet<(u32, u32)>>::new();
    for (request, index) in used {
        let (ranges, size) =
            (taken.entry((request.class, request.space)).or_default(), request.count);
        if index.is_none() && !request.is_unbound && (size.is_some() || with_unsized) {
            let free = ranges.iter().fold(0_u32, |free, &(start, end)| {
                let fits_before = size.is_some_and(|size| free.saturating_add(size) <= start);
                if fits_before { free } else { free.max(end) }
            });
            *index = Some(free).filter(|&free| free < u32::MAX);
        }
        ranges.extend(index.map(|start| (start, start.saturating_add(size.unwrap_or(u32::MAX)))));
    }
    indices
}
