"""Finds why Node would refuse a module that parses: a missing package, export or CommonJS name."""

from collections.abc import Iterator

from tree_sitter import Node

from dshw.cordis.profiles import PACKAGE_NAME
from dshw.plugins.findings import CheckFinding, advice, error
from dshw.plugins.javascript import Module, field, find, function_around, is_conditional, parts, string, text
from dshw.plugins.package import Package
from dshw.plugins.values import ValueReader

# The built-in modules that need no `node:` prefix.
NODE_MODULES = frozenset(
    (
        *("assert", "async_hooks", "buffer", "child_process", "cluster", "console", "constants", "crypto", "dgram"),
        *("diagnostics_channel", "dns", "domain", "events", "fs", "http", "http2", "https", "inspector", "module"),
        *("net", "os", "path", "perf_hooks", "process", "punycode", "querystring", "readline", "repl", "stream"),
        *("string_decoder", "sys", "timers", "tls", "trace_events", "tty", "url", "util", "v8", "vm", "wasi"),
        *("worker_threads", "zlib"),
    )
)
_IN_PLACE_OF = {
    "require": "import",
    "module": "export",
    "exports": "export",
    "__dirname": "import.meta.dirname",
    "__filename": "import.meta.filename",
}
_COMMONJS = """
(call_expression function: (identifier) @it (#eq? @it "require"))
(member_expression object: (identifier) @it property: (_) @key (#eq? @it "module") (#eq? @key "exports"))
(member_expression object: (identifier) @it (#eq? @it "exports"))
((identifier) @it (#any-of? @it "__dirname" "__filename"))
"""
_TAKEN = "[(import_specifier) (export_specifier)] @it (import_clause (identifier) @it)"


def uninstalled_package(package: Package, specifier: str, at: str = "") -> CheckFinding | None:
    """Report a dependency that is not installed. This is only advice, since the plugin itself is sound."""
    found = PACKAGE_NAME.match(specifier)
    if not found or found[0] in NODE_MODULES or not package.needs_installing(found[0]):
        return None
    said = "{name} is listed in package.json, but is not installed. In the plugin's folder, run: npm install"
    return advice("not_installed", said, at=at, name=found[0])


def undeclared_package(package: Package, specifier: str, is_needed: bool, at: str) -> CheckFinding | None:
    found = PACKAGE_NAME.match(specifier)
    if not found or ":" in specifier or found[0] in (package.name, *NODE_MODULES) or package.depends_on(specifier):
        return None
    is_fatal = is_needed and not package.has_installed(found[0])
    said = "{name} is not among its dependencies. Add it with: npm install {name}"
    # One that is loaded late may be optional, and so does not hold up a release.
    code = "undeclared_import" if is_needed else "undeclared_late_import"
    return (error if is_fatal else advice)(code, said, at=at, name=found[0])


def missing_exports(package: Package, module: Module, reader: ValueReader) -> Iterator[CheckFinding]:
    for statement in parts(module.root):
        source = field(statement, "source")
        other = module.linked.get(string(source)) if source else None
        # Neither CommonJS nor `export *` can be listed.
        if not (source and other and not other.syntax_error and (exported := reader.exports(other))):
            continue
        for taken in find(statement, _TAKEN):
            if (name := text(field(taken, "name")) or "default") not in exported:
                at = package.place(module.path, taken.start_point.row + 1)
                yield error("no_export", "{path} has no export named {name}.", at=at, path=string(source), name=name)


def commonjs_names(package: Package, module: Module, reader: ValueReader) -> Iterator[CheckFinding]:
    """Report CommonJS names in an ES module. It is an error if loading is sure to reach the name."""
    suffix, source = module.path.suffix, text(module.root)
    has_its_syntax = any(each.type in ("import_statement", "export_statement") for each in parts(module.root))
    if suffix == ".cjs" or not (suffix == ".mjs" or package.field("type") == "module" or has_its_syntax):
        return
    first: dict[str, Node] = {}
    for node in sorted(find(module.root, _COMMONJS), key=lambda node: not _runs_at_once(node)):
        if not reader.binding(node):
            first.setdefault(text(node), node)
    for name, node in first.items():
        if f"typeof {name}" not in source and f"globalThis.{name}" not in source:  # as a bundler's output has
            at = package.place(module.path, node.start_point.row + 1)
            said = "An ES module has no {name}. Use {other}."
            yield (error if _runs_at_once(node) else advice)(
                "commonjs", said, at=at, name=name, other=_IN_PLACE_OF[name]
            )


def _runs_at_once(node: Node) -> bool:
    return not function_around(node) and not is_conditional(node)
