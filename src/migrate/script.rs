//! Just enough of the shell's syntax to see which commands a script calls.

/// Follows quotes, escapes and comments through a script.
#[derive(Default)]
pub struct Quoting {
    quote: Option<char>,
    escaped: bool,
    in_comment: bool,
    in_word: bool,
}

#[derive(PartialEq)]
pub enum Role {
    /// The shell gives the character its usual meaning.
    Bare,
    /// Between double quotes, where `$` still expands.
    Weak,
    Quoted,
    Comment,
}

impl Quoting {
    pub fn feed(&mut self, c: char) -> Role {
        let in_word = std::mem::replace(&mut self.in_word, !c.is_whitespace() && c != ';');
        self.in_comment &= c != '\n';
        match (self.quote, c) {
            _ if self.in_comment => return Role::Comment,
            _ if std::mem::take(&mut self.escaped) => {}
            (Some(open), _) if open == c => self.quote = None,
            (Some('\''), _) => {}
            (_, '\\') => self.escaped = true,
            (Some(_), _) => return Role::Weak,
            (None, '\'' | '"') => self.quote = Some(c),
            (None, '#') if !in_word => {
                self.in_comment = true;
                return Role::Comment;
            }
            (None, _) => return Role::Bare,
        }
        Role::Quoted
    }

    pub fn in_single_quotes(&self) -> bool {
        self.quote == Some('\'')
    }
}

#[derive(Default)]
pub struct Command {
    /// From 1.
    pub line: usize,
    pub words: Vec<String>,
    /// It has a `$` or a backtick, so its words are known only when it runs.
    pub expands: bool,
    /// It has a pipe, an `||`, a `&` or a redirection.
    pub compound: bool,
    /// It stands inside an `if`, a loop or a `case`.
    pub conditional: bool,
    text: String,
}

/// The script's commands, split at line ends, `;` and `&&`.
pub fn commands(script: &str) -> Vec<Command> {
    let mut commands = Vec::new();
    let (mut quoting, mut line, mut brackets, mut blocks) = (Quoting::default(), 1, 0usize, 0usize);
    let mut command = Command::default();
    let mut chars = script.chars().filter(|&c| c != '\r').chain(['\n']).peekable();
    while let Some(c) = chars.next() {
        let role = quoting.feed(c);
        let bare = role == Role::Bare;
        let separates =
            bare && brackets == 0 && (c == '\n' || c == ';' || (c == '&' && chars.next_if_eq(&'&').is_some()));
        if separates || chars.peek().is_none() {
            commands.extend(std::mem::take(&mut command).finished(&mut blocks));
        } else if role != Role::Comment {
            command.expands |= role != Role::Quoted && "$`".contains(c);
            command.compound |= bare && brackets == 0 && "|&<>".contains(c);
            brackets = (brackets + usize::from(bare && c == '(')).saturating_sub(usize::from(bare && c == ')'));
            if command.line == 0 && !c.is_whitespace() {
                command.line = line;
            }
            command.text.push(c);
        }
        line += usize::from(c == '\n');
    }
    commands
}

impl Command {
    pub fn of(words: Vec<String>) -> Self {
        Self { words, ..Self::default() }
    }

    fn finished(mut self, blocks: &mut usize) -> Option<Self> {
        let words = shell_words::split(&self.text).unwrap_or_else(|_| vec![self.text.clone()]);
        let mut keywords = 0;
        for word in &words {
            match word.as_str() {
                "if" | "while" | "until" | "for" | "case" => *blocks += 1,
                "fi" | "done" | "esac" => *blocks = blocks.saturating_sub(1),
                "then" | "else" | "elif" | "do" | "exec" => {}
                _ => break,
            }
            keywords += 1;
        }
        self.words = words.into_iter().skip(keywords).collect();
        self.conditional = *blocks > 0;
        (!self.words.is_empty()).then_some(self)
    }

    /// The program's name without its folder, and its arguments.
    pub fn program(&self) -> (&str, &[String]) {
        let is_launcher = |word: &&String| matches!(word.as_str(), "npx" | "-y" | "--yes");
        match self.words[self.words.iter().take_while(is_launcher).count()..].split_first() {
            Some((first, rest)) if first.starts_with("@dataform/cli") => ("dataform", rest),
            Some((first, rest)) if first.contains('=') => (first, rest),
            Some((first, rest)) => (first.rsplit('/').next().unwrap_or(first), rest),
            None => ("", &[]),
        }
    }

    /// Spaces inside `$(…)` and `${…}` part no words.
    fn is_one_word(&self) -> bool {
        let mut open = 0;
        self.words.iter().rev().skip(1).rev().all(|word| {
            open += word.matches(['(', '{']).count() as isize - word.matches([')', '}']).count() as isize;
            open > 0
        })
    }

    /// Whether it only prepares for the official tools, or talks: work that a native step has no need of.
    pub fn is_scaffolding(&self) -> bool {
        let (program, arguments) = self.program();
        let first = arguments.first().map_or("", String::as_str);
        let is_harmless =
            |call: &str| ["echo ", "printf ", "date", "pwd", "dirname "].iter().any(|it| call.starts_with(it));
        if !self.text.split("$(").skip(1).chain(self.text.split('`').skip(1).step_by(2)).all(is_harmless) {
            return false;
        }
        match program {
            "dataform" => matches!(first, "install" | "init-creds" | "compile"),
            "npm" | "yarn" | "pip" | "pip3" => matches!(first, "install" | "i" | "ci"),
            "echo" | "printf" => !self.compound || self.text.contains(".df-credentials.json"),
            "set" | "[" | "[[" | "test" | "true" | ":" => !self.compound,
            _ => program.contains('=') && self.is_one_word(),
        }
    }
}

/// A program in the script that reaches the cloud with credentials and a project of its own.
pub fn cloud_tool(script: &str) -> Option<&'static str> {
    const TOOLS: [&str; 10] =
        ["gcloud", "gsutil", "bq", "dataform", "dbt", "kubectl", "terraform", "docker", "digdag", "dagdeck"];
    commands(script).iter().find_map(|command| {
        let is_talk = matches!(command.program().0, "echo" | "printf") && !command.compound;
        let words = command.text.split(|c: char| c.is_whitespace() || "|&;()`'\"".contains(c));
        let mut names = words.filter(|_| !is_talk).map(|word| word.rsplit("bin/").next().unwrap_or(word));
        names.find_map(|name| TOOLS.into_iter().find(|tool| *tool == name))
    })
}
