// Says whether a rule might cover a tool call, with no parser. It errs towards yes.
// `dshw.guard.triggers` makes the patterns, and explains them.
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { safely } from './safely.mjs'

const MOST_CHARACTERS = 1 << 20 // past which the guard itself asks
const MOST_SCRIPTS = 16
const MOST_OPERANDS = 12
const QUOTING = /\$?['"]|[\\`^]\r?\n?/g
const ESCAPED_SPACE = /\\[nt]/g
const WORD = /[^\s'"`;&|()<>,=]+/g

// The id of the first rule that might cover the call, or undefined.
export function firstTriggered(policy, { name, arguments: args }, cwd = '') {
  if (args?.submit === false) return 'any rule' // half a line for a terminal, whose rest comes in another call
  const written = textOf(policy, name, args ?? {})
  const folders = [cwd, path.resolve(cwd, String(args?.workdir ?? ''))]
  const plain = withScripts(written, folders, new RegExp(policy.runs_script, 'i'))
  if (plain === undefined) return 'past-limit'
  const text = [plain, plain.replace(QUOTING, ''), plain.replace(ESCAPED_SPACE, '\n')].join('\n')
  const places = [text, ...folders, os.homedir()].join('\n')
  const holds = (pattern, subject) => new RegExp(pattern, 'i').test(subject)
  const fires = ({ tools, needs, place }) =>
    new RegExp(tools).test(name) && needs.every(need => holds(need, text)) && holds(place, places)
  return policy.triggers.find(fires)?.rule
}

// What the call runs, then the paths that it names. A path that is written is shown as a shell's redirection.
function textOf(policy, name, args) {
  const given = names => names.map(each => args[each]).filter(value => typeof value === 'string')
  const sign = policy.writers.includes(name) ? 'text > ' : ''
  return [...given([policy.code[name]]), ...given(policy.path_arguments).map(each => sign + each)].join('\n')
}

// The text, followed by that of each script that it may run. Undefined if that is too much to read.
function withScripts(written, folders, runsScript) {
  const texts = [written]
  const seen = new Set()
  for (const text of texts) {
    if (text.length > MOST_CHARACTERS || texts.length > MOST_SCRIPTS) return undefined
    const moves = [...text.matchAll(/\b(?:cd|pushd|Set-Location) +["']?([^\s'";&|]+)/gi)].slice(0, MOST_SCRIPTS)
    const bases = [...folders, ...moves.map(([, folder]) => resolve(folders[1], folder))]
    for (const word of scriptNames(text, runsScript)) {
      for (const file of bases.map(base => resolve(base, word))) {
        const script = !seen.has(file) && readScript(file)
        seen.add(file)
        if (script) texts.push(script)
      }
    }
  }
  return texts.join('\n')
}

// The words that follow an interpreter in their command, and those that are a path to a program.
function scriptNames(text, runsScript) {
  const names = text.split(/[\n;&|]/).flatMap(command => {
    const words = command.match(WORD) ?? []
    const runner = words.findIndex(word => runsScript.test(word))
    const programs = words.filter((word, index) => /^\.[/\\]/.test(word) || (!index && /[/\\.]/.test(word)))
    return runner < 0 ? programs : [...programs, ...words.slice(runner + 1, runner + 1 + MOST_OPERANDS)]
  })
  return new Set(names)
}

function resolve(base, word) {
  return path.resolve(base, word.replace(/^(?:~|\$HOME\b|\$\{HOME\})/, () => os.homedir()))
}

const readScript = safely(file => {
  const found = fs.statSync(file, { throwIfNoEntry: false })
  if (!found?.isFile()) return undefined
  const descriptor = fs.openSync(file)
  try {
    const buffer = Buffer.alloc(Math.min(found.size, MOST_CHARACTERS + 1))
    const start = buffer.subarray(0, fs.readSync(descriptor, buffer))
    if (start[0] === 0xff && start[1] === 0xfe) return start.toString('utf16le') // as Windows PowerShell saves
    return start.includes(0) ? undefined : start.toString('latin1')
  } finally {
    fs.closeSync(descriptor)
  }
})
