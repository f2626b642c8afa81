use xtop_extension_mcp::Ready;

fn main() {
    let _state = Ready { agreement: todo!() }; // E0451
}
