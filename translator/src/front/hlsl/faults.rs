//! Steers a source round the faults in DXC's DXIL. A source that has none is left as it is.
//!
//! The high-level module, which reading back needs anyway, clears most sources. Only the others
//! cost a syntax tree, and a trial compile if they call `frac`.

use std::borrow::Cow;
use std::rc::Rc;

use bake_dxil::read::{Container, Source};
use bake_interface::Stage;

use super::binding_table::BindingTable;
use super::code::Edits;
use super::dxc::{Dxc, Form};
use super::is_ray_stage;
use super::options::Options;
use super::route::{NO_LINES, to_container};
use super::tree::miscompiled::{Expressions, Frac};
use crate::diagnostic::Result;
use crate::front::includes::ROOT_NAME;
use crate::front::messages::Run;
use crate::{Diagnostic, Entry, Preprocessed, Version};

/// Before this shader model DXC names no bit fields, and after it DXC 1.8 crashes on a resource in a
/// structure.
const BEST_MODEL: Version = Version(6, 7);

pub(super) struct Inspection {
    /// The high-level module, unless the source does not compile for [`BEST_MODEL`].
    pub source: Run<Source>,
    /// The text to compile instead, with the same lines.
    mended: Result<Option<String>, Fault>,
}

/// Code that no edit is known to mend.
#[derive(Clone, Copy)]
pub(super) struct Fault {
    pub cause: &'static str,
    cure: &'static str,
    offset: usize,
    /// Whether DXC's SPIR-V back end has it too.
    pub is_everywhere: bool,
}

impl Fault {
    pub fn error(self, text: &Preprocessed) -> Diagnostic {
        text.place_at(Diagnostic::unsupported(self.cause).with_help(self.cure), self.offset)
    }
}

impl Inspection {
    pub fn of(
        dxc: &Dxc,
        text: &Preprocessed,
        entry: &Entry,
        options: &Options,
    ) -> Result<Rc<Self>> {
        let inspector = Inspector { dxc, text: text.text(), entry, options };
        let request = format!("{entry:?} {:?} {:?}", options.shader_model, options.args);
        dxc.last_inspection.get(vec![request, text.text().into()], || {
            let source = inspector.high_level()?;
            Ok(Rc::new(Self { mended: inspector.mended(source.value.as_ref())?, source }))
        })
    }

    pub fn mend<'a>(&self, text: &'a Preprocessed) -> Result<Cow<'a, Preprocessed>, Fault> {
        Ok(match self.mended.clone()? {
            Some(code) => Cow::Owned(Preprocessed { code: code.into(), ..text.clone() }),
            None => Cow::Borrowed(text),
        })
    }
}

struct Inspector<'a> {
    dxc: &'a Dxc,
    text: &'a str,
    entry: &'a Entry,
    options: &'a Options,
}

impl Inspector<'_> {
    fn high_level(&self) -> Result<Run<Source>> {
        let options = Options { shader_model: BEST_MODEL, ..self.options.clone() };
        let has_payloads = is_ray_stage(self.entry.stage) || self.entry.stage == Stage::Library;
        let is_older_ray = has_payloads && self.options.shader_model < BEST_MODEL;
        let mut arguments = vec!["-fcgl", "-Vd", NO_LINES];
        arguments.extend(is_older_ray.then_some("-disable-payload-qualifiers"));
        let Run { value, log } =
            to_container(self.dxc, (ROOT_NAME, self.text), self.entry, &options, &arguments)?;
        Ok(Run { value: value.and_then(|it| Source::parse(&it).ok()), log })
    }

    fn mended(&self, source: Option<&Source>) -> Result<Result<Option<String>, Fault>> {
        let calls_frac = |source: &Source| {
            self.dxc.frac_sample().is_none_or(|it| source.calls_same_intrinsic(it))
        };
        let fracs = self.text.contains("frac") && source.is_none_or(calls_frac);
        let stores = source.is_none_or(Source::stores_wide_vectors);
        let columns = source.is_none_or(Source::indexes_constant_column);
        if !(fracs || stores || columns) {
            return Ok(Ok(None));
        }
        let entry = Some(self.entry).filter(|it| it.stage != Stage::Library);
        // The tree with Vulkan's attributes is often at hand, but some sources are only for Direct3D.
        let dump = match self.dxc.syntax_tree(self.text, entry, self.options)?.value {
            None => self.dxc.dump(self.text, entry, self.options, Form::Dxil)?.value,
            known => known,
        };
        // A source with errors has no tree, and compiling it will report them.
        let Some(dump) = dump else { return Ok(Ok(None)) };
        let (expressions, mut edits) = (Expressions::read(&dump, self.text), Edits::default());
        if columns && let Some(offset) = expressions.indexed_column() {
            let cause =
                "DXC's DXIL has only the first row of a one-column matrix in a constant buffer";
            return Ok(Err(Fault { cause, cure: "use a vector", offset, is_everywhere: false }));
        }
        if stores && let Err(offset) = expressions.narrow_stored_literals(&mut edits) {
            let cause = "DXC stores a template's vector of literals as 64-bit numbers";
            return Ok(Err(Fault {
                cause,
                cure: "give the literals a type, as in `0u`",
                offset,
                is_everywhere: true,
            }));
        }
        let folded = if fracs { self.folded_fracs(&expressions, source)? } else { Vec::new() };
        if !folded.is_empty() {
            expressions.replace_fracs(&folded, ("", |_| String::new()), &mut edits);
        }
        Ok(Ok((!edits.is_empty()).then(|| edits.apply(self.text))))
    }

    /// Where DXC's passes find a negative constant in `frac`, they take that of its magnitude. In the
    /// trial, each call stores whether it is wrong, so a constant 1 gives it away. Nothing less will do,
    /// since even `if (x == -0.25)` makes a constant.
    fn folded_fracs(
        &self,
        expressions: &Expressions,
        source: Option<&Source>,
    ) -> Result<Vec<Frac>> {
        const LOG: &str = "RWByteAddressBuffer __bake_log__ : register(u0, space999999); ";
        let offset = |index: usize| 0x7ba4_0000 + 4 * index as u64;
        let store = |index| {
            format!("__bake_log__.Store({}u, (uint)any(frac(x) != x - floor(x))); ", offset(index))
        };
        let (fracs, mut edits) = (expressions.fracs(), Edits::default());
        if fracs.is_empty() {
            return Ok(fracs);
        }
        expressions.replace_fracs(&fracs, (LOG, store), &mut edits);
        let table = BindingTable::of(source);
        let trial = table.after(&edits.apply(self.text));
        let arguments = [&["-Vd", NO_LINES], table.arguments()].concat();
        let run =
            to_container(self.dxc, (ROOT_NAME, &trial), self.entry, self.options, &arguments)?;
        let stored = run.value.and_then(|it| Container::read(&it)?.constant_stores());
        // If the trial fails, replacing every call is still right.
        let is_folded = |index| stored.as_ref().is_none_or(|it| it.contains(&(offset(index), 1)));
        Ok(fracs.into_iter().enumerate().filter(|it| is_folded(it.0)).map(|it| it.1).collect())
    }
}
