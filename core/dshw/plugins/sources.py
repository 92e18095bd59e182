"""Checks the modules that a plugin loads: those that its rows name, and all that these import."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tree_sitter import Node

from dshw.base.errors import DshwError
from dshw.cordis.profiles import MANIFEST_NAME, OWN_SCOPE
from dshw.plugins.contract import Contract
from dshw.plugins.findings import CheckFinding, advice, error
from dshw.plugins.javascript import SUFFIXES, Module, field, find, string, text
from dshw.plugins.linking import commonjs_names, missing_exports, undeclared_package, uninstalled_package
from dshw.plugins.package import EntryModule, Package
from dshw.plugins.stock import SERVICES
from dshw.plugins.values import UNKNOWN, JsFunction, ValueReader

_MEMBERS = "(member_expression object: (identifier)) @it"
# What loads without a word and then does not work: a query for it, what the plugin says if it has thought of it, and
# the advice.
_TRAPS = [
    (
        '((string_fragment) @it (#eq? @it "assistant/chunk"))',
        "agent/assistant-stream",
        advice("dead_event", "The harness no longer logs assistant/chunk. Listen to agent/assistant-stream."),
    ),
    (
        """(pair key: (_) @key value: (object (pair) @it) (#eq? @key "source") (#match? @it "^kind: *.plugin.$"))""",
        None,
        advice("message_source", "A message whose source.kind is 'plugin' fails the turn. Use a kind of your own."),
    ),
    (
        '((member_expression) @it (#match? @it "webServer[.]register$"))',
        "requestRejection",
        advice("open_route", "This route is open to anyone. Check ctx.connection.requestRejection(req) first."),
    ),
]
_ADAPTERS = """
(call_expression
  function: (member_expression property: (_) @name) arguments: (arguments (_) @it .) (#eq? @name "registerAdapter"))
"""
_BASE_CLASSES = "(class_heritage (_) @it)"
_CLASS_NAMES = "(class_declaration name: (_) @it) (variable_declarator name: (_) @it value: (class))"
_NO_ADAPTER = re.compile(r"(?:\w+\.)?(?:\w*Error|EventEmitter|EventTarget|Service|Map|Set|Array)")


class SourceChecker:
    def __init__(self, package: Package) -> None:
        self._package, self._reader = package, ValueReader()
        self._modules: dict[Path, Module] = {}

    def check(self) -> Iterator[CheckFinding]:
        yield from self._gather()
        contract = Contract(self._package, self._reader)
        for module in self._modules.values():
            if broken := module.syntax_error:
                yield error(
                    "syntax",
                    "This does not parse as JavaScript. If it is sound, loading it will show that.",
                    at=self._at(module, broken),
                )
            else:
                yield from commonjs_names(self._package, module, self._reader)
                yield from missing_exports(self._package, module, self._reader)
                yield from contract.check(module)
                yield from self._traps(module)
                yield from self._old_adapters(module)
        for entry in self._package.entries:
            if (loaded := self._modules.get(entry.path)) and not loaded.syntax_error:
                yield from self._check_entry(entry, loaded)
        for path in (*self._package.patches, *(module.path for module in self._modules.values())):
            if not self._package.is_published(path):
                said = "files leaves out {name}, so the published plugin would not load."
                yield advice("not_published", said, at=MANIFEST_NAME, name=self._package.place(path))

    def _gather(self) -> Iterator[CheckFinding]:
        queue: list[tuple[Path, Module | None, str]] = [(entry.path, None, "") for entry in self._package.entries]
        for path, importer, specifier in queue:
            if path.suffix not in SUFFIXES:
                if path.suffix != ".json":
                    yield advice(
                        "not_read", "Only JavaScript is read. Load it to check it.", at=self._package.place(path)
                    )
                continue
            if path not in self._modules:
                try:
                    module = self._modules[path] = Module(path)
                except DshwError as raised:
                    yield CheckFinding("advice", raised.problem)
                    continue
                for node, is_needed in module.imports():
                    if is_needed and (
                        absent := uninstalled_package(self._package, string(node), self._at(module, node))
                    ):
                        yield absent
                    if isinstance(target := self._resolve(module, node, is_needed), CheckFinding):
                        yield target
                    elif target:
                        queue.append((target, module, string(node)))
            if importer:
                importer.linked[specifier] = self._modules[path]

    def _resolve(self, module: Module, node: Node, is_needed: bool) -> Path | CheckFinding | None:
        """Return the plugin's own file that an import names, or a finding if the import is wrong."""
        name, at = string(node), self._at(module, node)
        if name.startswith(OWN_SCOPE):
            package = "/".join(name.split("/")[:2])
            is_lent = self._package.field("peerDependencies", package) is not None
            is_own = self._package.has_installed(package) or self._package.needs_installing(package)
            if is_needed and not (is_lent or is_own):
                said = "The harness lends {name} to a linked plugin only if peerDependencies lists it. Better, use ctx."
                return error("harness_import", said, at=at, name=package)
            said = "Importing {name} ties the plugin to one build of the harness. Reach it through ctx."
            return advice("harness_import", said, at=at, name=name)
        if not name.startswith("."):
            return undeclared_package(self._package, name, is_needed, at)
        for guess in (name,) if is_needed else (name, f"{name}.js", f"{name}/index.js"):  # as `require` guesses
            try:
                if os.path.isfile(path := self._package.own(module.path.parent / guess)):  # noqa: PTH113
                    return path
            except DshwError as raised:
                return CheckFinding("advice", raised.problem, at)
        said = "{name} is not a file. An import needs the whole name, with its extension."
        return (error if is_needed else advice)("no_module", said, at=at, name=name)

    def _check_entry(self, entry: EntryModule, module: Module) -> Iterator[CheckFinding]:
        exports, at = self._reader.exports(module), self._package.place(module.path)
        if not exports:  # CommonJS, or `export *`
            if exports is not None and b"exports" not in (module.root.text or b""):
                yield error("no_apply", "It is not a plugin: it must export a function `apply`.", at=at)
            return
        if module.path.suffix == ".js" and self._package.field("type") != "module":
            said = 'Its code is ES modules, so it should say "type": "module".'
            yield (error if self._package.field("type") else advice)("module_type", said, at=MANIFEST_NAME)
        if "default" in exports:
            if "inject" in exports:
                yield advice(
                    "default_export", "The harness takes the default export, and ignores `inject` beside it.", at=at
                )
        elif "apply" not in exports:
            yield error("no_apply", "It is not a plugin: it must export a function `apply`.", at=at)
        elif isinstance(apply := self._reader.value(module, exports["apply"]), JsFunction):
            injected = self._reader.value(module, exports["inject"]) if "inject" in exports else []
            if isinstance(injected, list) and UNKNOWN not in injected and "inject" not in entry.row:
                yield from self._not_injected(apply, injected)

    def _not_injected(self, apply: JsFunction, injected: list[object]) -> Iterator[CheckFinding]:
        missing: dict[str, Node] = {}
        for member in find(apply.node, _MEMBERS):
            owner, service = field(member, "object"), text(field(member, "property"))
            is_missing = service in SERVICES and service not in injected
            if is_missing and owner and self._reader.binding(owner) in apply.parameters[:1]:
                missing.setdefault(service, member)
        for service, member in missing.items():
            said = "Reading ctx.{service} throws unless `inject` lists it."
            yield error("not_injected", said, at=self._at(apply.module, member), service=service)

    def _traps(self, module: Module) -> Iterator[CheckFinding]:
        for pattern, remedy, warning in _TRAPS:
            found = find(module.root, pattern)
            if found and not (remedy and any(remedy in text(each.root) for each in self._modules.values())):
                yield CheckFinding("advice", warning.problem, self._at(module, found[0]))

    def _old_adapters(self, module: Module) -> Iterator[CheckFinding]:
        for adapter in find(module.root, _ADAPTERS):
            is_defined = any("prepareCall" in text(each.root) for each in self._modules.values())
            is_plain = adapter.type == "object" and all(part.type != "spread_element" for part in adapter.children)
            if not is_defined and (is_plain or not self._may_inherit_methods()):
                said = "The harness calls an adapter through prepareCall(provider, model), which this lacks."
                yield advice("old_adapter", said, at=self._at(module, adapter))

    def _may_inherit_methods(self) -> bool:
        """Whether one of the plugin's classes extends a class that we cannot read, such as the harness's LlmAdapter."""
        roots = [module.root for module in self._modules.values()]
        own = {text(name) for root in roots for name in find(root, _CLASS_NAMES)}
        bases = {text(base) for root in roots for base in find(root, _BASE_CLASSES)}
        return any(not _NO_ADAPTER.fullmatch(base) for base in bases - own)

    def _at(self, module: Module, node: Node) -> str:
        return self._package.place(module.path, node.start_point.row + 1)
