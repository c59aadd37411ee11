//! Reads `bake.toml` and its imports, and notes them among the round's files.

use super::Session;
use crate::config::{Chosen, Config, Documents};
use crate::files::{self, FileState};
use crate::report::{ConfigText, Message};

impl Session {
    pub(super) fn read_config(&self) -> Result<(Config, ConfigText), Box<Message>> {
        let read = |file: &str| {
            let read = files::read(&self.root.join(file));
            self.read.snapshot.note(file, FileState::of(&read));
            read
        };
        let file = self.config_file().to_string_lossy().into_owned();
        let text = self.draft.clone().map_or_else(|| self.read_project_file(&file), Ok)?;
        let mut documents = Documents::new(file, text);
        let chosen =
            Chosen { profile: self.options.profile.clone(), defines: self.options.defines.clone() };
        let config = Config::load(&mut documents, &self.root, chosen, &read);
        let text = ConfigText::of(documents);
        let mut config = config.map_err(|mistake| text.message(mistake))?;
        config.profile.symbols = self.options.symbols;
        Ok((config, text))
    }

    fn read_project_file(&self, file: &str) -> Result<String, Box<Message>> {
        let (path, read) = (self.options.config.display(), files::read(&self.config_path()));
        self.read.snapshot.note(file, FileState::of(&read));
        let bytes = read.map_err(|error| Message::error(format!("cannot read {path}: {error}")))?;
        let bytes = bytes.ok_or_else(|| {
            Message::error(format!("there is no file {path}"))
                .with_help("run `bake init` to write one, or name one with `--config`")
        })?;
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into())
    }
}
