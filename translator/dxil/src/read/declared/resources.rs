//! Every resource of the source, in order, and which of them DXIL's records stand for.

use std::ops::Range;

use bake_interface::{Count, Register, RegisterClass, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::annotations::{Annotations, source_name};
use super::blocks::{Blocks, Packing, block, element_name, padded_size};
use super::declaration::{Declaration, words};
use super::indexed::indexed_ranges;
use super::plain_name;
use super::records::{Kind, Record, View, records};
use crate::llvm::{self, TypeKind};
use crate::read::attributes::{Attributes, GlobalAttributes, Role};
use crate::read::bitcode::{Definition, Module, Value};
use crate::read::error::{Result, only_vulkan, unsupported};

const GLOBALS: &str = "$Globals";
/// Of the resources in one structure or array of structures.
const MAX_NESTED: usize = 10_000;

pub struct Resources {
    pub all: Vec<Declaration>,
    /// Each record of the DXIL, its index in `all`, and the element of that which it starts at.
    pub used: Vec<(Record, usize, u32)>,
}

struct Lister<'a> {
    annotations: &'a Annotations<'a>,
    attributes: &'a Attributes,
    used: &'a [Record],
    named: FxHashSet<Value>,
    indexed: FxHashMap<llvm::Type, Vec<Range<u32>>>,
    seen: FxHashMap<(String, bool), usize>,
    all: Vec<Declaration>,
}

impl Resources {
    /// `source` is the high-level module, and `used` are the DXIL's records, with their names.
    pub fn new(source: &Module, used: Vec<Record>, attributes: &Attributes) -> Result<Self> {
        let annotations = &Annotations::new(source);
        let (named, indexed) = (named_globals(source), indexed_ranges(annotations));
        let (seen, all) = Default::default();
        let mut lister = Lister { annotations, attributes, used: &used, named, indexed, seen, all };
        lister.list()?;
        let mut resources = Self { all: lister.all, used: Vec::new() };
        used.into_iter().try_for_each(|record| resources.claim(record))?;
        Ok(resources)
    }

    fn claim(&mut self, record: Record) -> Result<()> {
        let (class, index, space) = (record.view.class, record.index, record.space.unwrap_or(0));
        // DXC splits an array in a `cbuffer` into its elements.
        if let Some((name, element)) = record.name.rsplit_once('.')
            && let Ok(element) = element.parse::<u32>()
            && let Some(at) = self.all.iter().position(|it| it.is_nested && it.record_name == name)
        {
            let array = &mut self.all[at];
            (array.view, array.is_named, array.is_used) = (record.view, true, true);
            array.register = array.index.map(|index| Register { class, index, space });
            self.used.push((record, at, element));
            return Ok(());
        }
        let fits = |it: &Declaration| {
            it.record_name == record.name
                && (it.view.class, it.view.kind, it.register) == (class, record.view.kind, None)
                && (it.is_nested
                    || it.index.is_none()
                    || (it.index, it.space.unwrap_or(0)) == (index, space))
        };
        let mut namesakes = Vec::from_iter((0..self.all.len()).filter(|&at| fits(&self.all[at])));
        // Namespaces may share a name. DXIL lists them in order, and only those that are named.
        if namesakes.len() > 1 {
            namesakes.retain(|&at| self.all[at].is_named);
        }
        let at = namesakes.first().copied().unwrap_or_else(|| {
            self.all.push(Declaration::new(&record.name, record.view, record.count));
            self.all.len() - 1
        });
        let declaration = &mut self.all[at];
        if declaration.is_nested {
            (declaration.view, declaration.count) = (record.view, record.count);
            declaration.index = declaration.index.and(index);
        }
        if declaration.block.is_none() {
            declaration.block = words(&record.view, "");
        }
        declaration.view.has_counter |= record.view.has_counter;
        declaration.register = index.map(|index| Register { class, index, space });
        (declaration.is_named, declaration.is_used) = (true, true);
        self.used.push((record, at, 0));
        Ok(())
    }

    /// Fails if one of several resources with one name is used, and nothing says which.
    pub fn check_namesakes(&self) -> Result<()> {
        let is_open = |it: &&Declaration| it.is_named && it.index.is_none();
        let key = |it: &Declaration| (it.record_name.clone(), it.view.class, it.view.kind);
        let (used, unused): (Vec<_>, Vec<_>) =
            self.all.iter().filter(is_open).partition(|it| it.is_used);
        let used = FxHashSet::from_iter(used.into_iter().map(key));
        match unused.into_iter().find(|it| used.contains(&key(it))) {
            Some(it) => {
                unsupported(format!("several resources called `{}` with no register", it.name))
            }
            None => Ok(()),
        }
    }
}

/// The globals that any function's code mentions.
fn named_globals(module: &Module) -> FxHashSet<Value> {
    let operands = module.instructions.iter().flat_map(|instruction| &instruction.operands);
    let base = |&value: &Value| match module.definition(value) {
        Definition::Variable { .. } => Some(value),
        Definition::Expression(_, operands) => operands.first().copied(),
        _ => None,
    };
    operands.filter_map(base).collect()
}

impl Lister<'_> {
    /// The module has a global for each uniform, in the source's order. A constant buffer stands
    /// where its first member does.
    fn list(&mut self) -> Result<()> {
        let module = self.annotations.module;
        let records = records(module)?;
        let (buffers, views): (Vec<_>, Vec<_>) =
            records.iter().partition(|record| record.view.kind == Kind::Constants);
        let views = FxHashMap::from_iter(views.iter().filter_map(|it| Some((it.symbol?, *it))));
        let mut owners = FxHashMap::<&str, Vec<usize>>::default();
        for (at, buffer) in buffers.iter().enumerate() {
            for (_, field) in self.annotations.fields(buffer.ty) {
                owners.entry(field.name()).or_default().push(at);
            }
        }
        let mut is_listed = vec![false; buffers.len()];
        let is_empty = |&at: &usize| self.annotations.fields(buffers[at].ty).next().is_none();
        let mut empty = Vec::from_iter((0..buffers.len()).rev().filter(is_empty));
        for &variable in &module.variables {
            let (ty, space) = module.types.pointee(module.type_of(variable));
            let (mangled, name) = (module.name(variable), plain_name(module.name(variable)));
            let is_static = matches!(
                module.definition(variable),
                Definition::Variable { initialiser: Some(_), .. }
            );
            if space != 0 || is_static || mangled == name {
                continue;
            }
            let attributes = self.attributes_of(name, false);
            if let Some(record) = views.get(&variable) {
                self.add_view(record, attributes)?;
                continue;
            }
            let scope = mangled.split('@').nth(1).unwrap_or_default();
            let candidates = owners.get(name).map_or(&[][..], |it| it);
            let named = |wanted: &str| {
                let namesakes = candidates.iter().copied().filter(|&at| buffers[at].name == wanted);
                namesakes.min_by_key(|&at| is_listed[at])
            };
            let is_whole = View::of_type(module, module.innermost(ty))
                .is_some_and(|it| it.kind == Kind::Constants);
            let owner =
                if is_whole { named(name) } else { named(scope).or_else(|| named(GLOBALS)) };
            let Some(at) = owner else { continue };
            // An empty buffer has no member to stand at, so it goes before the next one.
            while let Some(before) = empty.pop_if(|before| *before < at) {
                is_listed[before] = true;
                self.add_constants(buffers[before], None)?;
            }
            let is_first = !std::mem::replace(&mut is_listed[at], true);
            match attributes.role {
                _ if is_whole => self.add_constants(buffers[at], Some(attributes))?,
                Role::Bound => {
                    if is_first {
                        self.add_constants(buffers[at], None)?;
                    }
                    self.add_nested(
                        name,
                        ty,
                        &mut attributes.clone(),
                        self.named.contains(&variable),
                    )?;
                }
                // Vulkan takes it out of `$Globals`, which moves any other members.
                _ if self.annotations.fields(buffers[at].ty).count() > 1 => {
                    return only_vulkan("the push constants would share `$Globals`");
                }
                _ => self.add_constants(buffers[at], Some(attributes))?,
            }
        }
        let mut rest = buffers.iter().zip(is_listed).filter(|(_, is_listed)| !is_listed);
        rest.try_for_each(|(buffer, _)| self.add_constants(buffer, None))
    }

    fn attributes_of(&mut self, name: &str, is_block: bool) -> GlobalAttributes {
        let nth = self.seen.entry((name.into(), is_block)).and_modify(|it| *it += 1).or_default();
        self.attributes.global(name, is_block, *nth)
    }

    fn declaration(&self, record: &Record, attributes: GlobalAttributes) -> Declaration {
        let is_named = record.symbol.is_some_and(|symbol| self.named.contains(&symbol));
        let plain = Declaration::new(&record.name, record.view, record.count);
        Declaration {
            space: record.space.filter(|_| record.name != GLOBALS),
            index: record.index,
            is_named,
            attributes,
            ..plain
        }
    }

    fn add_view(&mut self, record: &Record, attributes: GlobalAttributes) -> Result<()> {
        let mut declaration = self.declaration(record, attributes);
        self.describe_view(&mut declaration, record.ty)?;
        self.all.push(declaration);
        Ok(())
    }

    fn describe_view(&self, declaration: &mut Declaration, ty: llvm::Type) -> Result<()> {
        let class = source_name(self.annotations.module.struct_name(ty));
        let (class, view) = (class.split('<').next().unwrap_or_default(), &mut declaration.view);
        view.has_counter = class.starts_with("Append") || class.starts_with("Consume");
        let mut element = None;
        if view.kind == Kind::Structured {
            let whole = Blocks::new(self.annotations, Packing::Structured).block(ty)?;
            element = whole.members.into_iter().next().map(|member| member.ty);
        }
        // A layout that does not come to DXC's stride would mislead the host.
        declaration.block = match element.filter(|it| [0, padded_size(it)].contains(&view.size)) {
            Some(element) => {
                let (name, stride) =
                    (format!("{class}.{}", element_name(&element)), padded_size(&element));
                let array = Type::Array { element: Box::new(element), length: None, stride };
                Some(block(&name, vec![("", 0, array)]))
            }
            None => words(view, class),
        };
        Ok(())
    }

    /// `variable` is for a buffer that is one variable of the source, and not a `cbuffer`.
    fn add_constants(&mut self, record: &Record, variable: Option<GlobalAttributes>) -> Result<()> {
        let mut contents = Blocks::new(self.annotations, Packing::Constant).block(record.ty)?;
        contents.name.clone_from(&record.name);
        if record.name == GLOBALS && contents.members.is_empty() {
            return Ok(());
        }
        let is_variable = variable.is_some();
        let attributes = variable.unwrap_or_else(|| self.attributes_of(&record.name, true));
        let mut declaration = self.declaration(record, attributes);
        if let Some(member) = contents.members.first().filter(|_| is_variable)
            && let Type::Struct(inner) = &member.ty
        {
            let class = match (declaration.attributes.role, record.view.class) {
                (Role::PushConstants, _) => "PushConstant",
                (Role::ShaderRecord, _) => "ShaderRecordBufferKHR",
                (_, RegisterClass::T) => "TextureBuffer",
                _ => "ConstantBuffer",
            };
            let class = if record.name == GLOBALS || class.starts_with('T') {
                class
            } else {
                "ConstantBuffer"
            };
            declaration.name.clone_from(&member.name);
            let name = format!("{class}.{}", inner.name);
            contents = inner.clone();
            contents.name = name;
        }
        declaration.block = Some(contents);
        declaration.indexed = Some(self.indexed.get(&record.ty).cloned().unwrap_or_default());
        self.all.push(declaration);
        Ok(())
    }

    /// DXC makes a resource of each one inside a structure. They follow on from its registers.
    fn add_nested(
        &mut self,
        name: &str,
        ty: llvm::Type,
        attributes: &mut GlobalAttributes,
        is_named: bool,
    ) -> Result<()> {
        let module = self.annotations.module;
        let is_used_whole = self.used.iter().any(|record| record.name == name);
        let is_bare = !name.contains('.');
        match (View::of_type(module, module.innermost(ty)), module.types.kind(ty)) {
            (Some(view), _) if is_used_whole || is_bare || ty == module.innermost(ty) => {
                let count = match ty == module.innermost(ty) {
                    true => Count::One,
                    false => Count::Array(module.element_count(ty)),
                };
                let mut declaration = Declaration::new(name, view, count);
                self.describe_view(&mut declaration, module.innermost(ty))?;
                let registers = attributes.registers.iter_mut();
                if let Some(register) = registers.into_iter().find(|it| it.class == view.class) {
                    (declaration.space, declaration.index) =
                        (Some(register.space), Some(register.index));
                    register.index = register.index.saturating_add(module.element_count(ty));
                }
                declaration.attributes = attributes.clone();
                attributes.binding = attributes.binding.map(|binding| binding.saturating_add(1));
                self.all.push(Declaration { is_named, is_nested: true, ..declaration });
            }
            _ if self.all.len() > MAX_NESTED => {
                return unsupported(format!("over {MAX_NESTED} resources in structures"));
            }
            (_, &TypeKind::Array { element, length }) => {
                let before = self.all.len();
                for index in 0..length {
                    self.add_nested(&format!("{name}.{index}"), element, attributes, is_named)?;
                    if self.all.len() == before {
                        break;
                    }
                }
            }
            _ => {
                for (inner, field) in
                    self.annotations.fields(ty).filter(|it| it.1.scalar().is_none())
                {
                    self.add_nested(
                        &format!("{name}.{}", field.name()),
                        inner,
                        attributes,
                        is_named,
                    )?;
                }
            }
        }
        Ok(())
    }
}
