//! Keeps the macro that `-rootsig-define` names. DXC reads it when it compiles, but a preprocessed
//! text has no macros left. So step 1 expands it after the source's last line, and defines it again.

/// No source may use a name that starts with two underscores.
const MARK: &str = "__bake_root_signature__";

/// DXC takes the last, if there are several.
fn macro_name(arguments: &[String]) -> Option<&str> {
    let is_option = |it: &str| it.strip_prefix(['-', '/']) == Some("rootsig-define");
    arguments.array_windows().rfind(|[option, _]| is_option(option)).map(|[_, name]| &**name)
}

/// The lines to preprocess after the source.
pub(super) fn probe(arguments: &[String]) -> String {
    let lines = |name| format!("#ifdef {name}\n{MARK} {name}\n#endif\n");
    macro_name(arguments).map(lines).unwrap_or_default()
}

/// Turns what the probe gave into the macro's definition, which replaces one from `-D`.
pub(super) fn define(output: String, arguments: &[String]) -> String {
    match macro_name(arguments).zip(output.rsplit_once(MARK)) {
        Some((name, (before, value))) => format!("{before}#undef {name}\n#define {name}{value}"),
        None => output,
    }
}

/// Whether [`define`] has left a definition in this text.
pub(super) fn is_defined(text: &str) -> bool {
    text.lines().next_back().is_some_and(|line| line.starts_with("#define "))
}
