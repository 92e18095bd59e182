"""What a check reads from the source, against what the real harness does with it."""

import asyncio
import json
import random

import pytest

from dshw.launcher.temporary_home import temporary_home
from dshw.plugins import smoke
from dshw.plugins.check import check
from dshw.plugins.linking import NODE_MODULES
from dshw.plugins.package import Package
from dshw.plugins.stock import PLAIN_ROWS, SERVICES, STOCK_TOOLS, WEB_SERVICES
from tests.support.plugins import PATIENT, RENDER, bundle, codes, plugin, registering, said, tool, write

OBJECT = "{ type: 'object', properties: { a: { type: 'string' } }, required: ['a'], additionalProperties: false }"
# Each with the harness's own words for it.
REJECTED = {
    "no-output": (registering(tool(output="")), "must declare output"),
    "no-render": (registering(tool(output="output: { schema: {} },")), "must declare output"),
    "no-schema": (registering(tool(output=f"output: {{ {RENDER} }},")), "must be a schema object"),
    "type-json": (registering(tool(schema="{ type: 'json' }")), "type must be one of"),
    "type-list": (registering(tool(schema="{ type: ['string', 'null'] }")), "type arrays are not supported"),
    "required-inside": (
        registering(tool(schema="{ type: 'object', properties: { a: { type: 'string', required: true } } }")),
        'required is not supported on type "string"',
    ),
    "any-of": (registering(tool(schema="{ anyOf: [{ type: 'string' }] }")), "not a supported keyword"),
    "ref": (registering(tool(schema="{ $ref: '#/$defs/a' }")), "not a supported keyword"),
    "defs": (registering(tool(schema="{ '$defs': {} }")), "not a supported keyword"),
    "minimum": (registering(tool(schema="{ type: 'integer', minimum: 0 }")), "not a supported keyword"),
    "additional": (
        registering(tool(schema="{ type: 'object', additionalProperties: { type: 'string' } }")),
        "additionalProperties must be a boolean",
    ),
    "twice": (registering(tool("'twice'"), tool("'twice'")), "is already registered"),
    "reserved": (registering(tool("'run_code'")), "is reserved"),
    "timeout": (registering(tool(more="timeoutMs: -1,")), "timeoutMs must be"),
    "not-injected": (f"export function apply(ctx) {{ ctx.tools.register({tool()}) }}", "without inject"),
    "no-apply": ("export const name = 'idle'", ""),
    "syntax": ("export function apply( {", ""),
    "harness-import": ("import '@deepseek-ai/dsh-tools'\nexport function apply() {}", "Cannot find package"),
    "no-module": ("import './helper'\nexport function apply() {}", "Cannot find module"),
}
ACCEPTED = {
    "open-object": registering(tool("'open'", "{ type: 'object', title: 'T' }", "{ any: 1 }")),
    "one-of": registering(tool("'either'", "{ oneOf: [{ type: 'string' }, { type: 'null' }] }")),
    "odd-name": registering(tool("'has spaces'")),
    "no-parameters": registering(f"{{ name: 'bare', output: {{ schema: {{}}, {RENDER} }}, execute: () => 1 }}"),
    "peer-import": "import '@deepseek-ai/dsh-llm'\nexport function apply() {}",
    "default-export": "export default function () {}",
}
RESULTS = {
    "fits": (OBJECT, "{ a: `${args}` }", True),
    "anything": ("{}", "[1, { b: null }]", True),
    "whole_float": ("{ type: 'integer' }", "2.0", True),
    "wrong_shape": (OBJECT, "'text'", False),
    "wrong_inside": (OBJECT, "{ a: 1 }", False),
    "lacking": (OBJECT, "{}", False),
    "surplus": (OBJECT, "{ a: '', b: 1 }", False),
    "undefined_inside": ("{}", "{ a: [undefined] }", False),
    "nothing": ("{}", "", False),
    "not_in_enum": ("{ type: 'string', enum: ['a'] }", "'b'", False),
}


def read(folder):
    return asyncio.run(check(folder, PATIENT))


def faulty_modules(folder):
    return {each.at.partition(".js")[0] for each in read(folder).findings if each.severity == "error"}


def start(folder, app="sdk"):
    package = Package(folder)
    with temporary_home() as home:
        return asyncio.run(smoke.start_with(package, smoke.read_steps(package), PATIENT, app, home))


def some_schema(chance, depth=0):
    """Sound about as often as not."""
    kind = chance.choice(["object", "array", "string", "integer", "null", None])
    inner = (lambda: some_schema(chance, depth + 1)) if depth < 2 else dict
    parts = {
        "object": {"properties": lambda: {"a": inner()}, "required": lambda: ["a"], "additionalProperties": bool},
        "array": {"items": inner},
        "string": {"enum": lambda: ["a", "b"], "const": lambda: chance.choice("ac"), "description": str},
        "integer": {"enum": lambda: [1, chance.choice([2, 2.5])], "default": int},
        "null": {"const": lambda: None},
        None: {"oneOf": lambda: [inner() for _ in range(chance.randint(1, 3))]},
    }[kind]
    schema = {key: make() for key, make in parts.items() if chance.random() < 0.6} | ({"type": kind} if kind else {})
    if chance.random() < 0.3:
        key = chance.choice(["type", "oneOf", "properties", "required", "items", "enum", "const", "title", "examples"])
        schema[key] = chance.choice([True, "string", [], ["a"], {}, None, 3])
    return schema


def test_reading_and_the_real_harness_reject_the_same_modules(tmp_path):
    chance = random.Random(5)
    made_up = {f"s{n}": registering(tool(f"'s{n}'", json.dumps(some_schema(chance)), "args")) for n in range(300)}
    services = {f"service-{name}": f"export const apply = ctx => void ctx.{name}" for name in SERVICES}
    modules = {id: code for id, (code, _) in REJECTED.items()} | ACCEPTED | made_up | services
    seen = start(folder := bundle(tmp_path / "plugin", modules, peerDependencies={"@deepseek-ai/dsh-llm": "*"}))

    failed = {row.id: row.why for row in seen.failures}
    assert faulty_modules(folder) == set(failed)
    assert [id for id, (_, words) in REJECTED.items() if words not in failed[id]] == []
    assert not set(ACCEPTED) & set(failed)
    assert 100 < len(set(made_up) & set(failed)) < 200


def test_reading_and_the_real_harness_reject_the_same_results(tmp_path):
    modules = {name: registering(tool(repr(name), schema, result)) for name, (schema, result, _) in RESULTS.items()}
    injecting = {"services": f"export const inject = {sorted(SERVICES - WEB_SERVICES)}\nexport function apply() {{}}"}
    seen = start(folder := bundle(tmp_path / "plugin", modules | injecting, [{"call": name} for name in RESULTS]))

    invalid = {name for name, outcome in zip(RESULTS, seen.outcomes, strict=True) if "invalid output" in outcome.text}
    assert faulty_modules(folder) == invalid == {name for name, (*_, fits) in RESULTS.items() if not fits}
    assert not seen.failures
    assert set(seen.tools) - set(RESULTS) == STOCK_TOOLS - {"pwsh"}
    assert set(filter(str.isalpha, seen.rows)) - {*modules, *injecting, "include"} == PLAIN_ROWS


def test_reading_and_the_real_harness_refuse_to_link_the_same_modules(tmp_path):
    refused = {
        "require": "const fs = require('node:fs')",
        "dirname": "const here = __dirname",
        "module": "module.exports = {}",
        "package": "import pad from 'left-pad'",
        "one-the-harness-has": "import { z } from 'zod'",
        "named": "import { b } from './lib.js'",
        "default": "import lib from './lib.js'",
        "passed-on": "export { b as c } from './lib.js'",
    }
    linked = {
        "built-in": "".join(f"import '{name}'\n" for name in sorted(NODE_MODULES)) + "import 'fs/promises'",
        "made": "import { createRequire as of } from 'module'\nconst require = of(import.meta.url)\nrequire('fs')",
        "guarded": "const here = typeof __dirname === 'string' ? __dirname : ''",
        "later": "const later = () => [require('fs'), import('left-pad')]",
        "sound": "import { a, a as b } from './lib.js'\nimport * as all from './lib.js'",
        "old": "import old, { a } from './old.cjs'",
        "hoisted": "import 'hoisted'",
    }
    modules = {id: f"{code}\nexport function apply() {{}}" for id, code in (refused | linked).items()}
    write(tmp_path, {"node_modules/hoisted/index.js": ""})
    folder = write(bundle(tmp_path / "plugin", modules), {"lib.js": "export const a = 1", "old.cjs": "exports.a = 1"})
    assert faulty_modules(folder) == {row.id for row in start(folder).failures} == set(refused)
    assert sorted(codes(read(folder), "advice")) == ["commonjs", "undeclared_import", "undeclared_late_import"]


def test_a_built_in_tools_name_is_taken_for_both(tmp_path):
    report = asyncio.run(check(plugin(tmp_path, registering(tool("'read'"))), PATIENT, "load"))
    assert codes(report) == ["tool_name", "row_failed"]
    assert said(report).count("already registered") == 2


BAD = "{ type: 'json' }"


@pytest.mark.parametrize(
    "code",
    [
        registering(tool(schema="SCHEMA"), above=f"const SCHEMA = Object.freeze({BAD})"),
        registering(tool(schema="{ ...parts.bad }"), above=f"const parts = {{ bad: {BAD} }}"),
        registering("make()", above=f"function make() {{ return {tool(schema=BAD)} }}"),
        registering("theirs", above="import { ours as theirs } from './lib/tools.js'"),
        f"export default c => {{ for (const t of [{tool(schema=BAD)}]) c.tools.register(t) }}",
        f"export function apply(ctx) {{ ctx.inject(['tools'], ({{ tools }}) => tools.register({tool(schema=BAD)})) }}",
    ],
)
def test_a_schema_is_followed_to_where_it_is_written(tmp_path, code):
    library = {"lib/tools.js": f"const ours = {tool(schema=BAD)}\nexport {{ ours }}"}
    assert codes(read(plugin(tmp_path, code, library))) == ["bad_schema"]


@pytest.mark.parametrize(
    "code",
    [
        registering("draft", above=f"const draft = {tool(output='')}\ndraft.output = load()"),
        registering("draft", above=f"const draft = {tool(output='')}\nObject.assign(draft, load())"),
        registering(tool(schema="schema"), above=f"let schema = {BAD}\nschema = load()"),
        registering(f"defineTool({tool(schema=BAD)})"),
        registering(f"{{ ...{tool(output='')}, ...load() }}"),
        f"const schema = {BAD}\nexport default (c, {{ schema }}) => c.get('tools').register({tool(schema='schema')})",
        registering("a", above="const a = b, b = a"),
    ],
)
def test_what_only_running_would_tell_is_no_error_and_is_said_to_be_unchecked(tmp_path, code):
    report = read(plugin(tmp_path, code))
    assert (codes(report), codes(report, "advice")) == ([], ["tool_unread"])


def test_comments_strings_and_branches_mislead_no_one(tmp_path):
    code = f"""
        // import x from '@deepseek-ai/dsh-llm'; ctx.tools.register({{}})
        const help = "import '@deepseek-ai/dsh-llm'"
        export const inject = ['tools']
        export function apply(ctx, config) {{
          if (config) ctx.tools.register({tool()})
          else ctx.tools.register({tool()})
          ctx.inject(['llm'], ctx => ctx.llm)
          ctx.on('agent/created', ({{ agent }}) => agent.ctx.tools.register({tool("'bash'")}))
        }}"""
    assert read(plugin(tmp_path, code)).to_json()["problems"] == []


def test_source_that_is_vast_when_expanded_or_very_deep_is_read_quickly(tmp_path):
    doubling = "\n".join(f"const s{n + 1} = {{ oneOf: [s{n}, s{n}] }}" for n in range(80))
    deep = "{ type: 'array', items: " * 3000 + "{}" + "}" * 3000
    code = registering(tool("'a'", deep, "args"), tool("'b'", "s80", "args"), above=f"const s0 = {{}}\n{doubling}")
    assert read(plugin(tmp_path, code)).ok
