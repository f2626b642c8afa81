use xtop_extension_api::ExtensionContext;
use xtop_extension_mcp::{Closed, Session};

fn serve(session: Session<Closed>, ctx: &mut ExtensionContext) {
    session.handle_tools_call(None, ctx);
    session.handle_initialize(None);
}

fn main() {}
