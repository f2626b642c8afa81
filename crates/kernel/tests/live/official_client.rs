//! The official Rust SDK as the client.

use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::transport::TokioChildProcess;
use rmcp::{ClientLifecycleMode, ClientServiceExt};
use serde_json::json;

use crate::support::server::supported_tools;
use crate::support::stage::{Child, XTOP};

#[tokio::test]
async fn rmcp_lists_and_calls_with_and_without_a_handshake() {
    let stateless =
        ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    for (lifecycle, version) in
        [(ClientLifecycleMode::Initialize, "2025-11-25"), (stateless, "2026-07-28")]
    {
        let mut command = tokio::process::Command::new(&*XTOP);
        command.arg("mcp");
        let client =
            ().serve_with_lifecycle(TokioChildProcess::new(command).unwrap(), lifecycle)
                .await
                .unwrap();
        assert_eq!(client.peer_info().unwrap().protocol_version.to_string(), version);

        let child = Child::actor(&[]);
        let tools = client.list_all_tools().await.unwrap();
        assert_eq!(tools.len(), supported_tools().count());
        for tool in tools {
            let arguments = match &*tool.name {
                "processes_search" => json!({"pattern": "actor"}),
                "process_info" | "process_kill" => json!({"pid": child.pid()}),
                "threshold_set" => json!({"cpu": 80, "mem": 80, "disk": 80}),
                "folder_usage" => json!({"path": "/etc"}),
                "config_set" => json!({"theme": "dark"}),
                _ => json!({}),
            };
            let call = CallToolRequestParams::new(tool.name)
                .with_arguments(arguments.as_object().unwrap().clone());
            let result = client.call_tool(call).await.unwrap();
            assert!(
                result.is_error == Some(false) && result.structured_content.is_some(),
                "{result:?}"
            );
        }
        client.cancel().await.unwrap();
    }
}
