use xtop_extension_mcp::{Ready, Session};

fn main() {
    let _by_constructor = Session::<Ready>::ready; // E0624
}
