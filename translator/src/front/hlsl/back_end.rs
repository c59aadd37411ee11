//! HLSL through DXC's own SPIR-V back end, for what DXIL cannot say.

use super::code::{Code, Edits};
use super::declarations::Kind;
use super::dxc::{self, Dxc};
use super::entry_points::entry_function;
use super::mend::{self, Left, Written, arguments, arithmetic};
use super::options::Options;
use super::tree::Tree;
use super::tree::miscompiled::Expressions;
use super::{intrinsics, raw_matrices, refusals};
use crate::diagnostic::Result;
use crate::front::messages::{self, Run};
use crate::front::{Module, long_lists};
use crate::passes::loops;
use crate::spirv::{self, Spirv};
use crate::{Diagnostic, Entry, Preprocessed};

pub(super) fn compile(
    dxc: &Dxc,
    (text, entry): (&Preprocessed, &Entry),
    options: &Options,
    reason: &str,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Module> {
    let said = |log: &str| messages::in_text(messages::from_dxc(&intrinsics::restore(log)), text);
    let parsed = dxc.syntax_tree(text.text(), Some(entry), options)?;
    let errors = if parsed.value.is_none() { said(&parsed.log) } else { Vec::new() };
    let dump = parsed.conclude(errors, diagnostics)?;
    let tree = Tree::read(&dump, text.text());
    let function = entry_function(text, &tree.declarations, entry)?;
    refusals::check_entry(text, function, diagnostics)?;
    refusals::check_globals(text, &tree.declarations, entry)?;
    refusals::check_intrinsics(text, &tree)?;
    // Before 1.8 DXC crashes on the heaps, and early builds of 1.8 refuse them.
    if ["1.5.", "1.6.", "1.7."].iter().any(|old| dxc.version.starts_with(old)) {
        refusals::check_no_heaps(text)?;
    }
    raw_matrices::check(text, &Code::read(text.text()), options)?;

    let mut edits = Edits::default();
    intrinsics::replace_for_dxc(&tree.intrinsics, &mut edits);
    if tree.intrinsics.iter().any(|call| call.text == "RawBufferStore") {
        Expressions::read(&dump, text.text()).convert_address_stores(&mut edits);
    }
    let (run, left) = run(dxc, (text.text(), &tree), edits, entry, options)?;
    if run.value.is_none() && run.log.contains("DescriptorHeap not yet supported") {
        refusals::check_no_heaps(text)?;
    }
    if run.value.is_none() && run.log.contains("Invalid instruction word count") {
        return Err(long_lists::explain(text).into());
    }
    let said = said(&run.log);
    let mut spirv = Spirv::load(&long_lists::check(run.conclude(said, diagnostics)?, text)?)?;
    arithmetic::convert_copied_booleans(&mut spirv)?;
    let (semantics, compiler) = (
        mend::reflected_semantics(&spirv),
        format!("DXC {}, by its SPIR-V back end, since {reason}", dxc.version),
    );
    let mut module = mend::mended(
        Written { spirv, compiler, semantics, left },
        (text, &tree.declarations),
        entry,
        options,
    )?;
    module.annotations.wave_size =
        function.attribute("wavesize").map(|it| bake_dxil::read::wave_size(it.numbers()));
    Ok(module)
}

fn run(
    dxc: &Dxc,
    (text, tree): (&str, &Tree),
    mut edits: Edits,
    entry: &Entry,
    options: &Options,
) -> Result<(Run<Vec<u32>>, Left)> {
    let compile = |edits: &Edits, keep_calls| {
        dxc.compile(&edits.clone().apply(text), entry, options, keep_calls)
    };
    let mut left = Left { legalising: false, offsets: false };
    let mut run = compile(&edits, false)?;
    if run.log.contains("packoffset caused overlap") && remove_offsets(text, tree, &mut edits) {
        (run, left.offsets) = (compile(&edits, false)?, true);
    }
    let Some(words) = &run.value else { return Ok((run, left)) };
    // DXC's legaliser has the fault that `passes::ssa` avoids.
    let may_be_wrong = tree.loop_count > 1 && dxc::may_have_legalised(words, entry);
    // It also leaves no variable for a debugger.
    let loses_variables = options.keeps_variables() && dxc::may_have_legalised(words, entry);
    if (may_be_wrong || loses_variables || arguments::may_alias(&tree.declarations, &entry.name))
        && let Some(words) = compile(&edits, true)?.value
    {
        let mut spirv = Spirv::load(&words)?;
        if arguments::copy_aliased(&mut spirv)?
            || loses_variables
            || may_be_wrong && loops::are_nested(&spirv)
        {
            // DXC declares capabilities in advance, and leaves it to the first pass to take them back.
            let passes = ["--trim-capabilities", "--spread-volatile-semantics"];
            // This module need not be valid yet: the legaliser mends the types of images with a stated format.
            let trimmed = spirv::run_passes(&spirv.words(), options.vulkan, &passes)?;
            (run.value, left.legalising) = (Some(trimmed), true);
        }
    }
    Ok((run, left))
}

/// DXC wants `packoffset`s in rising order. This takes them out, to be put back in the module,
/// unless a block has members both with and without one.
fn remove_offsets(text: &str, tree: &Tree, edits: &mut Edits) -> bool {
    for &start in &tree.packoffsets {
        if let Some((colon, length)) = text[..start].rfind(':').zip(text[start..].find(')')) {
            edits.blank_range(text, colon..start + length + 1);
        }
    }
    tree.declarations.of_kind(Kind::Block).all(|block| {
        let placed = block.members.iter().filter(|member| member.packoffset.is_some()).count();
        placed == 0 || placed == block.members.len()
    })
}
