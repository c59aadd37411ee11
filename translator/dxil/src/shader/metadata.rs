//! Describes the shader in the module's metadata, and has the module written.

use bake_interface::{RegisterClass, WaveSize};

use super::{Dependencies, Element, Features, Program, Resource, ResourceKind, Signature, Stage};
use crate::llvm::Metadata::{self, Node, Null, Text};
use crate::llvm::{Constant, Module, Type, write_bitcode};

const NATIVE_LAYOUT: &str =
    "e-m:e-p:32:32-i1:32-i8:8-i16:16-i32:32-i64:64-f16:16-f32:32-f64:64-n8:16:32:64";
const PADDED_LAYOUT: &str =
    "e-m:e-p:32:32-i1:32-i8:32-i16:32-i32:32-i64:64-f16:32-f32:32-f64:64-n8:16:32:64";

fn int(number: u32) -> Metadata {
    Metadata::Scalar(Type::I32, number.into())
}

fn byte(number: u32) -> Metadata {
    Metadata::Scalar(Type::I8, number.into())
}

fn flag(truth: bool) -> Metadata {
    Metadata::Scalar(Type::I1, truth.into())
}

fn ints(numbers: impl IntoIterator<Item = u32>) -> Metadata {
    list(numbers.into_iter().map(int).collect())
}

/// DXIL spells a list with nothing in it as null.
fn list(items: Vec<Metadata>) -> Metadata {
    if items.iter().all(|item| matches!(item, Null)) { Null } else { Node(items) }
}

impl Program {
    /// With `has_sources` it is the module for debuggers, which has the same code.
    pub fn bitcode(
        &mut self,
        features: &Features,
        dependencies: &Dependencies,
        has_sources: bool,
    ) -> Vec<u32> {
        let model = Node(vec![Text(self.stage.profile().1.into()), int(6), int(self.minor)]);
        let mut named = vec![
            ("llvm.ident", vec![Node(vec![Text("bake".into())])]),
            ("dx.version", vec![ints([1, self.minor])]),
            ("dx.valver", vec![ints(<[u32; 2]>::from(crate::VALIDATOR_VERSION))]),
            ("dx.shaderModel", vec![model]),
        ];
        let resources = self.resource_lists();
        if !self.resources.is_empty() {
            named.push(("dx.resources", vec![resources.clone()]));
        }
        if let Some(state) = self.view_state(features, dependencies) {
            named.push(("dx.viewIdState", vec![state]));
        }
        let signatures = list([&self.inputs, &self.outputs, &self.patch].map(signature).into());
        let (function, name) = (Metadata::Function(0), Text(self.functions[0].name.clone()));
        let mut properties = Vec::new();
        if features.flags != 0 {
            const FLAGS: u32 = 0;
            properties.extend([int(FLAGS), Metadata::Scalar(Type::I64, features.flags)]);
        }
        let entries = if self.stage.is_ray() {
            named.push(("dx.typeAnnotations", vec![self.parameter_directions()]));
            vec![
                Node(vec![Null, Text(String::new()), Null, resources, list(properties)]),
                Node(vec![function, name, Null, Null, Node(self.stage_properties())]),
            ]
        } else {
            properties.extend(self.stage_properties());
            properties.extend(self.wave_size_property().into_iter().flatten());
            vec![Node(vec![function, name, signatures, resources, list(properties)])]
        };
        named.push(("dx.entryPoints", entries));
        let layout = if features.uses_native_widths() { NATIVE_LAYOUT } else { PADDED_LAYOUT };
        let mut files = Vec::new();
        if has_sources {
            named.extend(self.source_lists());
            files.extend(self.sources.iter().map(|file| file.name.as_str()));
        }
        write_bitcode(&mut self.module, &self.functions, named, layout, &files)
    }

    /// The sources, and the command line that DXC would have been given.
    fn source_lists(&self) -> [(&'static str, Vec<Metadata>); 4] {
        let texts = |texts: &[&str]| Node(texts.iter().map(|&it| Text(it.into())).collect());
        let contents = self.sources.iter().map(|file| texts(&[&file.name, &file.text]));
        let profile = format!("{}_6_{}", self.stage.profile().1, self.minor);
        let arguments = ["-T", &profile, "-E", &self.functions[0].name];
        [
            ("dx.source.contents", contents.collect()),
            ("dx.source.defines", vec![texts(&[])]),
            ("dx.source.mainFileName", vec![texts(&[&self.sources[0].name])]),
            ("dx.source.args", vec![texts(&arguments[..if self.stage.is_ray() { 2 } else { 4 }])]),
        ]
    }

    /// The stage's entry-point properties, as pairs of a tag and a value.
    fn stage_properties(&self) -> Vec<Metadata> {
        const GEOMETRY: u32 = 1;
        const DOMAIN: u32 = 2;
        const HULL: u32 = 3;
        const THREADS: u32 = 4;
        const AUTOMATIC_SPACE: u32 = 5;
        const PAYLOAD_SIZE: u32 = 6;
        const ATTRIBUTE_SIZE: u32 = 7;
        const KIND: u32 = 8;
        const MESH: u32 = 9;
        const AMPLIFICATION: u32 = 10;
        match self.stage {
            Stage::Vertex | Stage::Pixel { .. } => Vec::new(),
            Stage::Compute { threads } => vec![int(THREADS), ints(threads)],
            Stage::Geometry(it) => {
                let state = [it.input, it.vertices, it.streams, it.topology, it.instances];
                vec![int(GEOMETRY), ints(state)]
            }
            Stage::Domain(it) => vec![int(DOMAIN), ints([it.domain as u32, it.input_points])],
            Stage::Hull(it) => {
                let mut state = vec![Metadata::Function(1)];
                state.extend([it.input_points, it.output_points, it.domain as u32].map(int));
                state.extend([it.partitioning, it.primitive].map(int));
                let highest_factor = 64f32;
                state.push(Metadata::Scalar(Type::F32, highest_factor.to_bits().into()));
                vec![int(HULL), Node(state)]
            }
            Stage::Mesh(it) => {
                let mut state = vec![ints(it.threads)];
                state.extend([it.vertices, it.primitives, it.topology, it.payload_size].map(int));
                vec![int(MESH), Node(state)]
            }
            Stage::Amplification { threads, payload_size } => {
                vec![int(AMPLIFICATION), Node(vec![ints(threads), int(payload_size)])]
            }
            Stage::Ray(ray) => {
                let mut tags = vec![KIND, ray.kind as u32];
                tags.extend(ray.payload_size.into_iter().flat_map(|size| [PAYLOAD_SIZE, size]));
                tags.extend(ray.attribute_size.into_iter().flat_map(|size| [ATTRIBUTE_SIZE, size]));
                tags.into_iter().chain([AUTOMATIC_SPACE]).map(int).chain([ints([0])]).collect()
            }
        }
    }

    fn wave_size_property(&self) -> Option<[Metadata; 2]> {
        const ONE_SIZE: u32 = 11;
        const RANGE: u32 = 23;
        let WaveSize { min, max, preferred, .. } = self.wave_size?;
        Some(match self.minor {
            ..8 => [int(ONE_SIZE), ints([min])],
            _ if min == max => [int(RANGE), ints([min, 0, 0])],
            _ => [int(RANGE), ints([min, max, preferred.unwrap_or(0)])],
        })
    }

    /// Marks the result as `out`, the payload as `inout` and the attributes as `in`.
    fn parameter_directions(&self) -> Metadata {
        const OF_FUNCTIONS: u32 = 1;
        const IN: u32 = 0;
        const OUT: u32 = 1;
        const BOTH: u32 = 2;
        let directions = &[OUT, BOTH, IN][..=self.functions[0].parameters.len()];
        let describe = |&way: &u32| Node(vec![int(way), Node(Vec::new()), Node(Vec::new())]);
        let described = Node(directions.iter().map(describe).collect());
        Node(vec![int(OF_FUNCTIONS), Metadata::Function(0), described])
    }

    fn resource_lists(&mut self) -> Metadata {
        let mut classes: [Vec<Metadata>; 4] = Default::default();
        for resource in &self.resources {
            let class = &mut classes[resource.view.class_number() as usize];
            class.push(resource_record(&mut self.module, class.len() as u32, resource));
        }
        list(classes.map(list).into())
    }

    fn view_state(&mut self, features: &Features, dependencies: &Dependencies) -> Option<Metadata> {
        let mut words = vec![self.inputs.scalar_count(0)];
        for table in dependencies.tables(self) {
            words.push(table.stated_scalars);
            words.extend(table.on_view().filter(|_| features.uses_view_id()));
            words.extend(table.on_inputs(table.input_scalars));
        }
        if words.iter().all(|&word| word == 0) {
            return None;
        }
        let words = self.module.table(Type::I32, words.into_iter().map(u64::from).collect());
        Some(Node(vec![Metadata::Value(words)]))
    }
}

fn signature(signature: &Signature) -> Metadata {
    const STREAM: u32 = 0;
    const USED_COLUMNS: u32 = 3;
    let record = |(id, element): (u32, &Element)| {
        let tags = [[STREAM, element.stream], [USED_COLUMNS, element.used]];
        Node(vec![
            int(id),
            Text(element.semantic.clone()),
            byte(element.ty as u32),
            byte(element.system_value as u32),
            ints((0..element.rows).map(|row| element.index + row)),
            byte(element.interpolation as u32),
            int(element.rows),
            byte(element.columns),
            int(element.row.unwrap_or(u32::MAX)),
            byte(element.row.map_or(u32::MAX, |_| element.column)),
            ints(tags.into_iter().filter(|&[_, value]| value != 0).flatten()),
        ])
    };
    list((0..).zip(&signature.elements).map(record).collect())
}

fn resource_record(module: &mut Module, id: u32, resource: &Resource) -> Metadata {
    const ELEMENT_TYPE: u32 = 0;
    const STRIDE: u32 = 1;
    const WIDE_ATOMICS: u32 = 3;
    let view = resource.view;
    let class = resource.class_type(&mut module.types);
    let whole = resource.whole_type(&mut module.types, class);
    let pointer = module.types.pointer(whole, 0);
    let symbol = match resource.symbol {
        Some(global) if module.type_of(global) == pointer => global,
        Some(global) => module.constant(pointer, Constant::Cast(global)),
        None => module.constant(pointer, Constant::Undefined),
    };
    let mut fields = vec![
        int(id),
        Metadata::Value(symbol),
        Text(resource.name.clone()),
        int(resource.register.space),
        int(resource.register.index),
        int(resource.count.unwrap_or(u32::MAX)),
    ];
    match view.class {
        RegisterClass::T => fields.extend([int(view.kind as u32), int(0)]),
        RegisterClass::U => {
            fields.push(int(view.kind as u32));
            fields.extend([view.coherent, view.has_counter, view.rasteriser_ordered].map(flag));
        }
        RegisterClass::B => fields.push(int(view.bytes)),
        RegisterClass::S => fields.push(int(view.compares.into())),
    }
    let mut tags = match (view.kind, view.texel) {
        (_, Some((ty, _))) => vec![ELEMENT_TYPE, ty as u32],
        (ResourceKind::StructuredBuffer, _) => vec![STRIDE, view.bytes],
        (ResourceKind::RaytracingAccelerationStructure, _) => {
            vec![ELEMENT_TYPE, super::ComponentType::I32 as u32]
        }
        _ => Vec::new(),
    };
    if resource.has_wide_atomics {
        tags.extend([WIDE_ATOMICS, 1]);
    }
    fields.push(ints(tags));
    Node(fields)
}
