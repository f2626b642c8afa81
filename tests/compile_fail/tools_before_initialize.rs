use xtop_extension_api::ExtensionContext;
use xtop_extension_mcp::{Params, Session, Uninitialized};

fn serve(session: Session<Uninitialized>, ctx: &mut ExtensionContext) {
    session.handle_tools_list(Params::default()); // E0599
    session.handle_tools_call(Params::default(), ctx); // E0599
}

fn main() {}
