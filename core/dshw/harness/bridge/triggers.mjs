// Says whether a rule might cover a tool call, with no parser. It errs towards yes.
// `dshw.guard.fallback.triggers` makes the patterns, and explains them.
import os from 'node:os'
import path from 'node:path'
import { withScripts } from './scripts.mjs'

const QUOTING = /\$?['"]|[\\`^]\r?\n?/g
const ESCAPED_SPACE = /\\[nt]/g
const BRACES = /([\w./-]{0,80})\{([\w./-]{0,80}(?:,[\w./-]{0,80}){1,20})\}([\w./-]{0,80})/g

// The id of the first rule that might cover the call, or undefined.
export function firstTriggered(policy, { name, arguments: args }, cwd = '') {
  if (args?.submit === false) return 'any rule' // half a line for a terminal, whose rest comes in another call
  const written = callText(policy, name, args ?? {})
  const folders = [cwd, path.resolve(cwd, String(args?.workdir ?? ''))]
  const plain = withScripts(written, folders, new RegExp(policy.runs_script, 'i'))
  if (plain === undefined) return 'past-limit'
  const text = [plain, plain.replace(QUOTING, ''), plain.replace(ESCAPED_SPACE, '\n'), ...expansions(written)].join('\n')
  const places = [text, ...folders, os.homedir()].join('\n')
  const holds = (pattern, subject) => new RegExp(pattern, 'i').test(subject)
  const fires = ({ tools, needs, place }) =>
    new RegExp(tools).test(name) && needs.every(need => holds(need, text)) && holds(place, places)
  return policy.triggers.find(fires)?.rule
}

// The words that `a{b,c}` stands for.
function expansions(text) {
  if (!text.includes('{')) return []
  return [...text.matchAll(BRACES)].flatMap(([, start, list, end]) => list.split(',').map(each => start + each + end))
}

// What the call runs, then the paths that it names. A path that is written is shown as a shell's redirection.
function callText(policy, name, args) {
  const given = names => names.map(each => args[each]).filter(value => typeof value === 'string')
  const sign = policy.writers.includes(name) ? 'text > ' : ''
  return [...given([policy.code[name]]), ...given(policy.path_arguments).map(each => sign + each)].join('\n')
}
