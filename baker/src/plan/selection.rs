//! The shaders of `bake build NAME…`.

use std::collections::HashSet;

use bake_interface::Target;

use super::glob::PathSet;
use super::{PlannedShader, Sources};
use crate::config::{Mistake, PipelineMember};

impl Sources<'_> {
    /// Takes the targets from all but the shaders with these names or paths, and those that they need.
    pub fn select(&mut self, names: &[String]) -> Result<(), Mistake> {
        if names.is_empty() {
            return Ok(());
        }
        let spelt =
            names.iter().map(|it| it.replace('\\', "/").trim_start_matches("./").to_owned());
        let spelt = Vec::from_iter(spelt);
        let set = PathSet::new(spelt.iter().map(String::as_str));
        let (mut matched, mut chosen) = (HashSet::new(), HashSet::new());
        for PlannedShader { name, path, .. } in &self.shaders {
            for pattern in [name, path].into_iter().flat_map(|text| set.matches(text)) {
                matched.insert(pattern);
                chosen.insert(name.clone());
            }
        }
        if let Some((_, name)) = names.iter().enumerate().find(|(at, _)| !matched.contains(at)) {
            let known = Vec::from_iter(self.shaders.iter().map(|it| &*it.name).take(1000));
            let mistake = Mistake::new(&(0..0), format!("no shader has the name or path `{name}`"));
            return Err(mistake.suggesting(name, &known));
        }
        // Such DXIL cannot be kept from the cache, since its signature is made in each round.
        let signed = self.shaders.iter().filter(|it| it.block.settings.embeds_root_signature());
        let signed = signed.filter(|it| it.targets.contains(&Target::Dxil));
        chosen.extend(signed.map(|shader| shader.name.clone()));
        while self.add_partners(&mut chosen) {}
        let others = self.shaders.iter_mut().filter(|shader| !chosen.contains(&shader.name));
        others.for_each(|shader| shader.targets.clear());
        Ok(())
    }

    /// Drops all but the shaders with these names, and those that they need.
    pub fn keep(&mut self, mut names: HashSet<String>) {
        while self.add_partners(&mut names) {}
        self.shaders.retain(|shader| names.contains(&shader.name));
    }

    pub fn signed_layouts(&self) -> HashSet<usize> {
        let signed = self.shaders.iter().filter(|it| it.block.settings.embeds_root_signature());
        signed.filter_map(|it| it.block.layout).collect()
    }

    /// A stage's code depends on the others of its pipeline, and a root signature on its whole layout.
    fn add_partners(&self, chosen: &mut HashSet<String>) -> bool {
        let own = Vec::from_iter(self.shaders.iter().filter(|it| chosen.contains(&it.name)));
        let Some(first) = own.first() else { return false };
        let known = HashSet::<&str>::from_iter(own.iter().flat_map(|it| [&*it.name, &it.path]));
        let pipelines = first.config.pipelines.iter();
        let pipelines = pipelines.filter(|it| spellings(it).any(|name| known.contains(name)));
        let stages = HashSet::<&str>::from_iter(pipelines.flat_map(|it| spellings(it)));
        let signed = own.iter().filter(|it| it.block.settings.embeds_root_signature());
        let layouts = HashSet::<usize>::from_iter(signed.filter_map(|it| it.block.layout));
        let is_needed = |it: &&PlannedShader| {
            stages.contains(&*it.name)
                || stages.contains(&*it.path)
                || it.block.layout.is_some_and(|layout| layouts.contains(&layout))
        };
        let before = chosen.len();
        chosen.extend(self.shaders.iter().filter(is_needed).map(|it| it.name.clone()));
        chosen.len() > before
    }
}

/// Each name or path that the members may stand for.
fn spellings(members: &[PipelineMember]) -> impl Iterator<Item = &str> {
    let texts = members.iter().flat_map(|member| [&*member.text, &member.as_path]);
    texts.flat_map(|text| [text, text.rsplit_once(':').map_or(text, |(name, _)| name)])
}
