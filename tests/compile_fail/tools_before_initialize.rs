use xtop_extension_api::ExtensionContext;
use xtop_extension_mcp::{Session, Uninitialized};

fn serve(session: Session<Uninitialized>, ctx: &mut ExtensionContext) {
    session.handle_tools_list(None);
    session.handle_tools_call(None, ctx);
}

fn main() {}
