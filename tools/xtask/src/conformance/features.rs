//! The conditions of lit's `REQUIRES`, `UNSUPPORTED`, `XFAIL` and `%if`.

use std::iter::Peekable;

use bake_runner::Device;
use regex_lite::Regex;

/// The device is taken to have these. If it lacks one, the shader that needs it does not run.
const ASSUMED: &[&str] = &[
    "DXC",
    "Half",
    "Int16",
    "Int64",
    "Double",
    "Int64GroupSharedAtomics",
    "Int64TypedResourceAtomics",
    "VulkanInt64BufferAtomics",
    "DerivativesInCompute",
    "acceleration-structure",
];

/// The suite's names for devices, after a part of the name that their drivers give.
const VENDORS: [(&str, &str); 5] = [
    ("llvmpipe", "Lavapipe"),
    ("NVIDIA", "NV"),
    ("AMD", "AMD"),
    ("Intel", "Intel"),
    ("Adreno", "QC"),
];

#[derive(Clone, Copy)]
pub struct Features<'a> {
    /// `DirectX` or `Vulkan`.
    pub api: &'a str,
    pub device: &'a Device,
}

impl Features<'_> {
    fn has(&self, name: &str) -> bool {
        name == self.api
            || ASSUMED.contains(&name)
            || name.starts_with("SM_6_")
            || (name.starts_with("VK_") && self.api == "Vulkan")
            || name == format!("WaveSize_{}", self.device.wave_width)
            || VENDORS.iter().any(|&(part, it)| it == name && self.device.name.contains(part))
    }

    /// Whether a condition of names, `!`, `&&`, `||` and brackets holds. `*` always does.
    pub fn hold(&self, condition: &str) -> bool {
        let token = Regex::new(r"&&|\|\||[!()]|[^\s!()&|]+").expect("it is a regex");
        self.any(&mut token.find_iter(condition).map(|it| it.as_str()).peekable())
    }

    fn any<'t>(&self, tokens: &mut Peekable<impl Iterator<Item = &'t str>>) -> bool {
        let mut all = self.one(tokens);
        while tokens.next_if_eq(&"&&").is_some() {
            all &= self.one(tokens);
        }
        all | (tokens.next_if_eq(&"||").is_some() && self.any(tokens))
    }

    fn one<'t>(&self, tokens: &mut Peekable<impl Iterator<Item = &'t str>>) -> bool {
        match tokens.next() {
            Some("!") => !self.one(tokens),
            Some("(") => {
                let value = self.any(tokens);
                tokens.next_if_eq(&")");
                value
            }
            name => name.is_some_and(|name| name == "*" || self.has(name)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditions_follow_the_api_and_the_device() {
        let device = &Device { name: "llvmpipe (LLVM 23)".into(), wave_width: 8 };
        for (condition, holds) in [
            ("Vulkan && DXC", true),
            ("Clang && Vulkan", false),
            ("Metal && Clang || Lavapipe", true),
            ("Metal && (Clang || Lavapipe)", false),
            ("!Vulkan || !(WaveSize_32 || NV)", true),
            ("WaveSize_8 && !DirectX", true),
        ] {
            assert_eq!(Features { api: "Vulkan", device }.hold(condition), holds, "{condition}");
        }
    }
}
