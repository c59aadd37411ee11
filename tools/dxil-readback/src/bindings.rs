//! Where Direct3D's descriptors go on Vulkan.
//!
//! Set 0 holds the registers. Spaces are too large to be sets, so each range of registers and each
//! counter takes the next free binding, and the report lists them. Set 1 holds the descriptor
//! heaps, with a binding for each kind of view, so that reading an SRV as a UAV finds nothing:
//!
//! | Binding | Holds | Binding | Holds |
//! |---|---|---|---|
//! | 0 | samplers | 5 | raw and structured SRVs |
//! | 1 | texture SRVs | 6 | acceleration structures |
//! | 2 | texture UAVs | 7 | raw and structured UAVs |
//! | 3 | typed buffer SRVs | 8 | constant buffers |
//! | 4 | typed buffer UAVs | 9 | counters |
//!
//! Raw and structured buffers are storage buffers, and counters are `r32ui` storage texel buffers.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dxil_spirv::Converter;
use dxil_spirv::binding::{
    Bindless, CbvVulkanBinding, D3dBinding, ResourceKind, SrvVulkanBinding, UavVulkanBinding,
    VulkanBinding, VulkanDescriptorType,
};
use serde_json::{Value, json};

#[derive(Clone, Copy)]
enum Class {
    Constants,
    Resource,
    Unordered,
    Counter,
    Sampler,
}

/// The ranges of registers that have been given a binding, in the order of their bindings.
#[derive(Clone, Default)]
pub struct Registers(Arc<Mutex<Vec<Value>>>);

impl Registers {
    pub fn list(&self) -> MutexGuard<'_, Vec<Value>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn bind(&self, class: Class, range: &D3dBinding) -> VulkanBinding {
        let untyped =
            matches!(range.kind, ResourceKind::RawBuffer | ResourceKind::StructuredBuffer);
        let descriptor_type = match class {
            Class::Counter => VulkanDescriptorType::TexelBuffer,
            Class::Resource | Class::Unordered if untyped => VulkanDescriptorType::Ssbo,
            _ => VulkanDescriptorType::Identity,
        };
        if range.register_space == u32::MAX && range.register_index == u32::MAX {
            return VulkanBinding {
                set: 1,
                binding: heap_binding(class, range.kind),
                bindless: Bindless { heap_root_offset: 0, use_heap: true },
                descriptor_type,
                ..UNUSED
            };
        }
        let letter = match class {
            Class::Constants => "b",
            Class::Resource => "t",
            Class::Unordered | Class::Counter => "u",
            Class::Sampler => "s",
        };
        let mut list = self.list();
        let binding = list.len() as u32;
        list.push(json!({
            "first": {"class": letter, "index": range.register_index, "space": range.register_space},
            "count": range.range_size,
            "counter": matches!(class, Class::Counter),
            "binding": binding,
        }));
        VulkanBinding { binding, descriptor_type, ..UNUSED }
    }
}

const UNUSED: VulkanBinding = VulkanBinding {
    set: 0,
    binding: 0,
    root_constant_index: 0,
    bindless: Bindless { heap_root_offset: 0, use_heap: false },
    descriptor_type: VulkanDescriptorType::Identity,
};

fn heap_binding(class: Class, kind: ResourceKind) -> u32 {
    use ResourceKind::{RawBuffer, RtAccelerationStructure, StructuredBuffer, TypedBuffer};
    match (class, kind) {
        (Class::Sampler, _) => 0,
        (Class::Resource, TypedBuffer) => 3,
        (Class::Unordered, TypedBuffer) => 4,
        (Class::Resource, RawBuffer | StructuredBuffer) => 5,
        (Class::Resource, RtAccelerationStructure) => 6,
        (Class::Unordered, RawBuffer | StructuredBuffer) => 7,
        (Class::Resource, _) => 1,
        (Class::Unordered, _) => 2,
        (Class::Constants, _) => 8,
        (Class::Counter, _) => 9,
    }
}

/// Sets the converter's remappers. The result fills while it runs.
pub fn install(converter: &mut Converter) -> Registers {
    let registers = Registers::default();
    let shared = registers.clone();
    converter.set_cbv_remapper(move |range| {
        Some(CbvVulkanBinding::Uniform(shared.bind(Class::Constants, range)))
    });
    let shared = registers.clone();
    converter.set_sampler_remapper(move |range| Some(shared.bind(Class::Sampler, range)));
    let shared = registers.clone();
    converter.set_srv_remapper(move |range| {
        let buffer_binding = shared.bind(Class::Resource, range);
        Some(SrvVulkanBinding { buffer_binding, offset_binding: UNUSED })
    });
    let shared = registers.clone();
    converter.set_uav_remapper(move |view| {
        let buffer_binding = shared.bind(Class::Unordered, &view.binding);
        let counter_binding =
            if view.has_counter { shared.bind(Class::Counter, &view.binding) } else { UNUSED };
        Some(UavVulkanBinding { buffer_binding, counter_binding, offset_binding: UNUSED })
    });
    registers
}
