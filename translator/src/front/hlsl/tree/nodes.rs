//! Splits the printed tree into its lines.

use hashbrown::HashSet;

pub struct Node<'a> {
    pub depth: usize,
    pub kind: &'a str,
    pub address: &'a str,
    /// The byte offsets in the source of the first and the last position on the line.
    pub first: usize,
    pub start: usize,
    /// The words after the positions, up to the first type.
    pub words: &'a str,
    /// From the first type on.
    pub quoted: &'a str,
}

/// A position gives its line only if that differs from the last position's.
pub fn nodes<'a>(dump: &'a str, text: &str) -> Vec<Node<'a>> {
    let starts =
        Vec::from_iter([0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)));
    let mut line_start = 0;
    let node = |line: &'a str| {
        let own = &line[line.bytes().take_while(|byte| b" |`-".contains(byte)).count()..];
        let (head, quoted) =
            own.split_at(own.bytes().take_while(|byte| !b"'\"".contains(byte)).count());
        let (mut pieces, mut first, mut start) = (head.split([' ']), None, 0);
        let kind = pieces.next().unwrap_or_default();
        let (address, mut words) = (pieces.clone().next().unwrap_or_default(), &head[kind.len()..]);
        let mut rest = words;
        for piece in pieces {
            rest = &rest[piece.len() + 1..];
            // Most pieces are addresses and words.
            if !piece.bytes().any(|byte| matches!(byte, b':' | b'>')) {
                continue;
            }
            let mut numbers =
                piece.trim_end_matches([',', '>']).rsplit([':']).map(str::parse::<usize>);
            if let (Some(Ok(column)), Some(line)) = (numbers.next(), numbers.next()) {
                let known = line.ok().and_then(|line| starts.get(line.wrapping_sub(1)));
                line_start = known.copied().unwrap_or(line_start);
                (start, words) = (line_start.saturating_add(column.saturating_sub(1)), rest);
                first.get_or_insert(start);
            } else if piece.ends_with('>') {
                words = rest;
            }
        }
        let (depth, start) = ((line.len() - own.len()) / 2, text.floor_char_boundary(start));
        let first = text.floor_char_boundary(first.unwrap_or(0));
        Node { depth, kind, address, first, start, words: words.trim(), quoted }
    };
    dump.lines()
        .map(node)
        .filter(|node| node.depth > 0 || node.kind == "TranslationUnitDecl")
        .collect()
}

/// Each node that is directly in `nodes`, with all that is inside it.
pub fn children<'n, 'a>(
    mut nodes: &'n [Node<'a>],
) -> impl Iterator<Item = (&'n Node<'a>, &'n [Node<'a>])> {
    std::iter::from_fn(move || {
        let (first, rest) = nodes.split_first()?;
        let inside;
        (inside, nodes) =
            rest.split_at(rest.iter().take_while(|it| it.depth > first.depth).count());
        Some((first, inside))
    })
}

/// All that is inside the first node.
pub fn inside<'n, 'a>(nodes: &'n [Node<'a>]) -> &'n [Node<'a>] {
    children(nodes).next().map_or(&[], |it| it.1)
}

/// The address of each function and method that the source declares. Any other is an intrinsic.
pub fn own_functions<'a>(nodes: &[Node<'a>]) -> HashSet<&'a str> {
    nodes.iter().filter(|it| it.is_function()).map(|it| it.address).collect()
}

impl<'a> Node<'a> {
    /// Whether it only holds the place of a part that a statement lacks.
    pub fn is_absent(&self) -> bool {
        self.kind == "<<<NULL>>>"
    }

    pub fn is_function(&self) -> bool {
        matches!(self.kind, "FunctionDecl" | "CXXMethodDecl")
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.kind, "ForStmt" | "WhileStmt" | "DoStmt")
    }

    /// Whether a word stands before the name, or for a structure after it.
    pub fn has(&self, flag: &str) -> bool {
        let (flags, last) = self.words.rsplit_once(' ').unwrap_or(("", self.words));
        flags.split(' ').any(|word| word == flag) || flag == "definition" && last == flag
    }

    pub fn name(&self) -> &'a str {
        let words = self.words.strip_suffix(" definition").filter(|_| self.kind == "CXXRecordDecl");
        words.unwrap_or(self.words).rsplit(' ').next().unwrap_or_default()
    }

    /// The name and address of the function or method that an expression names.
    pub fn callee(&self) -> Option<(&'a str, &'a str)> {
        if let Some((_, method)) = self.quoted.split_once("'<bound member function type>' .") {
            return method.split_once(' ');
        }
        let mut kinds = [" Function ", " CXXMethod "].into_iter();
        let (address, rest) =
            kinds.find_map(|it| self.quoted.split_once(it))?.1.split_once(" '")?;
        Some((rest.split('\'').next()?, address))
    }

    /// The address of the variable or parameter that an expression names.
    pub fn variable(&self) -> Option<&'a str> {
        let mut kinds = [" Var ", " ParmVar "].into_iter();
        kinds.find_map(|it| self.quoted.split_once(it))?.1.split(' ').next()
    }

    /// An expression's type, without typedefs or `const`.
    pub fn plain_type(&self) -> &'a str {
        let ty = match self.quoted.splitn(5, '\'').collect::<Vec<_>>()[..] {
            [_, _, ":", plain, ..] | [_, plain, ..] => plain,
            _ => "",
        };
        ty.strip_prefix("const ").unwrap_or(ty)
    }

    /// For a function, the type of its result as written.
    pub fn result(&self) -> &'a str {
        self.quoted.split(['\'', '(']).nth(1).unwrap_or_default().trim()
    }
}
