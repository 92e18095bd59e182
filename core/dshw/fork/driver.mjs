// A plugin that dshw adds to the user's harness for a rerun. It wakes each fork that it is told to, and stands in for
// the front end meanwhile. Orders come as JSON lines in the file `orders`, and news goes back in the file `news`.
import fs from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import * as systemPrompt from '../launcher/system-prompt.mjs'

export const name = 'dshw-rerun'

const POLL_MS = 50
const EXIT_MS = 5000

export function apply(ctx, { orders, news, provider }) {
  const tell = fields => fs.appendFileSync(news, `${JSON.stringify(fields)}\n`)
  const fail = error => tell({ type: 'failed', why: String(error?.message ?? error).toWellFormed() })
  const waiting = new Map() // how to answer each question, by its number
  let asked = 0
  let obeyed = 0
  let stopping

  const actions = {
    run: order => rerun(ctx, order).then(() => tell({ type: 'ended' }), fail),
    answer: ({ number, outcome }) => waiting.get(number)?.(outcome),
    stop: () => (stopping ??= stop(ctx)),
  }

  function obey() {
    const lines = fs.readFileSync(orders, 'utf8').split('\n').slice(obeyed, -1)
    obeyed += lines.length
    for (const order of lines.map(line => JSON.parse(line))) actions[order.type](order)
  }

  // Whoever answers first decides: our user, or any other that the profile has.
  async function askForApproval(request, next) {
    const number = ++asked
    const ours = new Promise(resolve => waiting.set(number, resolve))
    request.signal?.addEventListener('abort', () => waiting.get(number)?.('cancelled'), { once: true })
    const { toolName: tool = '', reason = '' } = request
    tell({ type: 'asked', number, tool, reason, arguments: argumentsOf(request) })
    const theirs = (async () => next())().then(outcome => (outcome === 'unavailable' ? ours : outcome), () => ours)
    try {
      return await Promise.race([ours, theirs])
    } finally {
      waiting.delete(number)
      tell({ type: 'answered', number })
    }
  }

  systemPrompt.apply(ctx)
  ctx.on('approval/request', askForApproval, { prepend: true })
  ctx.on('user-questions/request', () => Promise.reject(new Error('Nobody is here to answer.')), { prepend: true })
  process.stdin.on('end', actions.stop).resume() // dshw holds the other end, so this is how its death shows
  ctx.get('appReady').onReady(() => {
    ctx.effect(() => {
      const timer = setInterval(obey, POLL_MS)
      return () => clearInterval(timer)
    })
    accessTo(ctx.get('llm'), provider).then(access => tell({ type: 'ready', access }), fail)
  })
}

// A call inside `run_code` has its arguments logged as an object, and any other as text.
function argumentsOf({ agent, callId }) {
  const isTheCall = ({ data }) => data?.arguments !== undefined && (data.subCallId ?? data.callId) === callId
  const written = agent?.session.snapshotEvents().findLast(isTheCall)?.data.arguments ?? ''
  return typeof written === 'string' ? written : JSON.stringify(written)
}

// An adapter that takes a key or a sign-in lists no models until it has one.
async function accessTo(llm, provider) {
  if (!llm.listProviders().some(({ id }) => id === provider)) return 'no_provider'
  const takesKey = llm.listConfigurableProviders().some(each => each.provider === provider)
  return takesKey && (await llm.listModels(provider)).length === 0 ? 'no_key' : 'ok'
}

async function rerun(ctx, { session, options, files, reply }) {
  async function setup(agentCtx, agent) {
    await ctx.get('agentPresets')?.mount(agentCtx, agent.session.header.agentPreset)
  }
  const { agent } = await ctx.get('agents').resume({ resumeSessionId: session, agentOptions: options, setup })
  keepPageAddress(agent)
  for (const file of files) await recall(ctx, agent, file)
  if (reply) serveOnce(ctx, session, reply)
  // The loop starts a step for a message of this kind, and leaves the message out of the history.
  const content = [{ type: 'text', text: '' }]
  agent.followup({ id: crypto.randomUUID(), role: 'user', content, source: { kind: 'runtime-context' } })
  do await agent.whenIdle()
  while ((await ctx.get('subagents')?.waitForChildren(agent)) || agent.status !== 'idle')
  await ctx.get('sessions').flush(agent.session)
}

// Under `web` the model is told the page's address. Ours would be news to it, and is of a page that nobody has open.
function keepPageAddress(agent) {
  const isContext = ({ type, data }) => type === 'user/message' && data.source.kind === 'runtime-context'
  const sections = agent.session.snapshotEvents().findLast(isContext)?.data.source.sections
  const told = sections?.find(({ name }) => name === 'app:web-surface')
  const prompt = agent.ctx.get('systemPrompt')
  if (told) prompt.context({ ...told, order: prompt.getContextOrder('WEB_SURFACE'), interpolate: false })
}

// The harness lets an agent change only files that it has read, and keeps no record of that in the log.
async function recall(ctx, agent, file) {
  const files = ctx.get('fs')
  const target = await files?.resolve(file, { cwd: agent.session.header.cwd }).catch(() => undefined)
  const found = target && (await files.stat(target).catch(() => undefined))
  if (found?.type === 'file') ctx.emit('fs/observed', target, { kind: 'present', version: found.version }, { agent })
}

// Gives the session's next step a reply in the model's place. Its calls then take the usual path, guards included.
function serveOnce(ctx, session, { content, source: { replayState } }) {
  async function* chunks() {
    for (const [index, block] of content.entries()) {
      yield { type: 'block-start', index, blockType: block.type }
      yield { type: 'block-end', index, block }
    }
    yield { type: 'finish', reason: { kind: 'tool-calls' }, ...(replayState && { replayState }) }
  }
  const dispose = ctx.on('llm/stream', (request, next) => {
    if (request.sessionId !== session || request.purpose) return next()
    dispose()
    return chunks()
  }, { prepend: true })
}

// Ends every turn in the log, and then the harness, which ends the commands that it started.
async function stop(ctx) {
  sleep(EXIT_MS, undefined, { ref: false }).then(() => process.exit(1))
  const agents = ctx.get('agents')?.list() ?? []
  for (const agent of agents) agent.cancel({ kind: 'user' })
  await Promise.allSettled(agents.map(agent => agent.whenIdle().then(() => ctx.get('sessions').flush(agent.session))))
  ctx.get('appExit')(0)
}
