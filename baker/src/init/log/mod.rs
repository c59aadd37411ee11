//! `bake init --from` a build log: the compilers' command lines as a draft. None of them is run.
//!
//! | Step | In |
//! |---|---|
//! | Find the commands, and the folder in which each ran. | `lines`, `shell`, `words`, `folders` |
//! | Read each one's flags, with its compiler's defaults. | `flags`, `dxc`, `glsl` |
//! | Find its files here. | `compiles`, `places`, `libraries` |
//! | Say which lines gave no shader, or perhaps the wrong one. | `doubts` |
//! | Fold the commands that differ only in macros. | `families` |
//! | Name each shader so that a pattern gives the log's files. | `names`, `exports` |
//! | Join the targets, and move what most shaders share to the top. | `blocks`, `sharing` |

mod blocks;
mod compiles;
mod doubts;
mod dxc;
mod exports;
mod families;
mod flags;
mod folders;
mod glsl;
mod libraries;
mod lines;
mod names;
mod places;
mod sharing;
mod shell;
mod words;

use std::path::Path;

pub use self::exports::Export;
use self::lines::Call;
pub use self::lines::find;
use super::Refusal;
use super::conversion::in_project;
use super::draft::{Draft, Origin};
use super::shadermake::options::{self, Opt};
use crate::config::{Mistake, definition};
use crate::report::{ConfigText, Message};

/// `words` are the options that follow the log.
pub fn convert(
    file: &Path,
    text: &ConfigText,
    calls: Vec<Call>,
    words: &[String],
    root: &Path,
) -> Result<Draft, Refusal> {
    let (mut defines, mut include, mut keeps_names) = (Vec::new(), Vec::new(), false);
    for Opt { name, value, written } in options::read(words).map_err(Message::error)? {
        let refused =
            |help| Message::error(format!("a log cannot take `{written}`")).with_help(help);
        match &*name {
            "define" => defines.push(definition(&value).map_err(refused)?),
            "include" => include.push(in_project(root, value.replace('\\', "/").as_ref())),
            "keep-names" if value.is_empty() => keeps_names = true,
            _ => return Err(refused("its options are -D, -I and --keep-names").into()),
        }
    }

    let mut draft = Draft { origin: Origin::Log, ..Draft::default() };
    let mut compiles = compiles::read(calls, text, places::Places::new(file, root), &mut draft)?;
    if compiles.is_empty() {
        let message = "found no command of dxc, glslc or glslang that compiles a shader";
        let help = "log a clean build with `ninja -v`, `make VERBOSE=1` or `msbuild -v:detailed`";
        let none = text.message(Mistake::new(&(0..0), message).with_help(help));
        return Err(draft.left_out.into_iter().next().unwrap_or(none).into());
    }
    for compile in &mut compiles {
        compile.defines.extend(defines.iter().cloned());
        compile.recipe.include.extend(include.iter().cloned());
    }
    libraries::keep_all_entries(&mut compiles);
    let families = families::fold(compiles, keeps_names);
    let named_for = |exports| {
        let (named, exports) = names::choose(&families, exports);
        (blocks::join_targets(named), exports)
    };
    let (mut shaders, mut exports) = named_for(exports::by_target(&families));
    if keeps_names && blocks::rename_namesakes(&mut shaders).is_some() {
        (shaders, exports) = named_for(exports::whole_names(&families));
    }
    draft.left_out.extend(blocks::rename_namesakes(&mut shaders));
    draft.left_out.extend(blocks::one_sided_arguments(&shaders));
    exports::describe(&shaders, &exports, &mut draft);
    sharing::add_blocks(&shaders, &mut draft);
    Ok(draft)
}
