//! Tells SPIRV-Cross each place. It finds a resource's index by its set and binding, so every
//! place is first given a binding of its own.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use bake_interface::{Address, Border, Compare, Count, Filter, Place, StaticSampler};
use hashbrown::HashMap;
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Dim, ExecutionModel, ImageFormat, Op, StorageClass};
use spirv_cross2::compile::msl::{
    BindTarget, ConstexprSampler, ResourceBinding, SamplerAddress, SamplerBorderColor,
    SamplerCompareFunc, SamplerCoord, SamplerFilter, SamplerMipFilter, ShaderInterfaceVariable,
    ShaderVariableFormat, ShaderVariableRate,
};
use spirv_cross2::targets::Msl;
use spirv_cross2::{Compiler, SpirvCrossError};

use super::support::unsupported;
use super::version::check;
use super::{VERSION, aliases, places};
use crate::Version;
use crate::back::Emission;
use crate::diagnostic::Result;
use crate::passes::byte_access::View;
use crate::place::Placed;
use crate::reflect::Qualifiers;
use crate::spirv::{Id, Shape, Spirv, literal};

/// The set of every resource that is in no argument buffer. Lower sets become argument buffers.
const DISCRETE_SET: u32 = 8;

/// What is at one binding.
#[derive(Clone)]
struct Binding {
    set: u32,
    place: Place,
    sampler: Option<Place>,
    static_sampler: Option<StaticSampler>,
    count: u32,
}

#[derive(Clone, Default)]
pub struct Bindings {
    /// Indexed by binding number. No two sets use the same number.
    all: Vec<Binding>,
    numbers: HashMap<Place, u32>,
    /// The buffer index of each set's argument buffer.
    argument_buffers: Vec<u32>,
    push_constants: u32,
    /// The vector length that the input at each location must have to link.
    input_lengths: BTreeMap<u32, u32>,
    /// Each buffer's variable, its name, and a view of the same binding.
    pub buffers: Vec<(Id, String, View)>,
}

pub fn index(place: Place) -> u32 {
    match place {
        Place::Argument { index, .. } | Place::ArgumentBuffer { index } => index,
        Place::ArgumentBufferMember { id, .. } => id,
        _ => 0,
    }
}

impl Bindings {
    pub fn assign(shader: &mut Emission) -> Result<Self> {
        let mut input_lengths = shader.linkage.input_lengths.clone();
        // A tessellation stage reads its inputs from a buffer, where any length will do.
        input_lengths.retain(|_, _| shader.linkage.tessellated.is_none());
        let (push_constants, layout) = (shader.places.push_constants, &shader.options.layout);
        let mut bindings =
            Self { input_lengths, push_constants: index(push_constants), ..Self::default() };
        bindings.bind_resources(shader)?;
        let pushed = shader.push_constants().map(|each| each.variable);
        let Emission { spirv, resources, places, .. } = shader;
        for (table, &variable) in &resources.added.tables {
            bindings.bind(spirv, variable, places.tables[table].into(), None)?;
        }
        if let Some(variable) = pushed {
            let view = bindings.bind(spirv, variable, push_constants.into(), None)?;
            let qualifiers = Qualifiers { non_writable: true, ..Qualifiers::default() };
            let name = "the push constants".into();
            bindings.buffers.push((variable, name, View { qualifiers, ..view }));
        }
        for heap in &resources.added.heaps {
            let place = Place::ArgumentBuffer { index: places::heap_index(layout, heap.kind) };
            bindings.bind(spirv, heap.variable, place.into(), None)?;
        }
        for &(variable, place) in &places.stage_buffers {
            if spirv.has_global(variable) {
                bindings.bind(spirv, variable, place.into(), None)?;
            }
        }
        Ok(bindings)
    }

    fn bind_resources(&mut self, shader: &mut Emission) -> Result<()> {
        let Emission { spirv, resources, places, version, .. } = shader;
        for planned in resources.plan.bound() {
            let (declared, variable, name) =
                (&planned.declared, planned.variable(), planned.name());
            let Some(&placed) = places.resources.get(&variable) else { continue };
            let view = self.bind(spirv, variable, placed, planned.options.sampler)?;
            if declared.is_buffer() {
                let view = View { qualifiers: declared.qualifiers, ..view };
                self.buffers.push((variable, name.into(), view));
            }
            let counter = declared.counter.map(|it| it.variable).filter(|&id| spirv.has_global(id));
            if let Some((counter, place)) = counter.zip(placed.counter) {
                self.bind(spirv, counter, place.into(), None)?;
            }
            match placed.place {
                Place::ArgumentBuffer { .. } | Place::ArgumentBufferMember { .. }
                    if resources.usage.measured.contains(&variable) =>
                {
                    let error =
                        unsupported(format!("the length of `{name}` in an argument buffer"));
                    return Err(error.with_help("make its set bindless, and it `sized`").into());
                }
                Place::ArgumentBuffer { .. } => {
                    let what = format!("the argument buffer for the array `{name}`");
                    check(*version, Version(3, 0), &what)?;
                    for variable in [variable].into_iter().chain(counter) {
                        if declared.resource.count == Count::One {
                            aliases::make_first_element(spirv, variable)?;
                        }
                        if declared.resource.count != Count::Unsized {
                            make_unsized(spirv, variable);
                        }
                    }
                }
                Place::ArgumentBufferMember { .. } if *version < Version(3, 0) => {
                    let message = format!(
                        "`{name}` is in an argument buffer, by the layout or for lack of slots, and that needs MSL 3.0"
                    );
                    return planned.fail(message, VERSION.advice("3.0"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn bind(
        &mut self,
        spirv: &mut Spirv,
        variable: Id,
        placed: Placed,
        static_sampler: Option<StaticSampler>,
    ) -> Result<View> {
        let Placed { place, sampler, .. } = placed;
        let set = match place {
            Place::ArgumentBufferMember { index, .. } => self.argument_set(index)?,
            _ => DISCRETE_SET,
        };
        let next = self.all.len() as u32;
        let binding =
            if place == Place::Native { next } else { *self.numbers.entry(place).or_insert(next) };
        if binding == next {
            let count = spirv.element_count(spirv.content_type(variable)).unwrap_or(0);
            self.all.push(Binding { set, place, sampler, static_sampler, count });
        }
        // Push constants cannot have a binding, so SPIRV-Cross is told their index separately.
        if spirv.class_of(variable) != Some(StorageClass::PushConstant) {
            spirv.bind(variable, set, binding);
        }
        Ok(View { set, binding, qualifiers: Qualifiers::default(), unordered_access: false })
    }

    fn argument_set(&mut self, buffer: u32) -> Result<u32> {
        let known = self.argument_buffers.iter().position(|&other| other == buffer);
        let set = known.unwrap_or(self.argument_buffers.len()) as u32;
        if set >= DISCRETE_SET {
            let what = format!("more than {DISCRETE_SET} sets as argument buffers");
            return Err(unsupported(what).into());
        }
        self.argument_buffers.extend(known.is_none().then_some(buffer));
        Ok(set)
    }

    pub fn has_argument_buffers(&self) -> bool {
        !self.argument_buffers.is_empty()
    }

    /// Fills the ids that the code does not use, so that member `n` lies 8 × `n` bytes in.
    pub fn padded(&self, spirv: &mut Spirv) -> Self {
        let mut padded = self.clone();
        for (set, &index) in (0..).zip(&self.argument_buffers) {
            let members = self.all.iter().filter(|each| each.set == set);
            let places = members
                .flat_map(|each| [Some(each.place), each.sampler].map(|place| (place, each.count)));
            let mut runs: Vec<_> = places
                .filter_map(|(place, count)| match place? {
                    Place::ArgumentBufferMember { id, .. } => Some((id, count)),
                    _ => None,
                })
                .collect();
            runs.sort_unstable();
            let mut next = 0;
            for (first, count) in runs {
                if first > next {
                    let (count, name) = (first - next, format!("bake_unused{set}_{next}"));
                    let variable = declare_textures(spirv, count, &name);
                    spirv.bind(variable, set, padded.all.len() as u32);
                    let place = Place::ArgumentBufferMember { index, id: next };
                    let gap = Binding { set, place, sampler: None, static_sampler: None, count };
                    padded.all.push(gap);
                }
                next = next.max(first + count);
            }
        }
        padded
    }

    pub fn tell(
        &self,
        compiler: &mut Compiler<Msl>,
        model: ExecutionModel,
    ) -> Result<(), SpirvCrossError> {
        let at = |first, sampler, count| BindTarget {
            buffer: first,
            texture: first,
            sampler,
            count: NonZeroU32::new(count),
        };
        compiler.add_discrete_descriptor_set(DISCRETE_SET)?;
        for (each, binding) in self.all.iter().zip(0..) {
            let count = if each.set == DISCRETE_SET { 0 } else { each.count };
            let target = at(index(each.place), index(each.sampler.unwrap_or(each.place)), count);
            let binding_point = ResourceBinding::from_qualified(each.set, binding);
            compiler.add_resource_binding(model, binding_point, &target)?;
            if let Some(state) = each.static_sampler.map(constexpr) {
                compiler.remap_constexpr_sampler_by_binding(each.set, binding, &state, None)?;
            }
        }
        for (set, &buffer) in (0..).zip(&self.argument_buffers) {
            compiler.set_argument_buffer_device_address_space(set, true)?;
            let target = at(buffer, 0, 0);
            compiler.add_resource_binding(model, ResourceBinding::ArgumentBuffer(set), &target)?;
        }
        let target = at(self.push_constants, 0, 0);
        compiler.add_resource_binding(model, ResourceBinding::PushConstantBuffer, &target)?;
        for (&location, &length) in &self.input_lengths {
            let input = ShaderInterfaceVariable {
                builtin: None,
                vecsize: NonZeroU32::new(length),
                format: ShaderVariableFormat::Other,
                rate: ShaderVariableRate::PerVertex,
            };
            compiler.add_shader_input(location, &input)?;
        }
        Ok(())
    }
}

/// SPIRV-Cross gives an unsized array an argument buffer of its own.
fn make_unsized(spirv: &mut Spirv, variable: Id) {
    if let Shape::Array { element, .. } = spirv.shape(spirv.content_type(variable)) {
        let array = spirv.unsized_array_type(element);
        spirv.set_content_type(variable, array);
        spirv.require_descriptor_indexing(Capability::RuntimeDescriptorArray);
    }
}

fn declare_textures(spirv: &mut Spirv, count: u32, name: &str) -> Id {
    let float = Operand::from(spirv.intern_type(Op::TypeFloat, vec![literal(32)]));
    let mut operands = vec![float, Dim::Dim2D.into()];
    // No depth, layers or samples, and it is sampled.
    operands.extend([0, 0, 0, 1].map(literal).into_iter().chain([ImageFormat::Unknown.into()]));
    let image = spirv.add_type(Op::TypeImage, operands);
    let array = spirv.array_type(image, count);
    let variable = spirv.add_variable(StorageClass::UniformConstant, array, name);
    let listed: Vec<Id> = spirv.interface().chain([variable]).collect();
    spirv.set_interface(listed);
    variable
}

fn constexpr(state: StaticSampler) -> ConstexprSampler {
    let filter = match state.filter {
        Filter::Nearest => SamplerFilter::Nearest,
        _ => SamplerFilter::Linear,
    };
    let [s_address, t_address, r_address] = state.address.map(|address| match address {
        Address::Mirror => SamplerAddress::MirroredRepeat,
        Address::Clamp => SamplerAddress::ClampToEdge,
        Address::Border => SamplerAddress::ClampToBorder,
        _ => SamplerAddress::Repeat,
    });
    ConstexprSampler {
        coord: SamplerCoord::Normalized,
        min_filter: filter,
        mag_filter: filter,
        mip_filter: match state.mip_filter {
            Filter::Nearest => SamplerMipFilter::Nearest,
            _ => SamplerMipFilter::Linear,
        },
        s_address,
        t_address,
        r_address,
        compare_func: match state.compare {
            Some(Compare::Less) => SamplerCompareFunc::Less,
            Some(Compare::Equal) => SamplerCompareFunc::Equal,
            Some(Compare::LessEqual) => SamplerCompareFunc::LessEqual,
            Some(Compare::Greater) => SamplerCompareFunc::Greater,
            Some(Compare::NotEqual) => SamplerCompareFunc::NotEqual,
            Some(Compare::GreaterEqual) => SamplerCompareFunc::GreaterEqual,
            Some(Compare::Always) => SamplerCompareFunc::Always,
            _ => SamplerCompareFunc::Never,
        },
        border_color: match state.border {
            Border::OpaqueBlack => SamplerBorderColor::OpaqueBlack,
            Border::OpaqueWhite => SamplerBorderColor::OpaqueWhite,
            _ => SamplerBorderColor::TransparentBlack,
        },
        lod_clamp_min: 0.0,
        lod_clamp_max: 0.0,
        max_anisotropy: state.anisotropy.unwrap_or(1).cast_signed(),
        compare_enable: state.compare.is_some(),
        lod_clamp_enable: false,
        anisotropy_enable: state.anisotropy.is_some(),
    }
}
