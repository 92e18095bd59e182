"""Made-up skills and an MCP server for the demo's home."""

import json
from pathlib import Path

_SKILLS = {
    "api-changelog": "Write release notes from the commits and pull requests since the last tag.",
    "flame-graph": "Profile a slow Python service and draw where its time goes.",
    "old-deploy": "Deprecated. Copies a build to the old servers. Use ship-it.",
    "read-receipts": "识别扫描件和照片里的发票、收据，导出金额与日期。触发词：发票、报销",
    "schema-check": "Use when: a migration changes a table. Finds queries that it would break.",  # not valid YAML
    "ship-it": "Deploy the shop to production, and roll back if it is unhealthy.\ndisable-model-invocation: true",
    "video-subs": "下载B站和 YouTube 视频的字幕，整理成带时间的文字稿。",
}
_TOOLS = {"run_query": "Run a read-only SQL query", "list_tables": "List the tables and their columns"}


def write_capabilities(home: Path) -> None:
    files = {
        f"skills/{name}/SKILL.md": f"---\nname: {name}\ndescription: {text}\n---\n" for name, text in _SKILLS.items()
    }
    connection = {"name": "Orders DB", "serverName": "orders", "description": "The shop's PostgreSQL database"}
    tools = [{"name": name, "description": about} for name, about in _TOOLS.items()]
    tables = {"connections": {"orders": connection}, "tool_catalog": {"orders": {"tools": tools}}}
    files["storages/mcp_connector.json"] = json.dumps({"tables": tables})
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text, "utf-8")
