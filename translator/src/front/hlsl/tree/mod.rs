//! Reads the syntax tree that DXC prints, for what neither its DXIL nor its SPIR-V keeps.
//!
//! ```text
//! |-VarDecl 0x55d0 <line:3:22, col:32> col:32 used albedo 'Texture2D':'Texture2D<vector<float, 4> >'
//! | |-RegisterAssignment 0x55e8 <col:41> register(t3, space1)
//! | `-VKBindingAttr 0x5610 <col:3, col:19> 5 2
//! ```

mod loop_tests;
pub(super) mod miscompiled;
mod nodes;
mod ties;
mod unrolled;
pub(super) mod wave_exits;

use hashbrown::HashMap;

use self::nodes::{Node, children, nodes, own_functions};
use super::declarations::{
    Attribute, Declaration, Declarations, Kind, named, read_offset, read_register,
};
use crate::front::tokens::{Token, texts, tokens};

/// Deeper structures and namespaces are passed over.
const MAX_DEPTH: usize = 128;

const WITH_UNDERSCORES: [&str; 7] = [
    "vk::constant_id",
    "vk::counter_binding",
    "vk::image_format",
    "vk::input_attachment_index",
    "vk::post_depth_coverage",
    "vk::push_constant",
    "vk::shader_record_ext",
];

pub(super) struct Tree<'a> {
    pub declarations: Declarations<'a>,
    /// Each call of a function or method that the source does not declare.
    pub intrinsics: Vec<Token<'a>>,
    /// The name of each of Vulkan's attributes, wherever it stands, and the byte offset of one use.
    pub vulkan_attributes: HashMap<String, usize>,
    /// The byte offset of each `packoffset`.
    pub packoffsets: Vec<usize>,
    pub loop_count: usize,
}

impl<'a> Tree<'a> {
    /// `dump` is what `dxc -ast-dump` prints for `text`.
    pub fn read(dump: &'a str, text: &str) -> Self {
        let nodes = nodes(dump, text);
        let of_kind = |kinds: &'static [&str]| nodes.iter().filter(|it| kinds.contains(&it.kind));
        let own = own_functions(&nodes);
        let intrinsic = |node: &Node<'a>| {
            let (text, address) = node.callee()?;
            (!own.contains(address)).then_some(Token { text, start: node.start, opens_line: false })
        };
        let attributes = nodes.iter().filter(|node| node.kind.starts_with("VK"));
        let mut declarations = Vec::new();
        scope(nodes.get(1..).unwrap_or_default(), "", &mut declarations);
        Self {
            declarations: Declarations(declarations),
            intrinsics: of_kind(&["DeclRefExpr", "MemberExpr"]).filter_map(intrinsic).collect(),
            vulkan_attributes: attributes
                .filter_map(|it| Some((it.attribute()?.name, it.first)))
                .collect(),
            packoffsets: of_kind(&["ConstantPacking"]).map(|node| node.start).collect(),
            loop_count: nodes.iter().filter(|node| node.is_loop()).count(),
        }
    }
}

fn scope<'a>(nodes: &[Node<'a>], namespaces: &str, found: &mut Vec<Declaration<'a>>) {
    for (node, inside) in
        children(nodes).filter(|(node, _)| node.depth < MAX_DEPTH && !node.has("implicit"))
    {
        let kind = match node.kind {
            "NamespaceDecl" => {
                scope(inside, &format!("{namespaces}{}::", node.name()), found);
                continue;
            }
            "ClassTemplateDecl" => {
                scope(inside, namespaces, found);
                continue;
            }
            "VarDecl" | "TypedefDecl" | "FieldDecl" | "ParmVarDecl" => Kind::Variable,
            "HLSLBufferDecl" => Kind::Block,
            "CXXRecordDecl" if node.has("definition") => Kind::Struct,
            "FunctionDecl" | "CXXMethodDecl" => Kind::Function,
            _ => continue,
        };
        let name = Token { text: node.name(), start: node.start, opens_line: false };
        let mut declaration =
            Declaration { kind, namespaces: namespaces.into(), ..named(name, node.ty(), &[]) };
        children(inside).for_each(|(child, _)| child.note(&mut declaration));
        if kind != Kind::Variable {
            let inner = if kind == Kind::Struct {
                format!("{namespaces}{}::", name.text)
            } else {
                namespaces.into()
            };
            scope(inside, &inner, &mut declaration.members);
        }
        // A static member takes no room, and a structure inside another can be named from outside.
        declaration.members.retain(|member| !member.ty.contains(&"static"));
        found.extend(declaration.members.extract_if(.., |member| member.kind == Kind::Struct));
        found.push(declaration);
    }
}

impl<'a> Node<'a> {
    /// The words of its type as written, or of a function's result, and its storage class.
    fn ty(&self) -> Vec<&'a str> {
        let written = self.quoted.split('\'').nth(1).unwrap_or_default();
        let written = if self.is_function() { self.result() } else { written };
        let mut words = texts(&Vec::from_iter(tokens(written)));
        words.extend(
            self.quoted
                .rsplit('\'')
                .next()
                .into_iter()
                .flat_map(|it| it.split(' '))
                .find(|&it| it == "static"),
        );
        words.extend((self.kind == "TypedefDecl").then_some("typedef"));
        words.extend(
            self.words.split(' ').find(|&it| it == "tbuffer" && self.kind == "HLSLBufferDecl"),
        );
        words
    }

    /// `VKCounterBindingAttr` is `vk::counter_binding`, and `HLSLShaderAttr` is `shader`.
    fn attribute(&self) -> Option<Attribute<'a>> {
        let own = self.kind.strip_suffix("Attr")?;
        let name = match own.strip_prefix("VK") {
            Some(name) => format!("vk::{name}"),
            None => own.strip_prefix("HLSL")?.into(),
        };
        let mut arguments =
            self.words.split(' ').filter(|&word| !["", "Inherited", "Implicit"].contains(&word));
        let argument = arguments.next().or(self.quoted.split('"').nth(1)).unwrap_or_default();
        let others = [(); 2].map(|()| arguments.next().unwrap_or_default());
        let spelt =
            WITH_UNDERSCORES.iter().find(|it| it.replace('_', "").eq_ignore_ascii_case(&name));
        let name = spelt.map_or_else(|| name.to_ascii_lowercase(), |&it| it.into());
        Some(Attribute { name, argument, others, start: self.start })
    }

    /// Adds what this line says of the declaration that it is in.
    fn note(&self, declaration: &mut Declaration<'a>) {
        let arguments = || Vec::from_iter(tokens(self.words).skip(2));
        match self.kind {
            "RegisterAssignment" => read_register(&arguments(), declaration),
            "ConstantPacking" => {
                let arguments = arguments();
                declaration.packoffset =
                    read_offset(&arguments[..arguments.len().saturating_sub(1)]);
                declaration.has_offset = true;
            }
            "SemanticDecl" => declaration.semantic = self.quoted.split('"').nth(1),
            "public" => declaration.ty.extend(self.ty()),
            "HLSLOutAttr" => declaration.ty.push("out"),
            "HLSLInOutAttr" => declaration.ty.push("inout"),
            "HLSLInAttr" => declaration.ty.push("in"),
            "HLSLVerticesAttr" | "HLSLPrimitivesAttr" => declaration.ty.push("out"),
            "HLSLGroupSharedAttr" => declaration.ty.push("groupshared"),
            "HLSLExportAttr" => declaration.ty.push("export"),
            "HLSLRowMajorAttr" => declaration.ty.push("row_major"),
            "HLSLColumnMajorAttr" => declaration.ty.push("column_major"),
            _ => declaration.attributes.extend(self.attribute()),
        }
    }
}
