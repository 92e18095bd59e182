"""What the harness has before any plugin is added. A test compares these lists with the real harness."""

RESERVED_TOOL = "run_code"
# Registered by the base bundle, so a plugin cannot take their names. Windows has pwsh in place of bash.
STOCK_TOOLS = frozenset(
    (
        *("bash", "pwsh", "read", "read_image", "write", "edit", "glob", "grep", "working_directory", "skill"),
        *("job_kill", "job_list", "job_output", "web_fetch", "web_search", "exit_plan_mode", "todo_write"),
        *("create_goal", "get_goal", "update_goal", "subagent", "subagent_fork", "workflow"),
        *("interrupt_agent", "list_agents", "send_message"),
    )
)
FORMER_TOOLS = frozenset(("ralph",))  # of older releases
# The ids of the base bundle's rows that are one word, and so easily chosen for another.
PLAIN_ROWS = frozenset(
    (
        *("agent", "approval", "authorization", "commands", "credentials", "goal", "hmr", "jobs", "llm", "otel"),
        *("permission", "sandbox", "session", "settings", "skill", "storage", "subagent", "subprocess", "timer"),
        *("tools", "typert", "web"),
    )
)
WEB_SERVICES = frozenset(("webServer", "connection"))
# Reading one of these from `ctx` throws unless the plugin injects it.
SERVICES = WEB_SERVICES | {"tools", "llm", "skills", "agents", "sessions", "commands", "systemPrompt", "attachments"}
