//! `xtop completions`.

use clap::{Arg, Command};
use clap_complete::Shell;

use super::catalog::{Argument, Catalog, Tool, Values};

/// Shells complete subcommands best, so here each tool is one of `call` and of `tools`.
pub fn script(shell: Shell, grammar: Command, catalog: &Catalog) -> Vec<u8> {
    let visible = grammar.get_subcommands().filter(|command| !command.is_hide_set());
    let commands = visible.map(|command| match command.get_name() {
        "call" => with_tools(command, catalog, arguments),
        "tools" => with_tools(command, catalog, |_| None),
        _ => command.clone(),
    });
    let name = grammar.get_name().to_owned();
    let mut root = Command::new(&name).disable_help_subcommand(true).subcommands(commands);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut root, name, &mut script);
    if shell == Shell::Bash {
        script.extend(include_bytes!("keys.bash"));
    }
    script
}

fn with_tools(
    command: &Command,
    catalog: &Catalog,
    arguments: fn(&Tool) -> Option<Arg>,
) -> Command {
    let options = command.get_arguments().filter(|it| !it.is_positional() && it.get_id() != "help");
    let tools = catalog.tools.iter();
    Command::new(command.get_name().to_owned())
        .about(command.get_about().cloned().unwrap_or_default())
        .args(options.map(|option| option.clone().global(true)))
        .subcommands(tools.map(|it| Command::new(&it.name).about(&it.title).args(arguments(it))))
}

fn arguments(tool: &Tool) -> Option<Arg> {
    let words = Vec::from_iter(tool.arguments.iter().flat_map(words));
    (!words.is_empty()).then(|| Arg::new("arguments").num_args(1..).value_parser(words))
}

fn words(Argument { key, values, .. }: &Argument) -> Vec<String> {
    match values {
        Values::Boolean => vec![format!("{key}=true")],
        Values::String { choices } if !choices.is_empty() => {
            choices.iter().map(|choice| format!("{key}={choice}")).collect()
        }
        Values::String { .. } | Values::Number { .. } => vec![format!("{key}=")],
    }
}
