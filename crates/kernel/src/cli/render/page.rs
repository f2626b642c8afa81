//! Lines that are laid out for a terminal's width, or for no width if they go to a pipe.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use terminal_size::{Width, terminal_size_of};
use xtop_plugin_samurai::Severity;

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const FAINT: Style = Style::new().dimmed();
pub(super) const HEALTHY: Style = AnsiColor::Green.on_default().bold();

/// Longer lines of prose are hard to follow.
const MAX_PROSE_WIDTH: usize = 110;

pub struct Page {
    /// It drops the styles unless it is a terminal, and for `NO_COLOR`.
    stream: Box<dyn Write>,
    width: Option<u16>,
    indent: u16,
    text: String,
}

pub(super) fn style_of(severity: Severity) -> Style {
    match severity {
        Severity::Info => AnsiColor::Cyan.on_default(),
        Severity::Warning => AnsiColor::Yellow.on_default().bold(),
        Severity::Critical => AnsiColor::Red.on_default().bold(),
    }
}

pub(super) fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

impl Page {
    pub fn for_stdout() -> Self {
        Self::new(anstream::stdout(), terminal_size_of(io::stdout()).map(|(width, _)| width))
    }

    pub(super) fn for_stderr() -> Self {
        Self::new(anstream::stderr(), terminal_size_of(io::stderr()).map(|(width, _)| width))
    }

    fn new(stream: impl Write + 'static, width: Option<Width>) -> Self {
        let width = width.map(|Width(width)| width);
        Self { stream: Box::new(stream), width, indent: 0, text: String::new() }
    }

    /// The columns that are left at the present indent.
    pub(super) fn room(&self) -> Option<u16> {
        self.width.map(|width| width.saturating_sub(self.indent))
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.text.extend([&" ".repeat(self.indent.into()), text.as_ref(), "\n"]);
    }

    /// An empty line, unless it would be the first.
    pub(super) fn gap(&mut self) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    pub(super) fn paragraph(&mut self, style: Style, text: &str) {
        let width = self.room().map_or(usize::MAX, |room| MAX_PROSE_WIDTH.min(room.into()));
        let options =
            textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(text, options).into_iter().for_each(|line| self.line(styled(style, line)));
    }

    pub(super) fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.indent += 2;
        write(self);
        self.indent -= 2;
    }

    /// An indented part under a heading.
    pub(super) fn section(&mut self, heading: &str, write: impl FnOnce(&mut Self)) {
        self.gap();
        self.line(styled(BOLD, heading));
        self.indented(write);
    }

    pub fn print(mut self) -> io::Result<()> {
        self.stream.write_all(self.text.as_bytes())
    }
}
