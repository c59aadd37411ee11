//! DXC's notes on structures and functions: names, offsets, semantics and what HLSL's types were.

use bake_interface::Scalar;
use rustc_hash::FxHashMap;

use crate::llvm::{Type, TypeKind};
use crate::read::bitcode::{Module, Node, Value};

const STRUCTURES: u32 = 0;
const FUNCTIONS: u32 = 1;

pub struct Annotations<'a> {
    pub module: &'a Module,
    structures: FxHashMap<Type, Node<'a>>,
    functions: FxHashMap<Value, Node<'a>>,
}

/// The note on a field or parameter. It may be missing.
#[derive(Clone, Copy)]
pub struct Field<'a>(pub Node<'a>);

#[derive(Clone, Copy, PartialEq)]
pub struct Matrix {
    pub rows: u32,
    pub columns: u32,
    pub row_major: bool,
}

impl<'a> Annotations<'a> {
    pub fn new(module: &'a Module) -> Self {
        // Each list is a tag, and then pairs of a subject and its note.
        let pairs = |tag| {
            let lists = module.named("dx.typeAnnotations").items();
            let lists = lists.filter(move |list| list.at(0).number() == Some(tag));
            let pairs = lists.flat_map(|it| it.items().skip(1).zip(it.items().skip(2)).step_by(2));
            pairs.filter_map(|(subject, note)| Some((subject.value()?, note)))
        };
        let structures = pairs(STRUCTURES).map(|(value, note)| (module.type_of(value), note));
        Self { module, structures: structures.collect(), functions: pairs(FUNCTIONS).collect() }
    }

    pub fn fields(&self, structure: Type) -> impl Iterator<Item = (Type, Field<'a>)> + use<'a> {
        let types = match self.module.types.kind(structure) {
            TypeKind::Struct { fields, .. } => &fields[..],
            _ => &[],
        };
        // The first item is the structure's size.
        let note = self.structures.get(&structure).copied().unwrap_or(self.module.named(""));
        types.iter().enumerate().map(move |(index, &ty)| (ty, Field(note.at(index + 1))))
    }

    /// Those with this name in the source, in the module's order.
    pub fn structures_named(&self, name: &str) -> Vec<Type> {
        let mut found = Vec::from_iter(self.structures.keys().copied());
        found.retain(|&it| source_name(self.module.struct_name(it)) == name);
        found.sort_unstable();
        found
    }

    /// Of every structure and function, in no order.
    pub fn all_fields(&self) -> Vec<Field<'a>> {
        let fields = self.structures.keys().flat_map(|&it| self.fields(it)).map(|(_, field)| field);
        let parameters = self.functions.keys().flat_map(|&it| self.parameters(it));
        fields.chain(parameters.map(|(.., field)| field)).collect()
    }

    /// Its size in a constant buffer.
    pub fn size(&self, structure: Type) -> Option<u32> {
        self.structures.get(&structure)?.at(0).number()
    }

    /// The result and then each parameter: its type, DXC's number for its direction, and its note.
    pub fn parameters(&self, function: Value) -> Vec<(Type, u32, Field<'a>)> {
        let types = &self.module.types;
        let signature = types.kind(self.module.types.pointee(self.module.type_of(function)).0);
        let (TypeKind::Function { result, parameters }, Some(notes)) =
            (signature, self.functions.get(&function))
        else {
            return Vec::new();
        };
        let held = |&ty: &Type| match *types.kind(ty) {
            TypeKind::Pointer { pointee, .. } => pointee,
            _ => ty,
        };
        let all = [result].into_iter().chain(parameters).map(held).zip(notes.items());
        all.map(|(ty, it)| (ty, it.at(0).number().unwrap_or(0), Field(it.at(1)))).collect()
    }
}

impl<'a> Field<'a> {
    pub fn matrix(self) -> Option<Matrix> {
        let matrix = self.0.tagged(2);
        let size = |index| matrix.at(index).number().filter(|size| (1..=4).contains(size));
        Some(Matrix { rows: size(0)?, columns: size(1)?, row_major: matrix.at(2).is_true() })
    }

    /// Its offset in a constant buffer.
    pub fn offset(self) -> Option<u32> {
        self.0.tagged(3).number()
    }

    pub fn semantic(self) -> Option<&'a str> {
        self.0.tagged(4).text()
    }

    /// Bit fields that share a word are one field, named after the first.
    pub fn name(self) -> &'a str {
        self.0.tagged(11).at(0).tagged(6).text().or(self.0.tagged(6).text()).unwrap_or_default()
    }

    pub fn scalar(self) -> Option<Scalar> {
        scalar(self.0.tagged(7).number()?)
    }
}

impl Matrix {
    /// How many vectors it is stored as, and their length.
    pub fn vectors(self) -> (u32, u32) {
        if self.row_major { (self.rows, self.columns) } else { (self.columns, self.rows) }
    }
}

/// Whether anything in a high-level module is `precise`. With `-Gis` all is, and nothing is fast.
pub fn asks_for_precision(module: &Module) -> bool {
    Annotations::new(module).all_fields().iter().any(|field| field.0.tagged(8).is_true())
        || module.instructions.iter().any(|it| module.attached(it, "dx.precise").exists())
        || module.instructions.iter().all(|it| !it.is_fast)
        || module.names.values().any(|name| name.starts_with("dx.attribute.precise"))
        || module.attribute("dx.precise").is_some()
}

/// From DXIL's component type.
pub fn scalar(component: u32) -> Option<Scalar> {
    Some(match component {
        1 => Scalar::Bool,
        2 => Scalar::I16,
        3 => Scalar::U16,
        4 => Scalar::I32,
        5 | 17 | 18 => Scalar::U32,
        6 => Scalar::I64,
        7 => Scalar::U64,
        8 | 11 | 12 => Scalar::F16,
        9 | 13 | 14 => Scalar::F32,
        10 | 15 | 16 => Scalar::F64,
        _ => return None,
    })
}

/// The 32-bit scalar that holds a 16-bit one.
pub fn widened(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::F16 => Scalar::F32,
        Scalar::I16 => Scalar::I32,
        Scalar::U16 => Scalar::U32,
        _ => scalar,
    }
}

/// A structure's name as the source has it, with its namespaces and template arguments.
pub fn source_name(name: &str) -> &str {
    let prefixes = ["hostlayout.", "dx.alignment.legacy.", "struct.", "class."];
    let name = prefixes.iter().fold(name, |name, prefix| name.strip_prefix(prefix).unwrap_or(name));
    // LLVM numbers types that share a name.
    name.split_once('.').map_or(name, |(own, _)| own)
}
