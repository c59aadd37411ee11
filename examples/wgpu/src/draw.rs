//! One offscreen pass, and its pixels.

use anyhow::Result;
use bake_cache::Shader;
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{BufferUsages, TextureUsages};

use crate::layout;
use crate::module::Route;
use crate::scene::{self, Object};

/// A row then has the 256 bytes to which wgpu aligns a copy's rows.
pub const SIDE: u32 = 64;

/// RGBA, row by row from the top.
pub async fn picture(route: Route, vertex: &Shader, fragment: &Shader) -> Result<Vec<u8>> {
    let reflections = [vertex.reflection(), fragment.reflection()];
    let groups = layout::groups(&reflections)?;
    if route == Route::Passthrough {
        layout::check_dense(&groups)?;
    }
    let pushed = reflections.iter().filter_map(|shader| shader.push_constants.as_ref());
    let pushed = pushed.max_by_key(|constants| constants.block.size);
    let immediates = pushed.map_or(Ok(Vec::new()), |pushed| scene::contents(&pushed.block))?;

    let (device, queue) = open(route, immediates.len() as u32).await?;

    let mut layouts = Vec::new();
    let mut bind_groups = Vec::new();
    for (&set, group) in &groups {
        let entries: Vec<_> = group.values().map(|&(_, entry)| entry).collect();
        let descriptor = wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries };
        let layout = device.create_bind_group_layout(&descriptor);

        let objects = group.values().map(|(resource, _)| Object::new(&device, &queue, resource));
        let objects = objects.collect::<Result<Vec<_>>>()?;
        let entries: Vec<_> =
            objects.iter().zip(group.keys()).map(|(object, &at)| object.entry(at)).collect();
        let descriptor =
            wgpu::BindGroupDescriptor { label: None, layout: &layout, entries: &entries };
        bind_groups.push((set, device.create_bind_group(&descriptor)));
        layouts.resize(set as usize, None);
        layouts.push(Some(layout));
    }
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts: &Vec::from_iter(layouts.iter().map(Option::as_ref)),
        immediate_size: immediates.len() as u32,
    });
    let pipeline = pipeline(&device, route, &layout, vertex, fragment).await?;

    let corners = device.create_buffer_init(&BufferInitDescriptor {
        label: None,
        contents: bytemuck::cast_slice(&scene::CORNERS),
        usage: BufferUsages::VERTEX,
    });
    render(&device, &queue, |pass| {
        pass.set_pipeline(&pipeline);
        for (set, group) in &bind_groups {
            pass.set_bind_group(*set, group, &[]);
        }
        if !immediates.is_empty() {
            pass.set_immediates(0, &immediates);
        }
        pass.set_vertex_buffer(0, corners.slice(..));
        pass.draw(0..scene::CORNERS.len() as u32, 0..1);
    })
}

async fn open(route: Route, immediate_size: u32) -> Result<(wgpu::Device, wgpu::Queue)> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = instance.request_adapter(&Default::default()).await?;
    let mut required_features = route.features();
    required_features.set(wgpu::Features::IMMEDIATES, immediate_size > 0);
    let required_limits = wgpu::Limits { max_immediate_size: immediate_size, ..Default::default() };
    let descriptor =
        wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
    Ok(adapter.request_device(&descriptor).await?)
}

async fn pipeline(
    device: &wgpu::Device,
    route: Route,
    layout: &wgpu::PipelineLayout,
    vertex: &Shader,
    fragment: &Shader,
) -> Result<wgpu::RenderPipeline> {
    Ok(device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: Some(layout),
        vertex: wgpu::VertexState {
            module: &route.module(device, vertex).await?,
            entry_point: Some(vertex.entry_point()),
            compilation_options: Default::default(),
            buffers: &[Some(wgpu::VertexBufferLayout {
                array_stride: size_of_val(&scene::CORNERS[0]) as u64,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: &wgpu::vertex_attr_array![0 => Float32x2],
            })],
        },
        fragment: Some(wgpu::FragmentState {
            module: &route.module(device, fragment).await?,
            entry_point: Some(fragment.entry_point()),
            compilation_options: Default::default(),
            targets: &[Some(wgpu::TextureFormat::Rgba8Unorm.into())],
        }),
        primitive: wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::TriangleStrip,
            ..Default::default()
        },
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    }))
}

fn render(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    record: impl FnOnce(&mut wgpu::RenderPass),
) -> Result<Vec<u8>> {
    let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC;
    let target = device.create_texture(&scene::square(SIDE, usage));
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: (SIDE * SIDE * 4).into(),
        usage: BufferUsages::COPY_DST | BufferUsages::MAP_READ,
        mapped_at_creation: false,
    });

    let mut encoder = device.create_command_encoder(&Default::default());
    record(&mut encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &target.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations {
                load: wgpu::LoadOp::Clear(wgpu::Color::BLACK),
                store: wgpu::StoreOp::Store,
            },
        })],
        ..Default::default()
    }));
    let layout =
        wgpu::TexelCopyBufferLayout { bytes_per_row: Some(SIDE * 4), ..Default::default() };
    let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
    encoder.copy_texture_to_buffer(target.as_image_copy(), destination, target.size());
    queue.submit([encoder.finish()]);

    // A failure to map shows in `get_mapped_range`.
    buffer.map_async(wgpu::MapMode::Read, .., |_| ());
    device.poll(wgpu::PollType::wait_indefinitely())?;
    Ok(buffer.get_mapped_range(..)?.to_vec())
}
