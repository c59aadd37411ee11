//! One side of a pair: what its code says, and names for what a release build has stripped.

use bake_interface::contract::{Binding, Contract, Site, Varying};
use bake_interface::{Block, Place, Reflection, Resource, ResourceKind, Target, Writer};
use bake_translator::read_contract;

const SIGNATURE_END: usize = 20;

pub struct Code {
    pub contract: Contract,
    pub size: usize,
    pub hash: blake3::Hash,
    /// bake's own account. It only fills in the names and members that the code does not have.
    reflection: Option<Reflection>,
}

impl Code {
    /// `None` if the bytes are not a shader's code.
    pub fn read(bytes: &[u8], reflection: Option<Reflection>) -> Result<Option<Self>, String> {
        let Some(mut contract) = read_contract(bytes)? else { return Ok(None) };
        if let Some(reflection) = &reflection {
            add_names(&mut contract, reflection);
        }
        // A container's signature follows from the rest, and a DXC with no validator leaves it out.
        let signed = bytes.get(SIGNATURE_END..).filter(|_| contract.target == Target::Dxil);
        let hash = blake3::hash(signed.unwrap_or(bytes));
        Ok(Some(Self { contract, size: bytes.len(), hash, reflection }))
    }

    pub fn reflected(&self, binding: &Binding) -> Option<&Resource> {
        resource_of(self.reflection.as_ref()?, binding)
    }

    pub fn is_written_by_bake(&self) -> bool {
        let written_by = self.reflection.as_ref().and_then(|it| it.written_by.as_ref());
        written_by.is_some_and(|it| it.writer == Writer::Bake)
    }

    pub fn is_push_constants(&self, site: Site) -> bool {
        let push_constants = self.reflection.as_ref().and_then(|it| it.push_constants.as_ref());
        push_constants.is_some_and(|it| is_at(it.place, site))
    }

    pub fn reflected_block(&self, binding: &Binding) -> Option<&Block> {
        let reflection = self.reflection.as_ref()?;
        let is_record = |place| binding.site == Site::ShaderRecord || is_at(place, binding.site);
        if binding.site == Site::PushConstants || self.is_push_constants(binding.site) {
            return reflection.push_constants.as_ref().map(|it| &it.block);
        }
        let record = reflection.shader_record.as_ref().filter(|it| is_record(it.place));
        record.map(|it| &it.block).or_else(|| self.reflected(binding)?.block.as_ref())
    }
}

fn is_at(place: Place, site: Site) -> bool {
    match place {
        Place::Descriptor { set, binding } => site == Site::Descriptor { set, binding },
        Place::Register(register) => site == Site::Register(register),
        _ => false,
    }
}

/// `None` among aliases, unless the binding has a name to tell them apart by.
fn resource_of<'a>(reflection: &'a Reflection, binding: &Binding) -> Option<&'a Resource> {
    let is_sampler = binding.kind == ResourceKind::Sampler;
    let is_it = |it: &&Resource| match it.kind {
        ResourceKind::CombinedSampler if is_sampler => {
            is_at(it.sampler_place.unwrap_or(it.place), binding.site)
        }
        kind => (kind == ResourceKind::Sampler) == is_sampler && is_at(it.place, binding.site),
    };
    match Vec::from_iter(reflection.resources.iter().filter(is_it))[..] {
        [only] => Some(only),
        ref aliases => aliases.iter().copied().find(|it| it.name == binding.name),
    }
}

/// Without names, two resources of one kind could swap their places unseen.
fn add_names(contract: &mut Contract, reflection: &Reflection) {
    let [entry] = &mut contract.entries[..] else { return };
    for binding in entry.bindings.iter_mut().filter(|it| it.name.is_empty()) {
        let resource = resource_of(reflection, binding);
        binding.name = resource.map(|it| it.name.clone()).unwrap_or_default();
    }
    for constant in entry.constants.iter_mut().filter(|it| it.name.is_empty()) {
        let found = reflection.constants.iter().find(|it| it.id == constant.id);
        constant.name = found.map(|it| it.name.clone()).unwrap_or_default();
    }
    let sides =
        [(&mut entry.inputs, &reflection.inputs), (&mut entry.outputs, &reflection.outputs)];
    for (own, reflected) in sides {
        for varying in own.iter_mut().filter(|it| it.name.is_empty()) {
            let Varying { location, component, .. } = *varying;
            let found =
                reflected.iter().find(|it| (it.location, it.component) == (location, component));
            let name = found.map(|it| it.semantic.as_ref().unwrap_or(&it.name));
            varying.name = name.cloned().unwrap_or_default();
        }
    }
}
