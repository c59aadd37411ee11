//! Splits a line into commands and words, as `sh` or Windows would. Nothing is expanded or run.

#[derive(Default)]
pub struct Command {
    pub words: Vec<String>,
    /// Whether the line ends inside its quotes.
    pub is_cut: bool,
}

/// A backslash before a letter is a path's, as nobody escapes those.
fn is_from_windows(line: &str) -> bool {
    let starts_name = |rest: &str| rest.starts_with(|it: char| it.is_alphanumeric() || it == '.');
    line.contains(".exe") || line.split('\\').skip(1).any(starts_name)
}

/// `cmd /C "…"` takes all up to the last quote, whatever quotes lie between.
fn inside_cmd(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once(" /C \"").or_else(|| line.split_once(" /c \""))?;
    let is_cmd = line[..line.len() - rest.len()].to_lowercase().contains("cmd");
    rest.trim_end().strip_suffix('"').filter(|_| is_cmd)
}

pub fn commands(line: &str) -> Vec<Command> {
    let is_windows = is_from_windows(line);
    let mut letters = inside_cmd(line).unwrap_or(line).chars().peekable();
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), None::<String>);
    let (mut quote, mut subshells) = (None, 0);
    while let Some(letter) = letters.next() {
        let next = letters.peek().copied();
        let is_escape = letter == '\\'
            && match (is_windows, quote) {
                // In `"C:\inc\"`, the quote ends a folder.
                (true, Some(_)) => {
                    next == Some('"') && letters.clone().nth(1).is_some_and(|it| it != ' ')
                }
                (true, None) => next == Some('"'),
                (false, Some(quote)) => {
                    quote == '"' && next.is_some_and(|it| "\"\\$`".contains(it))
                }
                (false, None) => true,
            };
        match letter {
            _ if is_escape => word.get_or_insert_default().extend(letters.next()),
            _ if quote == Some(letter) => quote = None,
            _ if quote.is_some() => word.get_or_insert_default().push(letter),
            '"' | '\'' if letter == '"' || !is_windows || word.is_none() => {
                quote = Some(letter);
                word.get_or_insert_default();
            }
            '(' if word.is_none() => subshells += 1,
            ')' if subshells > 0 && next.is_none_or(|it| " ;&|".contains(it)) => subshells -= 1,
            '&' | '|' | '>' | ';' if letter != ';' || !is_windows || next == Some(' ') => {
                // The 2 of `2>log` is no argument.
                words.extend(word.take().filter(|it| letter != '>' || it.parse::<u8>().is_err()));
                commands.push(Command { words: std::mem::take(&mut words), is_cut: false });
            }
            _ if letter.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    commands.push(Command { words, is_cut: quote.is_some() });
    commands.retain(|command| !command.words.is_empty());
    commands
}

/// The words of a response file. A line that starts with `#` is a comment.
pub fn words(text: &str) -> Vec<String> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    lines.flat_map(commands).flat_map(|command| command.words).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotes_and_backslashes_mean_what_each_shell_takes_them_for() {
        for (line, split) in [
            (r#"a my\ file '-DS="x y"' -DT=\"z\" 2>&1"#, r#"a,my file,-DS="x y",-DT="z"|1"#),
            (r#"(cd "a b"; c -DF=f(1)) && d"#, "cd,a b|c,-DF=f(1)|d"),
            (r#"1>x.exe /I "C:\a b\" -I c\ -DT=\"z\""#, r#"x.exe,/I,C:\a b\,-I,c\,-DT="z""#),
            (r#"cmd.exe /C "cd /D "C:\a b" && x.exe Bob's""#, r"cd,/D,C:\a b|x.exe,Bob's"),
        ] {
            let commands = super::commands(line).into_iter().map(|it| it.words.join(","));
            assert_eq!(Vec::from_iter(commands).join("|"), split);
        }
    }
}
