// A plugin that dshw adds to a throwaway harness. It reports the rows that did not load, plays the model through the
// steps of a smoke test, and ends the process. It judges nothing: each observation is a JSON line in `config.report`.
import fs from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { failedRows } from '../launcher/rows.mjs'
import { chunksOf, SCRIPTED, ScriptedModel } from '../replay/model.mjs'
import { observe, stackOf } from './observer.mjs'

export const name = 'dshw-probe'

const [LOADING, ACTIVE] = [1, 2] // a fiber's states
const LINGER_MS = 300 // for a rejection that a plugin left unhandled to end the harness
const DYING_MS = 5000 // older releases leave it to Node to end the process, which our listener prevents
const LONGEST_PAGE = 1 << 20
const CALL_ID = 'call-1'

export function apply(ctx, { report, steps, deadlineMs, folder, mark }) {
  const tell = fields => fs.appendFileSync(report, `${JSON.stringify(fields)}\n`)
  const rows = () => [...ctx.get('loader').entries()]
  const scripts = new Map() // by session
  const model = new ScriptedModel(request => replyTo(request, !request.purpose && scripts.get(request.sessionId)))
  let stacks = []
  let dying = false

  function die(error) {
    if (!dying) tell({ crash: stackOf(error, folder) })
    dying = true
    setTimeout(() => process.exit(1), DYING_MS)
  }

  function giveUp() {
    const loading = rows().filter(row => row._initTask || row.fiber?.state === LOADING)
    tell({ stuck: loading.filter(row => !row.subtree).map(row => String(row.options.id)) })
    process.exit(1)
  }

  async function examine() {
    const ready = Date.now()
    const failed = await failedRows(ctx, error => error)
    const failures = failed.map(row => ({ ...row, why: describe(row.why) }))
    tell({ thrown: Object.fromEntries(failed.map(row => [row.id, stackOf(row.why, folder)])) })
    tell({ failures, active: rows().filter(row => row.fiber?.state === ACTIVE).length })
    tell({ rows: rows().map(row => String(row.options.id)) })
    tell({ tools: ctx.get('tools')?.schemas().map(tool => String(tool.name)) ?? [] })
    for (const step of JSON.parse(steps)) {
      const session = step.get ? null : `session-${crypto.randomUUID()}`
      stacks = []
      tell({ session })
      fs.writeSync(process.stderr.fd, mark) // tells one step's console output from the next one's
      const acting = step.get ? fetchPage(ctx, step) : runTurn(ctx, scripts, session, step)
      const outcome = await acting.catch(error => ({ failed: true, text: describe(error) }))
      if (!dying) tell({ outcome: { ...outcome, text: outcome.text.toWellFormed(), stacks } })
    }
    await sleep(Math.max(1, ready + LINGER_MS - Date.now()))
    if (dying) return
    tell({ finished: true })
    process.exit(0)
  }

  process.on('unhandledRejection', die).on('uncaughtException', die)
  if (folder) observe(ctx, folder, stack => stacks.push(stack))
  ctx.inject(['llm'], ({ llm }) => void model.provide(llm))
  ctx.effect(() => {
    const deadline = setTimeout(giveUp, deadlineMs - process.uptime() * 1000)
    return () => clearTimeout(deadline)
  })
  ctx.get('appReady').onReady(examine)
}

function describe(error) {
  return String(error?.message ?? error).toWellFormed()
}

function wellFormed(_, value) {
  return typeof value === 'string' ? value.toWellFormed() : value
}

function textOf(blocks) {
  return blocks.map(block => (block.type === 'text' ? block.text : block.type === 'image' ? '(image)' : '')).join('')
}

// One turn of a new session: on the step's own provider, or else on the scripted model, which makes the step's call.
async function runTurn(ctx, scripts, sessionId, { ask, provider = SCRIPTED, model = SCRIPTED, call, arguments: args }) {
  const script = {
    call: call && { type: 'tool-call', id: CALL_ID, name: call, arguments: JSON.stringify(args ?? {}) },
    result: { failed: true, text: 'The model was sent no result.' },
  }
  scripts.set(sessionId, script)
  const agentOptions = { provider, model }
  const presets = ctx.get('agentPresets') // in the web app, the harness's own tools come with one
  const preset = await presets?.resolve().catch(() => undefined) // the wheel of 0.1.5 cannot list them
  const meta = { cwd: process.cwd(), ...(preset && { agentPreset: preset.id }) }
  const setup = async scope => void (preset && (await presets.mount(scope, preset.id)))
  const { agent } = await ctx.get('agents').create({ sessionId, meta, agentOptions, setup })
  let answer = ''
  let value
  ctx.on('tools/result', (exec, result) => {
    if (exec.agent?.id === sessionId && exec.callId === CALL_ID) value = JSON.stringify(result.value)
  })
  let output // what the tool gave, before the plugin's hooks saw it
  const stopWatching = ctx.on('tools/execute', async (exec, next) => {
    const result = await next()
    if (exec.agent?.id === sessionId && exec.callId === CALL_ID) {
      const { content, isError, error, meta } = result
      output = JSON.stringify({ content, isError, error: error?.info, meta }, wellFormed)
    }
    return result
  })
  const reason = await new Promise(resolve => {
    ctx.on('session/event', (session, { type, data }) => {
      if (session.id === sessionId && type === 'assistant/message') answer = textOf(data.message.content)
      if (session.id === sessionId && type === 'turn/end') resolve(data.reason)
    })
    const content = [{ type: 'text', text: ask ?? `Call ${call}.` }]
    agent.followup({ id: crypto.randomUUID(), role: 'user', content, source: { kind: 'user' } })
  })
  stopWatching()
  await ctx.get('sessions').flush(agent.session)
  if (reason.kind !== 'completed') return { failed: true, text: describe(reason.error ?? reason.kind) }
  return call ? { ...script.result, value, output } : { failed: false, text: answer }
}

async function fetchPage(ctx, { get, signedIn }) {
  const origin = `http://127.0.0.1:${ctx.get('webServer').port}`
  const headers = {}
  if (signedIn) {
    const entrance = await fetch(ctx.get('connection').authenticatedUrl(origin), { redirect: 'manual' })
    headers.cookie = entrance.headers.getSetCookie().map(cookie => cookie.split(';')[0]).join('; ')
  }
  const response = await fetch(origin + get, { headers, redirect: 'manual' })
  return { failed: !response.ok, status: response.status, text: (await response.text()).slice(0, LONGEST_PAGE) }
}

// Makes the script's one tool call, if it has one, and keeps the result as the model is sent it.
function replyTo({ messages }, script) {
  // A result is a message in newer releases, and a block of one in older.
  const result = messages.flatMap(message => [message, ...message.content]).find(each => each.toolCallId)
  if (script && result) script.result = { failed: Boolean(result.isError), text: textOf(result.content) }
  return chunksOf([(!result && script?.call) || { type: 'text', text: 'Done.' }])
}
