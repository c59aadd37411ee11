//! A pass's pipeline, and a draw's render pass.

use std::collections::BTreeMap;
use std::ffi::CString;

use ash::{Device, vk};

use super::objects::Objects;
use super::scope::Scope;
use crate::error::{Error, Result, unsupported};
use crate::job::{Draw, ImageId, Job, Source, Stage};

const MOST_ATTACHMENTS: u32 = 64;

/// A shader module, and what its pipeline stage points to.
pub struct Module {
    pub kind: vk::ShaderStageFlags,
    handle: vk::ShaderModule,
    entry_point: CString,
    entries: Vec<vk::SpecializationMapEntry>,
    values: Vec<u8>,
}

impl Module {
    pub fn new(scope: &mut Scope, stage: &Stage) -> Result<Self> {
        let entry_point = CString::new(stage.entry_point.as_str())
            .map_err(|_| Error::Input("the entry point's name has a NUL in it".into()))?;
        let info = vk::ShaderModuleCreateInfo::default().code(&stage.words);
        let made = unsafe { scope.gpu.device.create_shader_module(&info, None) };
        let handle = scope.own(made, Device::destroy_shader_module)?;
        let (mut entries, mut values) = (Vec::new(), Vec::new());
        for (id, bytes) in &stage.constants {
            let offset = values.len() as u32;
            entries.push(vk::SpecializationMapEntry {
                constant_id: *id,
                offset,
                size: bytes.len(),
            });
            values.extend(bytes);
        }
        Ok(Self { kind: stage.kind, handle, entry_point, entries, values })
    }

    pub fn constants(&self) -> vk::SpecializationInfo<'_> {
        vk::SpecializationInfo::default().map_entries(&self.entries).data(&self.values)
    }

    pub fn stage<'a>(
        &'a self,
        constants: &'a vk::SpecializationInfo,
    ) -> vk::PipelineShaderStageCreateInfo<'a> {
        vk::PipelineShaderStageCreateInfo::default()
            .stage(self.kind)
            .module(self.handle)
            .name(&self.entry_point)
            .specialization_info(constants)
    }
}

pub fn compute(
    scope: &mut Scope,
    module: &Module,
    layout: vk::PipelineLayout,
) -> Result<vk::Pipeline> {
    let constants = module.constants();
    let info =
        vk::ComputePipelineCreateInfo::default().stage(module.stage(&constants)).layout(layout);
    let made =
        unsafe { scope.gpu.device.create_compute_pipelines(Default::default(), &[info], None) };
    scope.own(made.map(|all| all[0]).map_err(|(_, error)| error), Device::destroy_pipeline)
}

/// A draw's attachments. They keep their contents and the general layout throughout.
pub struct Targets {
    pub render_pass: vk::RenderPass,
    pub framebuffer: vk::Framebuffer,
    pub area: vk::Rect2D,
}

impl Targets {
    pub fn new(scope: &mut Scope, job: &Job, objects: &Objects, draw: &Draw) -> Result<Self> {
        if draw.colours.keys().chain(draw.inputs.keys()).any(|&index| index >= MOST_ATTACHMENTS) {
            return unsupported(format!("an attachment past index {MOST_ATTACHMENTS}"));
        }
        let device = &scope.gpu.device;
        let listed = |images: &BTreeMap<u32, ImageId>| -> Vec<_> {
            let count = images.keys().last().map_or(0, |last| last + 1);
            (0..count).map(|index| images.get(&index).copied()).collect()
        };
        let images = [listed(&draw.colours), listed(&draw.inputs)];
        let all = images.iter().flatten().chain([&draw.depth]).flatten();
        let views = Vec::from_iter(all.map(|image| objects.images[image.0].view));
        let format = |image: Option<ImageId>| Some(job.images[image?.0].format);
        let formats = images.map(|list| list.into_iter().map(format).collect());
        let render_pass = render_pass(scope, formats, format(draw.depth))?;

        let [width, height] = draw.size.unwrap_or([1, 1]);
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(render_pass)
            .attachments(&views)
            .width(width)
            .height(height)
            // The layer objects to a shader that chooses a layer when there is only one.
            .layers(if draw.size.is_some() { 1 } else { 2 });
        let made = unsafe { device.create_framebuffer(&info, None) };
        let framebuffer = scope.own(made, Device::destroy_framebuffer)?;
        let area = vk::Extent2D { width, height }.into();
        Ok(Self { render_pass, framebuffer, area })
    }
}

/// One subpass, with these colour and input attachments. They are numbered in that order, and then
/// comes the depth.
pub fn render_pass(
    scope: &mut Scope,
    formats: [Vec<Option<vk::Format>>; 2],
    depth: Option<vk::Format>,
) -> Result<vk::RenderPass> {
    let (layout, mut descriptions) = (vk::ImageLayout::GENERAL, Vec::new());
    let mut attach = |format: Option<vk::Format>| {
        let Some(format) = format else {
            return vk::AttachmentReference { attachment: vk::ATTACHMENT_UNUSED, layout };
        };
        descriptions.push(
            vk::AttachmentDescription::default()
                .format(format)
                .samples(vk::SampleCountFlags::TYPE_1)
                .initial_layout(layout)
                .final_layout(layout),
        );
        vk::AttachmentReference { attachment: descriptions.len() as u32 - 1, layout }
    };
    let [colours, inputs] = formats.map(|list| Vec::from_iter(list.into_iter().map(&mut attach)));
    let depth = attach(depth);
    let subpasses = [vk::SubpassDescription::default()
        .color_attachments(&colours)
        .input_attachments(&inputs)
        .depth_stencil_attachment(&depth)];
    let info = vk::RenderPassCreateInfo::default().attachments(&descriptions).subpasses(&subpasses);
    let made = unsafe { scope.gpu.device.create_render_pass(&info, None) };
    scope.own(made, Device::destroy_render_pass)
}

pub fn graphics(
    scope: &mut Scope,
    modules: &[Module],
    layout: vk::PipelineLayout,
    draw: &Draw,
    (render_pass, colour_count): (vk::RenderPass, u32),
) -> Result<vk::Pipeline> {
    let constants: Vec<_> = modules.iter().map(Module::constants).collect();
    let stages: Vec<_> =
        modules.iter().zip(&constants).map(|(m, values)| m.stage(values)).collect();

    let attribute = |(column, &(location, format)): (u32, _)| vk::VertexInputAttributeDescription {
        location,
        binding: 0,
        format,
        offset: 16 * column,
    };
    let attributes: Vec<_> = (0..).zip(&draw.attributes).map(attribute).collect();
    let buffers =
        [vk::VertexInputBindingDescription::default().stride(16 * attributes.len() as u32)];
    let vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(if attributes.is_empty() { &[] } else { &buffers })
        .vertex_attribute_descriptions(&attributes);
    let (topology, control_points) = match draw.source {
        Source::Triangles | Source::Groups(_) => (vk::PrimitiveTopology::TRIANGLE_LIST, 1),
        Source::Primitives(topology) => (topology, 1),
        Source::Patches(count) => (vk::PrimitiveTopology::PATCH_LIST, count),
    };
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
    let patches =
        vk::PipelineTessellationStateCreateInfo::default().patch_control_points(control_points);

    let [x, y, width, height] = draw.viewport();
    let viewports = [vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 }];
    let [width, height] = draw.size.unwrap_or([1, 1]);
    let scissors = [vk::Extent2D { width, height }.into()];
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let rasteriser = vk::PipelineRasterizationStateCreateInfo::default()
        .rasterizer_discard_enable(draw.size.is_none())
        .front_face(vk::FrontFace::CLOCKWISE)
        .line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(draw.depth.is_some())
        .depth_write_enable(draw.depth.is_some())
        .depth_compare_op(vk::CompareOp::ALWAYS);
    let mut blend = vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA);
    if draw.dual_source {
        blend = blend
            .blend_enable(true)
            .src_color_blend_factor(vk::BlendFactor::ONE)
            .src_alpha_blend_factor(vk::BlendFactor::ONE)
            .dst_color_blend_factor(vk::BlendFactor::SRC1_COLOR)
            .dst_alpha_blend_factor(vk::BlendFactor::SRC1_ALPHA);
    }
    let blends = vec![blend; colour_count as usize];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);

    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&vertex_input)
        .input_assembly_state(&assembly)
        .tessellation_state(&patches)
        .viewport_state(&viewport)
        .rasterization_state(&rasteriser)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .layout(layout)
        .render_pass(render_pass);
    let made =
        unsafe { scope.gpu.device.create_graphics_pipelines(Default::default(), &[info], None) };
    scope.own(made.map(|all| all[0]).map_err(|(_, error)| error), Device::destroy_pipeline)
}
