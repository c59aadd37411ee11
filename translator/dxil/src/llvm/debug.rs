//! The debug information that maps instructions to source lines, in LLVM 3.7's records.

use super::ir::{Function, Module};
use super::metadata::Metadata::{self, Debug, Node, Null, Number, Scalar, Text};
use super::metadata::MetadataTable;
use super::types::Type;

const FILE: u64 = 16;
const FUNCTION_TYPE: u64 = 19;
const COMPILE_UNIT: u64 = 20;
const SUBPROGRAM: u64 = 21;
const SCOPE_IN_FILE: u64 = 23;

/// The first field of each record says whether the node is distinct from equal ones.
const SHARED: Metadata = Number(0);
const DISTINCT: Metadata = Number(1);
const NO: Metadata = Number(0);
const YES: Metadata = Number(1);

/// Describes the functions, whose main source is the first of `files`. Gives the scope that a
/// line has, by function and then by file.
pub fn describe(
    table: &mut MetadataTable,
    module: &mut Module,
    functions: &[Function],
    files: &[&str],
) -> Vec<Vec<u64>> {
    let file = |name: &str| Debug(FILE, vec![SHARED, Text(name.into()), Text(String::new())]);
    let subprograms = Vec::from_iter(functions.iter().enumerate().map(|(index, function)| {
        let lines = function.instructions().filter_map(|it| module.instruction(it)?.line);
        let first = lines.filter(|line| line.file == 0).map(|line| line.number).min();
        subprogram(index, &function.name, file(files[0]), first.unwrap_or(1))
    }));
    table.name(module, "llvm.dbg.cu", vec![compile_unit(file(files[0]), subprograms.clone())]);

    const WARN_IF_UNEQUAL: u64 = 2;
    let flag = |(name, value): (&str, u64)| {
        Node(vec![Scalar(Type::I32, WARN_IF_UNEQUAL), Text(name.into()), Scalar(Type::I32, value)])
    };
    let flags = [("Dwarf Version", 4), ("Debug Info Version", 3)].map(flag);
    table.name(module, "llvm.module.flags", flags.into());

    let scopes = |subprogram: Metadata| {
        let own = table.add(module, subprogram);
        let within = |name: &&str| Debug(SCOPE_IN_FILE, vec![SHARED, Number(own), file(name), NO]);
        let included = files[1..].iter().map(|name| table.add(module, within(name)));
        std::iter::once(own).chain(included).collect()
    };
    subprograms.into_iter().map(scopes).collect()
}

fn subprogram(index: usize, name: &str, file: Metadata, line: u32) -> Metadata {
    let ty = Debug(FUNCTION_TYPE, vec![SHARED, NO, Node(vec![Null])]);
    let (line, scope, linkage_name) = (Number(line.into()), file.clone(), Null);
    let mut fields = vec![SHARED, scope, Text(name.into()), linkage_name, file, line.clone(), ty];
    let (is_local, is_definition) = (NO, YES);
    fields.extend([is_local, is_definition, line]);
    // It is no method, has no flags, and is not marked as optimised.
    fields.extend([Null, NO, NO, NO, NO]);
    // It has no template parameters, declaration or variables.
    fields.extend([Metadata::Function(index), Null, Null, Null]);
    Debug(SUBPROGRAM, fields)
}

fn compile_unit(file: Metadata, subprograms: Vec<Metadata>) -> Metadata {
    /// DXC gives HLSL this number, and DWARF has none for GLSL that LLVM 3.7 knows.
    const C_PLUS_PLUS: Metadata = Number(4);
    const FULL_INFORMATION: Metadata = Number(1);
    let mut fields = vec![DISTINCT, C_PLUS_PLUS, file, Text("bake".into())];
    // It is not marked as optimised, and has no flags, runtime version or second file.
    fields.extend([NO, Null, NO, Null, FULL_INFORMATION]);
    let (enums, types, globals, imports) = (Node(Vec::new()), Null, Null, Null);
    fields.extend([enums, types, Node(subprograms), globals, imports, NO]);
    Debug(COMPILE_UNIT, fields)
}
