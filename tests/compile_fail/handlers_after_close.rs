use xtop_extension_api::ExtensionContext;
use xtop_extension_mcp::{Closed, Params, Session};

fn serve(session: Session<Closed>, ctx: &mut ExtensionContext) {
    session.handle_tools_call(Params::default(), ctx);
    session.handle_initialize(Params::default());
}

fn main() {}
