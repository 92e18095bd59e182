// A plugin that dshw adds to a throwaway harness. It reports the rows that did not load, plays the model through the
// steps of a smoke test, and ends the process. It judges nothing: each observation is a JSON line in `config.report`.
import fs from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { SCRIPTED, ScriptedModel, chunksOf } from '../replay/model.mjs'

export const name = 'dshw-probe'

const [PENDING, LOADING, ACTIVE, FAILED] = [0, 1, 2, 3] // a fiber's states
const LINGER_MS = 300 // for a rejection that a plugin left unhandled to end the harness
const LONGEST_TEXT = 1 << 20

export function apply(ctx, { report, steps, deadlineMs }) {
  const tell = fields => fs.appendFileSync(report, `${JSON.stringify(fields)}\n`)
  const rows = () => [...ctx.get('loader').entries()]
  const scripts = new Map() // by session
  const model = new ScriptedModel(request => replyTo(request, !request.purpose && scripts.get(request.sessionId)))
  let dying = false

  function giveUp() {
    const loading = rows().filter(row => row._initTask || row.fiber?.state === LOADING)
    tell({ stuck: loading.filter(row => !row.subtree).map(row => String(row.options.id)) })
    process.exit(1)
  }

  async function examine() {
    const ready = Date.now()
    const failures = (await Promise.all(rows().map(failureOf))).filter(Boolean)
    tell({ failures, active: rows().filter(row => row.fiber?.state === ACTIVE).length })
    tell({ rows: rows().map(row => String(row.options.id)) })
    tell({ tools: ctx.get('tools')?.schemas().map(tool => String(tool.name)) ?? [] })
    for (const step of JSON.parse(steps)) {
      const acting = step.get ? fetchPage(ctx, step) : runTurn(ctx, scripts, step)
      const outcome = await acting.catch(error => ({ failed: true, text: describe(error) }))
      if (!dying) tell({ outcome: { ...outcome, text: outcome.text.slice(0, LONGEST_TEXT).toWellFormed() } })
    }
    await sleep(Math.max(1, ready + LINGER_MS - Date.now()))
    if (dying) return
    tell({ finished: true })
    process.exit(0)
  }

  process.on('unhandledRejection', () => (dying = true)).on('uncaughtException', () => (dying = true))
  ctx.inject(['llm'], ({ llm }) => void model.provide(llm))
  ctx.effect(() => {
    const deadline = setTimeout(giveUp, deadlineMs - process.uptime() * 1000)
    return () => clearTimeout(deadline)
  })
  ctx.get('appReady').onReady(examine)
}

async function failureOf(row) {
  const failure = (why, waitsFor = []) => ({ id: String(row.options.id), name: String(row.options.name), why, waitsFor })
  try {
    if (row.disabled || row.fiber?.state === ACTIVE) return undefined
    const { fiber } = row
    if (fiber?.state === PENDING) return failure('', Object.keys(fiber.inject).filter(name => !fiber.ctx.get(name)))
    // Either repeats the error that the row met.
    await (fiber?.state === FAILED ? fiber.await() : row.parent.tree.import(row.options.name))
    return failure('It is not a plugin: it must export a function `apply`.')
  } catch (error) {
    return failure(describe(error))
  }
}

function describe(error) {
  return String(error?.message ?? error).toWellFormed()
}

function textOf(blocks) {
  return blocks.map(block => (block.type === 'text' ? block.text : '')).join('')
}

// One turn of a new session: on the step's own provider, or else on the scripted model, which makes the step's call.
async function runTurn(ctx, scripts, { ask, provider = SCRIPTED, model = SCRIPTED, call, arguments: args }) {
  const sessionId = `session-${crypto.randomUUID()}`
  const script = {
    call: call && { type: 'tool-call', id: 'call-1', name: call, arguments: JSON.stringify(args ?? {}) },
    result: { failed: true, text: 'The model was sent no result.' },
  }
  scripts.set(sessionId, script)
  const agentOptions = { provider, model }
  const { agent } = await ctx.get('agents').create({ sessionId, meta: { cwd: process.cwd() }, agentOptions })
  let answer = ''
  const reason = await new Promise(resolve => {
    ctx.on('session/event', (session, { type, data }) => {
      if (session.id === sessionId && type === 'assistant/message') answer = textOf(data.message.content)
      if (session.id === sessionId && type === 'turn/end') resolve(data.reason)
    })
    const content = [{ type: 'text', text: ask ?? `Call ${call}.` }]
    agent.followup({ id: crypto.randomUUID(), role: 'user', content, source: { kind: 'user' } })
  })
  if (reason.kind !== 'completed') return { failed: true, text: describe(reason.error ?? reason.kind) }
  return call ? script.result : { failed: false, text: answer }
}

async function fetchPage(ctx, { get, signedIn }) {
  const origin = `http://127.0.0.1:${ctx.get('webServer').port}`
  const headers = {}
  if (signedIn) {
    const entrance = await fetch(ctx.get('connection').authenticatedUrl(origin), { redirect: 'manual' })
    headers.cookie = entrance.headers.getSetCookie().map(cookie => cookie.split(';')[0]).join('; ')
  }
  const response = await fetch(origin + get, { headers, redirect: 'manual' })
  return { failed: !response.ok, status: response.status, text: await response.text() }
}

// Makes the script's one tool call, if it has one, and keeps the result as the model is sent it.
function replyTo({ messages }, script) {
  // A result is a message in newer releases, and a block of one in older.
  const result = messages.flatMap(message => [message, ...message.content]).find(each => each.toolCallId)
  if (script && result) script.result = { failed: Boolean(result.isError), text: textOf(result.content) }
  return chunksOf([(!result && script?.call) || { type: 'text', text: 'Done.' }])
}
