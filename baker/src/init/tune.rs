//! Bakes a draft on trial, and keeps each version or option that makes more of it bake.

use bake_translator::{Front, INSTALL_DXC};

use super::draft::{Block, Draft, Key, Origin};
use super::remedies::Remedy;
use super::trial::{Trial, Verdict};
use super::{Refusal, macros};
use crate::report::{Level, Message, first_few};

#[derive(Default)]
pub struct Failures {
    /// The first error of each shader that still fails.
    pub errors: Vec<Message>,
    /// The macro that most of them lack, and the warning that says so.
    pub lacking: Option<(String, Message)>,
}

impl Trial<'_> {
    pub fn tune(&mut self, draft: &mut Draft) -> Result<Failures, Refusal> {
        // Without a trial, the draft would lack HLSL's options and pipelines, and lose some shaders.
        if draft.shaders.iter().any(Block::is_hlsl)
            && Front::find_dxc().map_err(|error| Message::of(Level::Error, &error))?.is_none()
        {
            let message = "trying out this folder's HLSL needs DXC, which was not found";
            return Err(Message::error(message).with_help(INSTALL_DXC).into());
        }
        draft.set(Key::new("unsupported", "skip", "some target lacks something that is used"));
        let mut verdicts = self.try_out(draft, &draft.shaders)?;
        for remedy in Remedy::all(draft.origin) {
            self.try_remedy(draft, &mut verdicts, remedy)?;
        }
        if draft.origin == Origin::Folder && drop_absent_entries(draft, &verdicts) {
            verdicts = self.try_out(draft, &draft.shaders)?;
        }
        let blocks = std::mem::take(&mut draft.shaders).into_iter();
        for (block, verdict) in blocks.zip(std::mem::take(&mut verdicts)) {
            if block.may_be_header && verdict.failed > 0 {
                let message =
                    "this is taken for a header, since it is included and does not compile alone";
                draft.leave_out(&block.path, message, "if it is a shader too, list it");
            } else {
                draft.shaders.push(Block { may_be_header: false, ..block });
                verdicts.push(verdict);
            }
        }
        let lacking = macros::find_lacking(self, draft, &verdicts)?;
        name_split_libraries(draft, &verdicts);
        // A log's stages were compiled apart, and linking them could move their varyings.
        if draft.origin != Origin::Log && verdicts.iter().any(|it| !it.partners.is_empty()) {
            self.add_pipelines(draft)?;
        }
        if verdicts.iter().all(|verdict| verdict.skipped == 0) {
            draft.keys.retain(|key| key.name != "unsupported");
        }
        let failing = draft.shaders.iter().zip(verdicts).filter(|(_, verdict)| verdict.failed > 0);
        let told = failing.map(|(Block { path, .. }, verdict)| {
            let error = verdict.first_error.unwrap_or_default();
            let message = format!("{path} does not bake yet: {}", error.message);
            Message { message, file: Some(path.clone()), ..error }
        });
        Ok(Failures { errors: told.collect(), lacking })
    }

    /// Baked apart, HLSL stages may give one semantic two locations. Those that do not link stay apart.
    fn add_pipelines(&mut self, draft: &mut Draft) -> Result<(), Refusal> {
        let apart = self.try_out(draft, &draft.shaders)?;
        let mut pipelines = Vec::from_iter(apart.iter().map(|it| &it.partners));
        pipelines.retain(|stages| !stages.is_empty());
        let names = |stages: &&Vec<(usize, String)>| stages.iter().map(|it| it.1.clone()).collect();
        draft.pipelines = pipelines.iter().map(names).collect();
        let linked = self.try_out(draft, &draft.shaders).unwrap_or_default();
        let is_no_worse = |&(at, _): &(usize, String)| {
            linked.get(at).is_some_and(|it| it.loss() <= apart[at].loss())
        };
        pipelines.retain(|stages| stages.iter().all(is_no_worse));
        draft.pipelines = pipelines.iter().map(names).collect();
        Ok(())
    }

    fn try_remedy(
        &mut self,
        draft: &mut Draft,
        verdicts: &mut Vec<Verdict>,
        remedy: Remedy,
    ) -> Result<(), Refusal> {
        let keys = draft.shaders.iter().zip(&*verdicts).enumerate();
        let keys = keys.filter_map(|(at, (block, it))| Some((at, remedy.key(draft, block, it)?)));
        let keys = Vec::from_iter(keys);
        let blocks =
            Vec::from_iter(keys.iter().map(|(at, key)| draft.shaders[*at].with(key.clone())));
        let tried = keys.into_iter().zip(self.try_out(draft, &blocks)?);
        let mended = Vec::from_iter(tried.filter(|((at, _), it)| remedy.cures(&verdicts[*at], it)));
        if let Some(((_, key), _)) =
            mended.first().filter(|_| remedy.suits_all(mended.len(), draft))
        {
            let mut wide = draft.clone();
            wide.set(key.clone());
            let all = self.try_out(&wide, &wide.shaders)?;
            if all.iter().zip(&*verdicts).all(|(new, old)| new.loss() <= old.loss()) {
                (*draft, *verdicts) = (wide, all);
            }
        }
        for ((at, key), verdict) in mended {
            if remedy.cures(&verdicts[at], &verdict) {
                draft.shaders[at].set(key);
                verdicts[at] = verdict;
            }
        }
        Ok(())
    }
}

/// `dxc -spirv -T lib_6_3` writes one module for all of a file's entry points.
fn name_split_libraries(draft: &mut Draft, verdicts: &[Verdict]) {
    let split = draft.shaders.iter().zip(verdicts).filter(|(_, it)| it.entry_points > 1);
    let split = Vec::from_iter(split.map(|(block, _)| &*block.path));
    if draft.origin == Origin::Log && !split.is_empty() {
        let files = first_few(&split, 3);
        let message = format!("each entry point of {files} is a SPIR-V module of its own");
        draft
            .left_out
            .push(Message::error(message).with_help("load each by its entry point's name"));
        for export in &mut draft.exports {
            export.pattern = export.pattern.replacen("{name}", "{name}.{entry}", 1);
            export.is_exact = false;
        }
    }
}

/// A function behind an `#if` looked like an entry point. Says whether there was any.
fn drop_absent_entries(draft: &mut Draft, verdicts: &[Verdict]) -> bool {
    let mut dropped = Vec::new();
    for (block, Verdict { absent, .. }) in draft.shaders.iter_mut().zip(verdicts) {
        if block.entries.iter().any(|entry| !absent.contains(&entry.name)) {
            let gone = block.entries.extract_if(.., |entry| absent.contains(&entry.name));
            dropped.extend(gone.map(|entry| (block.path.clone(), entry.name)));
        }
    }
    for (path, name) in &dropped {
        let message = format!("`{name}` is an entry point only under some macro");
        draft.leave_out(path, &message, "give it a block of its own, with `entries` and `defines`");
    }
    !dropped.is_empty()
}
