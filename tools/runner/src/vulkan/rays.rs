//! Acceleration structures, ray tracing pipelines and their tables of records.

use ash::{Device, khr, vk};

use super::Gpu;
use super::commands::barrier;
use super::objects::make_buffer;
use super::pipeline::Module;
use super::scope::Scope;
use crate::error::{Result, unsupported};
use crate::job::{Record, Scene, Trace};

/// A multiple of every alignment that Vulkan lets a device ask for here.
const ALIGNMENT: usize = 256;

/// The launcher's ray, and one that the shader traces from a hit.
const DEPTH: u32 = 2;

type Tables = [vk::StridedDeviceAddressRegionKHR; 4];

fn upload(scope: &mut Scope, bytes: Vec<u8>) -> Result<u64> {
    Ok(make_buffer(scope, &bytes.into())?.address)
}

fn constant(device_address: u64) -> vk::DeviceOrHostAddressConstKHR {
    vk::DeviceOrHostAddressConstKHR { device_address }
}

pub fn build(
    scope: &mut Scope,
    commands: vk::CommandBuffer,
    scene: &Scene,
) -> Result<vk::AccelerationStructureKHR> {
    use vk::{AccelerationStructureGeometryDataKHR as Data, GeometryTypeKHR as Type};
    let Some(calls) = &scope.gpu.scenes else {
        return unsupported("it on a device without acceleration structures");
    };
    let mut geometries = Vec::new();
    for corners in &scene.geometries {
        let bytes = corners.as_flattened().iter().flat_map(|float| float.to_le_bytes()).collect();
        let (address, length) = (constant(upload(scope, bytes)?), corners.len() as u32);
        let aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default();
        let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
            .vertex_format(vk::Format::R32G32B32_SFLOAT)
            .vertex_data(address)
            .vertex_stride(12)
            .max_vertex(length - 1)
            .index_type(vk::IndexType::NONE_KHR);
        let (ty, data, count) = match scene.boxes {
            true => (Type::AABBS, Data { aabbs: aabbs.data(address).stride(24) }, length / 2),
            false => (Type::TRIANGLES, Data { triangles }, length / 3),
        };
        let flags = match geometries.len() {
            0 => vk::GeometryFlagsKHR::OPAQUE,
            _ => vk::GeometryFlagsKHR::empty(),
        } | vk::GeometryFlagsKHR::NO_DUPLICATE_ANY_HIT_INVOCATION;
        let geometry = vk::AccelerationStructureGeometryKHR::default().geometry_type(ty);
        geometries.push((geometry.geometry(data).flags(flags), count));
    }
    let level = vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL;
    let bottom = build_level(scope, calls, commands, level, &geometries)?;
    let info = vk::AccelerationStructureDeviceAddressInfoKHR::default();
    let bottom = unsafe {
        calls.get_acceleration_structure_device_address(&info.acceleration_structure(bottom))
    };

    // As `VkAccelerationStructureInstanceKHR`, with every bit of the mask set.
    let mut bytes = Vec::new();
    for (matrix, custom_index) in &scene.instances {
        bytes.extend(matrix.iter().flat_map(|float| float.to_le_bytes()));
        bytes.extend([custom_index | 0xff << 24, scene.record].map(u32::to_le_bytes).concat());
        bytes.extend(bottom.to_le_bytes());
    }
    let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default()
        .data(constant(upload(scope, bytes)?));
    let geometry = vk::AccelerationStructureGeometryKHR::default()
        .geometry_type(Type::INSTANCES)
        .geometry(Data { instances });
    let level = vk::AccelerationStructureTypeKHR::TOP_LEVEL;
    build_level(scope, calls, commands, level, &[(geometry, scene.instances.len() as u32)])
}

fn build_level<'a>(
    scope: &mut Scope<'a>,
    calls: &'a khr::acceleration_structure::Device,
    commands: vk::CommandBuffer,
    level: vk::AccelerationStructureTypeKHR,
    geometries: &[(vk::AccelerationStructureGeometryKHR, u32)],
) -> Result<vk::AccelerationStructureKHR> {
    let (geometries, counts): (Vec<_>, Vec<u32>) = geometries.iter().copied().unzip();
    let build =
        vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(level).geometries(&geometries);
    let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
    let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
    unsafe { calls.get_acceleration_structure_build_sizes(on_device, &build, &counts, &mut sizes) };

    let size = sizes.acceleration_structure_size;
    let storage = make_buffer(scope, &vec![0; size as usize].into())?.handle;
    let info = vk::AccelerationStructureCreateInfoKHR::default().buffer(storage).size(size);
    let handle = unsafe { calls.create_acceleration_structure(&info.ty(level), None) }?;
    scope.defer(move || unsafe { calls.destroy_acceleration_structure(handle, None) });

    let scratch = upload(scope, vec![0; sizes.build_scratch_size as usize + ALIGNMENT])?;
    let device_address = scratch.next_multiple_of(ALIGNMENT as u64);
    let build = build
        .dst_acceleration_structure(handle)
        .scratch_data(vk::DeviceOrHostAddressKHR { device_address });
    let range =
        |&count| vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count);
    let ranges: Vec<_> = counts.iter().map(range).collect();
    unsafe { calls.cmd_build_acceleration_structures(commands, &[build], &[&ranges]) };
    barrier(&scope.gpu.device, commands, &[]);
    Ok(handle)
}

fn calls(gpu: &Gpu) -> Result<&khr::ray_tracing_pipeline::Device> {
    gpu.rays.as_ref().map_or_else(|| unsupported("it on a device without ray tracing"), Ok)
}

fn group(modules: &[Module], stages: &[usize]) -> vk::RayTracingShaderGroupCreateInfoKHR<'static> {
    use vk::{RayTracingShaderGroupTypeKHR as Type, ShaderStageFlags as Flags};
    let find = |kinds: Flags| {
        let found = stages.iter().find(|&&index| kinds.contains(modules[index].kind));
        found.map_or(vk::SHADER_UNUSED_KHR, |&index| index as u32)
    };
    let general = find(Flags::RAYGEN_KHR | Flags::MISS_KHR | Flags::CALLABLE_KHR);
    let intersection = find(Flags::INTERSECTION_KHR);
    vk::RayTracingShaderGroupCreateInfoKHR::default()
        .ty(match (general, intersection) {
            (vk::SHADER_UNUSED_KHR, vk::SHADER_UNUSED_KHR) => Type::TRIANGLES_HIT_GROUP,
            (vk::SHADER_UNUSED_KHR, _) => Type::PROCEDURAL_HIT_GROUP,
            _ => Type::GENERAL,
        })
        .general_shader(general)
        .closest_hit_shader(find(Flags::CLOSEST_HIT_KHR))
        .any_hit_shader(find(Flags::ANY_HIT_KHR))
        .intersection_shader(intersection)
}

/// Each of `lists` is a group, as indices into `modules`.
pub fn create(
    scope: &mut Scope,
    modules: &[Module],
    layout: vk::PipelineLayout,
    lists: &[&[usize]],
) -> Result<vk::Pipeline> {
    let constants: Vec<_> = modules.iter().map(Module::constants).collect();
    let stages: Vec<_> = modules.iter().zip(&constants).map(|(m, all)| m.stage(all)).collect();
    let groups: Vec<_> = lists.iter().map(|list| group(modules, list)).collect();
    let info = vk::RayTracingPipelineCreateInfoKHR::default()
        .stages(&stages)
        .groups(&groups)
        .max_pipeline_ray_recursion_depth(DEPTH)
        .layout(layout);
    let calls = calls(scope.gpu)?;
    let made = unsafe {
        calls.create_ray_tracing_pipelines(Default::default(), Default::default(), &[info], None)
    };
    scope.own(made.map(|all| all[0]).map_err(|(_, error)| error), Device::destroy_pipeline)
}

pub fn pipeline(
    scope: &mut Scope,
    modules: &[Module],
    layout: vk::PipelineLayout,
    trace: &Trace,
) -> Result<(vk::Pipeline, Tables)> {
    let (calls, handle_size) = (calls(scope.gpu)?, scope.gpu.handle_size);
    let mut lists: Vec<&[usize]> = trace.tables.iter().flatten().map(|it| &*it.stages).collect();
    lists.sort_unstable();
    lists.dedup();
    let pipeline = create(scope, modules, layout, &lists)?;
    let (count, size) = (lists.len() as u32, lists.len() * handle_size);
    let handles = unsafe { calls.get_ray_tracing_shader_group_handles(pipeline, 0, count, size) }?;

    let longest = trace.tables.iter().flatten().map(|it| it.data.len()).max().unwrap_or(0);
    let stride = (handle_size + longest).next_multiple_of(ALIGNMENT);
    let record = |record: &Record| {
        let group = lists.partition_point(|&list| list < &record.stages[..]);
        let mut bytes = [&handles[group * handle_size..][..handle_size], &record.data].concat();
        bytes.resize(stride, 0);
        bytes
    };
    let mut tables = Tables::default();
    for (table, records) in tables.iter_mut().zip(&trace.tables) {
        table.device_address = upload(scope, records.iter().flat_map(record).collect())?;
        table.stride = stride as u64;
        table.size = (records.len() * stride) as u64;
    }
    Ok((pipeline, tables))
}

pub fn trace(
    gpu: &Gpu,
    commands: vk::CommandBuffer,
    [first, misses, hits, callables]: &Tables,
    [width, height]: [u32; 2],
) -> Result<()> {
    let calls = calls(gpu)?;
    unsafe { calls.cmd_trace_rays(commands, first, misses, hits, callables, width, height, 1) };
    Ok(())
}
