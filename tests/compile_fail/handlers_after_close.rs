use xtop_extension_api::ExtensionContext;
use xtop_extension_mcp::{Closed, Params, Session};

fn serve(session: Session<Closed>, ctx: &mut ExtensionContext) {
    session.handle_tools_call(Params::default(), ctx); // E0599
    session.handle_initialize(Params::default()); // E0599
}

fn main() {}
