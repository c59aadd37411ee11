//! The token and the secret headers. They come from the environment or a file, and are never shown.

use std::{env, fs};

use crate::config::Remote;

pub struct Secrets {
    pub headers: Vec<(String, String)>,
}

impl Secrets {
    pub fn read(settings: &Remote) -> Result<Self, String> {
        let variable = |name| env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
        let token = match &settings.token_file {
            Some(path) => {
                let bytes = fs::read(path)
                    .map_err(|error| format!("cannot read the token's file: {error}"))?;
                encoding_rs::UTF_8.decode(&bytes).0.into()
            }
            None => variable("BAKE_REMOTE_TOKEN"),
        };
        let mut headers = Vec::new();
        for line in variable("BAKE_REMOTE_HEADERS").lines().filter(|line| !line.trim().is_empty()) {
            let pair = line.split_once('=');
            let (name, value) =
                pair.ok_or("BAKE_REMOTE_HEADERS takes a NAME=VALUE on each line")?;
            headers.push((name.trim().into(), value.trim().into()));
        }
        if !token.trim().is_empty() {
            headers.push(("authorization".into(), format!("Bearer {}", token.trim())));
        }
        Ok(Self { headers })
    }

    /// A server may repeat what it was sent.
    pub fn hidden_in(&self, text: &str) -> String {
        let secrets = self.headers.iter().filter_map(|(_, value)| value.split_whitespace().last());
        secrets.fold(text.into(), |text, secret| text.replace(secret, "(secret)"))
    }
}
