"""The tools for the Claude Agent SDK."""

from typing import Any

from claude_agent_sdk import (
    McpSdkServerConfig,
    SdkMcpTool,
    ToolAnnotations,
    create_sdk_mcp_server,
)

from ._background import run
from ._json import Json
from .options import ToolSet
from .sandbox import AsyncSandbox
from .sync import Sandbox

# For `allowed_tools`, with the server under `mcp_servers={"runtime": ...}`.
RUNTIME_TOOL_NAMES = [
    "mcp__runtime__runtime_exec",
    "mcp__runtime__runtime_read_file",
    "mcp__runtime__runtime_write_file",
    "mcp__runtime__runtime_list_files",
]
# Allows each tool that the server has, as with `tools="all"`.
ALL_RUNTIME_TOOLS = ["mcp__runtime"]


def _tool(sandbox: AsyncSandbox, definition: Json) -> SdkMcpTool[Any]:
    async def call(arguments: Json) -> Json:
        result = await sandbox.call_tool(definition["name"], arguments)
        return {"content": result["content"], "is_error": result["isError"]}

    return SdkMcpTool(
        name=definition["name"],
        description=definition["description"],
        input_schema=definition["inputSchema"],
        handler=call,
        annotations=ToolAnnotations.model_validate(definition["annotations"]),
    )


def runtime_mcp_server(
    sandbox: Sandbox | AsyncSandbox, *, tools: ToolSet = "default"
) -> McpSdkServerConfig:
    """The four tools, or all, as an MCP server that runs in this process."""
    inner = sandbox._inner if isinstance(sandbox, Sandbox) else sandbox
    definitions = run(inner.client.tools(tools))
    return create_sdk_mcp_server("runtime", tools=[_tool(inner, each) for each in definitions])
