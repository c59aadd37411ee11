//! Describes the shader in the module's metadata, and has the module written.

use bake_interface::RegisterClass;

use super::{Dependencies, Element, Features, Resource, ResourceKind, Shader, Signature};
use crate::llvm::Metadata::{self, Node, Null, Text};
use crate::llvm::{Constant, Module, Type, TypeKind, write_bitcode};

/// The validator version whose rules for flags and container parts we follow is 1.8.
const VALIDATOR_MINOR: u32 = 8;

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

impl Shader {
    pub fn bitcode(&mut self, features: &Features, dependencies: &Dependencies) -> Vec<u32> {
        let model = Node(vec![Text(self.stage.kind().1.into()), int(6), int(self.minor)]);
        let mut named = vec![
            ("llvm.ident", vec![Node(vec![Text("bake".into())])]),
            ("dx.version", vec![ints([1, self.minor])]),
            ("dx.valver", vec![ints([1, VALIDATOR_MINOR])]),
            ("dx.shaderModel", vec![model]),
        ];
        let resources = self.resource_lists();
        if !self.resources.is_empty() {
            named.push(("dx.resources", vec![resources.clone()]));
        }
        if self.inputs.scalar_count() + self.outputs.scalar_count() > 0 {
            named.push(("dx.viewIdState", vec![self.view_state(features, dependencies)]));
        }
        let entry = vec![
            Metadata::Function(0),
            Text(self.functions[0].name.clone()),
            list(vec![signature(&self.inputs), signature(&self.outputs), Null]),
            resources,
            self.properties(features),
        ];
        named.push(("dx.entryPoints", vec![Node(entry)]));
        let layout = if features.uses_native_widths() { NATIVE_LAYOUT } else { PADDED_LAYOUT };
        write_bitcode(&mut self.module, &self.functions, named, layout)
    }

    /// Pairs of a tag and a value.
    fn properties(&self, features: &Features) -> Metadata {
        const FLAGS: u32 = 0;
        const THREADS: u32 = 4;
        let mut properties = Vec::new();
        if features.flags != 0 {
            properties.extend([int(FLAGS), Metadata::Scalar(Type::I64, features.flags)]);
        }
        if let Some(threads) = self.stage.threads() {
            properties.extend([int(THREADS), ints(threads)]);
        }
        list(properties)
    }

    fn resource_lists(&mut self) -> Metadata {
        let mut classes: [Vec<Metadata>; 4] = Default::default();
        for resource in &self.resources {
            let class = &mut classes[resource.view.class_number() as usize];
            class.push(resource_record(&mut self.module, class.len() as u32, resource));
        }
        list(classes.map(list).into())
    }

    fn view_state(&mut self, features: &Features, dependencies: &Dependencies) -> Metadata {
        let (inputs, outputs) = (self.inputs.scalar_count(), self.outputs.scalar_count());
        let mut words = vec![inputs, outputs];
        if features.uses_view_id() {
            words.extend(Dependencies::words(dependencies.on_view, outputs));
        }
        for &set in &dependencies.on_input[..inputs as usize] {
            words.extend(Dependencies::words(set, outputs));
        }
        let ty = self.module.types.array(Type::I32, words.len() as u32);
        let words = Constant::Array(words.into_iter().map(u64::from).collect());
        Node(vec![Metadata::Value(self.module.constant(ty, words))])
    }
}

fn signature(signature: &Signature) -> Metadata {
    const USED_COLUMNS: u32 = 3;
    let record = |(id, element): (u32, &Element)| {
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
            if element.used == 0 { Null } else { ints([USED_COLUMNS, element.used]) },
        ])
    };
    list((0..).zip(&signature.elements).map(record).collect())
}

fn resource_record(module: &mut Module, id: u32, resource: &Resource) -> Metadata {
    const ELEMENT_TYPE: u32 = 0;
    const STRIDE: u32 = 1;
    const WIDE_ATOMICS: u32 = 3;
    let view = resource.view;
    let symbol = symbol_type(module, resource);
    let mut fields = vec![
        int(id),
        Metadata::Value(module.constant(symbol, Constant::Undefined)),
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

/// The type of the variable that HLSL would declare. Tools read a texel's width from it.
fn symbol_type(module: &mut Module, resource: &Resource) -> Type {
    let (view, types) = (resource.view, &mut module.types);
    let (access, kind) = (if view.is_writable() { "RW" } else { "" }, view.kind);
    let one = match view.texel {
        Some((ty, length)) => {
            let element = ty.in_code();
            let name = if element.is_float() { "float" } else { "int" };
            if length == 1 {
                types.structure(&format!("class.{access}{kind:?}<{name}>"), &[element])
            } else {
                let texel = types.intern(TypeKind::Vector { element, length });
                let name = format!("class.{access}{kind:?}<vector<{name}, {length}> >");
                types.structure(&name, &[texel])
            }
        }
        None if view.bytes > 0 => {
            let words = types.array(Type::I32, view.bytes.div_ceil(4));
            types.structure(&format!("class.{access}{kind:?}<Bytes{}>", view.bytes), &[words])
        }
        None if view.compares => types.structure("struct.SamplerComparisonState", &[Type::I32]),
        None => types.structure(&format!("struct.{access}{kind:?}"), &[Type::I32]),
    };
    let whole = match resource.count {
        Some(1) => one,
        count => types.array(one, count.unwrap_or(0)),
    };
    types.pointer(whole, 0)
}
