//! Runs a step's list of passes. A debug build validates after each, and names the one at fault.

use hashbrown::HashSet;

use super::prune;
use super::validate::{validate, validate_before_legalising};
use crate::diagnostic::Result;
use crate::spirv::{Invalid, Spirv};
use crate::{Diagnostic, Version};

/// A name for messages, and the pass.
pub type Pass<S> = (&'static str, fn(&mut S) -> Result<()>);

/// A module, and all else that one step's passes share.
pub trait Subject {
    fn spirv(&self) -> &Spirv;
    fn vulkan(&self) -> Version;
    /// Whether the module may still copy resources, or choose between them.
    fn may_copy_resources(&self) -> bool;

    /// Whether the module can be invalid through no fault of a pass, so that none is to be blamed.
    fn may_be_invalid(&self) -> bool {
        false
    }
}

pub fn broken(pass: &str, Invalid(reason): Invalid) -> Diagnostic {
    Diagnostic::internal(format!("the pass `{pass}` made invalid SPIR-V: {reason}"))
}

pub fn run<S: Subject>(subject: &mut S, passes: &[Pass<S>]) -> Result<()> {
    passes.iter().try_for_each(|&(name, pass)| run_one(subject, name, pass))
}

pub fn run_one<S: Subject>(
    subject: &mut S,
    name: &str,
    pass: impl FnOnce(&mut S) -> Result<()>,
) -> Result<()> {
    let before = cfg!(debug_assertions).then(|| subject.spirv().words());
    pass(subject)?;
    if before.is_none_or(|before| before == subject.spirv().words()) || subject.may_be_invalid() {
        return Ok(());
    }
    // A pass may leave it to a later one to drop dead globals and to list new variables.
    let mut pruned = subject.spirv().clone();
    prune::run(&mut pruned, &HashSet::new());
    let verdict = match subject.may_copy_resources() {
        true => validate_before_legalising(&pruned.words(), subject.vulkan()),
        false => validate(&pruned.words(), subject.vulkan()).map(drop),
    };
    verdict.map_err(|invalid| broken(name, invalid).into())
}

#[cfg(debug_assertions)]
#[cfg(test)]
mod tests {
    use spirv_tools::assembler::{self, Assembler};

    use super::*;

    const EMPTY_SHADER: &str = "
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature
        %start = OpLabel
        OpReturn
        OpFunctionEnd";

    impl Subject for Spirv {
        fn spirv(&self) -> &Spirv {
            self
        }

        fn vulkan(&self) -> Version {
            Version(1, 3)
        }

        fn may_copy_resources(&self) -> bool {
            false
        }
    }

    #[test]
    fn the_pass_that_breaks_a_module_is_named() {
        let binary = assembler::create(None).assemble(EMPTY_SHADER, Default::default()).unwrap();
        let mut spirv = Spirv::load(binary.as_words()).ok().unwrap();
        let passes: [Pass<Spirv>; 3] = [
            ("harmless", |spirv| {
                spirv.uint(7);
                Ok(())
            }),
            ("guilty", |spirv| {
                spirv.edit(|module| module.execution_modes.clear());
                Ok(())
            }),
            ("later", |_| panic!("it ran after the fault")),
        ];
        let error = run(&mut spirv, &passes).unwrap_err();
        assert!(error.message.starts_with("the pass `guilty` made invalid SPIR-V"), "{error:?}");
    }
}
