//! Splits a line into commands and words, as `sh` or Windows would. Nothing is expanded or run.

use std::iter::Peekable;
use std::str::Chars;

use super::words::tool;

#[derive(Default)]
pub struct Command {
    pub words: Vec<String>,
    /// Whether the line ends inside its quotes.
    pub is_cut: bool,
    /// The index of the last word with a variable or a backquote in it.
    pub variable: Option<usize>,
    /// Whether it follows a `#`, which may also be a prompt.
    pub is_comment: bool,
}

/// A backslash before a letter is a path's, as nobody escapes those.
pub fn is_from_windows(line: &str) -> bool {
    let starts_name = |rest: &str| rest.starts_with(|it: char| it.is_alphanumeric() || it == '.');
    line.contains(".exe") || line.split('\\').skip(1).any(starts_name)
}

/// `cmd /C "…"` takes all up to the last quote, whatever quotes lie between.
fn inside_cmd(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once(" /C \"").or_else(|| line.split_once(" /c \""))?;
    let is_cmd = line[..line.len() - rest.len()].to_lowercase().contains("cmd");
    rest.trim_end().strip_suffix('"').filter(|_| is_cmd)
}

/// Whether a shell would expand what starts with `letter`: `$A`, `$(a)`, `%A%`, `%%a`, `%1` or `!A!`.
fn starts_variable(letter: char, mut rest: Peekable<Chars>, starts_word: bool) -> bool {
    let is_name = |it: &char| it.is_alphanumeric() || *it == '_';
    let Some(&next) = rest.peek() else { return letter == '`' };
    match letter {
        '`' => true,
        '$' => is_name(&next) || "{(@*<".contains(next),
        '%' if "%~*".contains(next) || starts_word && next.is_ascii_digit() => true,
        '%' | '!' => is_name(&next) && rest.find(|it| !is_name(it)) == Some(letter),
        _ => false,
    }
}

#[derive(Default)]
struct Splitter {
    commands: Vec<Command>,
    command: Command,
    word: Option<String>,
    /// Before a compiler's name, `>` and `#` may end a prompt or a prefix such as MSBuild's `12>`.
    has_tool: bool,
    /// Whether the next word is the file of a `>`.
    redirects: bool,
}

impl Splitter {
    fn push(&mut self, letter: Option<char>) {
        self.word.get_or_insert_default().extend(letter);
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        if !std::mem::take(&mut self.redirects) {
            self.has_tool |= tool(&word).is_some();
            self.command.words.push(word);
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        let next = Command { is_comment: self.command.is_comment, ..Command::default() };
        let ended = std::mem::replace(&mut self.command, next);
        self.commands.extend(Some(ended).filter(|it| !it.words.is_empty()));
        (self.has_tool, self.redirects) = (false, false);
    }

    /// `;` ends a command in PowerShell. In cmd it may be part of a value, as in `-exports a;b`.
    fn is_in_list(&self, rest: Peekable<Chars>) -> bool {
        let next = String::from_iter(rest.take_while(|it| !it.is_whitespace() && *it != ';'));
        let is_attached = |word: &String| matches!(word.get(..2), Some("-D" | "/D" | "-I"));
        let is_flag = |word: &String| matches!(word.get(1..), Some("D" | "I" | "exports"));
        (self.word.iter().any(is_attached) || self.command.words.last().is_some_and(is_flag))
            && !next.is_empty()
            && tool(next.trim_matches('"')).is_none()
    }
}

pub fn commands(line: &str) -> Vec<Command> {
    let is_windows = is_from_windows(line);
    let mut letters = inside_cmd(line).unwrap_or(line).chars().peekable();
    let (mut split, mut quote, mut subshells) = (Splitter::default(), None, 0);
    while let Some(letter) = letters.next() {
        let (next, starts_word) = (letters.peek().copied(), split.word.is_none());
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
        let expands = quote != Some('\'') && !split.redirects;
        if expands && starts_variable(letter, letters.clone(), starts_word) {
            split.command.variable = Some(split.command.words.len());
        }
        match letter {
            _ if is_escape => split.push(letters.next()),
            _ if quote == Some(letter) => quote = None,
            _ if quote.is_some() => split.push(Some(letter)),
            '"' | '\'' if letter == '"' || !is_windows || starts_word => {
                quote = Some(letter);
                split.push(None);
            }
            '#' if starts_word && split.has_tool => break,
            '#' if starts_word && next == Some(' ') => {
                split.end_command();
                split.command.is_comment = true;
            }
            '(' if starts_word => subshells += 1,
            ')' if subshells > 0 && next.is_none_or(|it| " ;&|".contains(it)) => subshells -= 1,
            // The file of a `<` is the source.
            '<' if starts_word && split.has_tool => {}
            '&' if next == Some('>') => split.end_word(),
            '>' => {
                // The 2 of `2>log` is no argument.
                split.word.take_if(|it| it.parse::<u8>().is_ok() || it == "*");
                if split.has_tool {
                    split.end_word();
                    letters.next_if(|it| "&|".contains(*it));
                    split.redirects = true;
                } else {
                    split.end_command();
                }
            }
            ';' if is_windows && split.is_in_list(letters.clone()) => split.push(Some(letter)),
            '&' | '|' | ';' => split.end_command(),
            _ if letter.is_whitespace() => split.end_word(),
            _ => split.push(Some(letter)),
        }
    }
    split.command.is_cut = quote.is_some();
    split.end_command();
    split.commands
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
