// Finds the scripts that a call may run, with no parser. It errs towards reading too many.
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { safely } from './safely.mjs'

const MAX_CHARACTERS = 1 << 20 // past which the guard itself asks
const MAX_SCRIPTS = 16
const MAX_FOLDERS = 32
const MAX_OPERANDS = 12
const MAX_LOOKUPS = 20_000
const WORD = /[^\s'"`;&|()<>,=]+/g
const BEFORE_PROGRAM = /^(?:[\s({!]|(?:if|then|elif|else|while|until|do)\s|\w+=\S*\s){0,80}/
const FOLDER = /(?:\b(?:cd|pushd|Set-Location) +|\s(?:-C|--chdir|--cwd) +|\w=)["']?([^\s'";&|]+)/gi
const IMPORT = /(?:\bfrom +|\s-m *)([\w.]+)|\bimport +([\w., ]+)/g
const UNKNOWN_START = /^(?:\$[^/]*\/|%~dp0|\/|-f)/ // of `$DIR/a`, `$(pwd)/a` and `-fa`

// The text, followed by that of each script that it may run. Undefined if that is too much to read.
export function withScripts(written, folders, runsScript) {
  const found = [{ text: written, folders }]
  const seen = new Set()
  for (const { text, folders } of found) {
    if (text.length > MAX_CHARACTERS || found.length > MAX_SCRIPTS) return undefined
    const bases = foldersReached(text, folders)
    const names = new Set([...scriptNames(text, runsScript).flatMap(spellings), ...moduleFiles(text)])
    if (bases.length > MAX_FOLDERS || names.size * bases.length > MAX_LOOKUPS) return undefined
    for (const file of bases.flatMap(base => [...names].map(name => resolve(base, name)))) {
      const script = !seen.has(file) && readScript(file)
      seen.add(file)
      if (script) found.push({ text: script, folders: [...bases, path.dirname(file)] })
    }
  }
  return found.map(({ text }) => text).join('\n')
}

// The given folders, and those that the text moves to or keeps in a variable.
function foldersReached(text, folders) {
  const reached = new Set(folders)
  for (const name of new Set(Array.from(text.matchAll(FOLDER), match => match[1]))) {
    if (reached.size > MAX_FOLDERS) break
    const tried = [...reached].flatMap(base => spellings(name).map(each => resolve(base, each)))
    for (const folder of tried.filter(isFolder)) reached.add(folder)
  }
  return [...reached]
}

// The words that follow an interpreter or a wrapper in their command, and those that are a path to a program.
function scriptNames(text, runsScript) {
  let isIndirect = false // a script comes through a pipe or a variable, so any word may name it
  const names = text.split(/[\n;&]|(?=\|)/).flatMap(command => {
    const words = command.replace(/^\|/, '').replace(BEFORE_PROGRAM, '').match(WORD) ?? []
    const runner = words.findIndex(word => runsScript.test(word))
    const operands = runner < 0 ? [] : words.slice(runner + 1, runner + 1 + MAX_OPERANDS)
    const isFed = runner >= 0 && command.startsWith('|')
    isIndirect ||= isFed || [words[0] ?? '', ...operands].some(word => /^\$\{?\w+\}?$/.test(word))
    return [...words.filter((word, index) => /^\.[/\\]/.test(word) || (!index && /[/\\.]/.test(word))), ...operands]
  })
  return isIndirect ? (text.match(WORD) ?? []) : names
}

// The files of the Python modules that the text imports or runs.
function moduleFiles(text) {
  const modules = [...text.matchAll(IMPORT)].flatMap(([, one, list]) => (one ?? list).match(/\w[\w.]*/g) ?? [])
  const stems = modules.map(name => name.replaceAll('.', '/'))
  return stems.flatMap(stem => [`${stem}.py`, `${stem}/__init__.py`, `${stem}/__main__.py`])
}

function spellings(word) {
  const slashed = word.replaceAll('\\', '/')
  return [slashed, slashed.replace(UNKNOWN_START, '')]
}

function resolve(base, word) {
  return path.resolve(base, word.replace(/^(?:~|\$HOME\b|\$\{HOME\})/, () => os.homedir()))
}

const isFolder = safely(name => fs.statSync(name, { throwIfNoEntry: false })?.isDirectory())

const readScript = safely(file => {
  const found = fs.statSync(file, { throwIfNoEntry: false })
  if (!found?.isFile()) return undefined
  const descriptor = fs.openSync(file)
  try {
    const buffer = Buffer.alloc(Math.min(found.size, MAX_CHARACTERS + 1))
    const start = buffer.subarray(0, fs.readSync(descriptor, buffer))
    if (start[0] === 0xff && start[1] === 0xfe) return start.toString('utf16le') // as Windows PowerShell saves
    return start.includes(0) ? undefined : start.toString('latin1')
  } finally {
    fs.closeSync(descriptor)
  }
})
