// Plays seeded random events against the bridge's own modules, in a small stand-in for the harness's loop.
// `node any_order.mjs BRIDGE_FOLDER_URL SEEDS` throws at the first broken promise, or prints how often each thing happened.
import assert from 'node:assert/strict'
import { setMaxListeners } from 'node:events'

const [folder, seeds] = process.argv.slice(2)
const { Control } = await import(`${folder}/control.mjs`)
const { gateTools } = await import(`${folder}/gate.mjs`)
const { Hooks } = await import(`${folder}/hooks.mjs`)

setMaxListeners(0)

const EVENTS = 80
const seen = {}
const count = what => (seen[what] = (seen[what] ?? 0) + 1)
const settle = async () => {
  for (let turn = 0; turn < 2; turn++) await new Promise(setImmediate)
}

// Time passes only when the world says so, and then every timer is due.
let timers = []
globalThis.setTimeout = work => timers.push(work)
globalThis.setInterval = globalThis.clearInterval = () => {}

class World {
  listeners = {}
  guards = []
  status = { worker: 1, fault: '' }
  isReturning = false
  requests = [] // to the worker, not yet answered
  onReturn = []
  prompts = [] // in the front end
  working = [] // model calls and tools that have yet to finish
  shown = [] // every wait that was ever published, so that late answers are tried too
  facts = new Map() // call id -> what the user and the guard have decided about it

  constructor(seed) {
    this.random = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32
    this.pick = list => list[Math.floor(this.random() * list.length)]
    for (let warm = 0; warm < 3; warm++) this.random()
    this.hasPage = this.random() < 0.5
    this.breaks = this.random() < 0.8
    this.agents = ['root', 'child'].map(id => new Agent(this, id))
    const services = {
      agents: { get: id => this.agents.find(agent => agent.id === id) },
      approval: { effectivePolicy: ({ id }) => (id === 'child' ? 'never' : 'ask'), request: r => this.approval(r) },
    }
    const ctx = { on: (...args) => this.on(...args), get: name => services[name], tools: { guard: g => this.guards.push(g) } }
    const hooks = new Hooks(ctx, this, this.status)
    hooks.tell = () => {}
    hooks.configure({ before_tool: [{ tools: '', timeout_ms: 1 }] })
    const verdictOn = exec => ({ decision: exec.arguments.rule, reason: 'a rule' })
    const fallback = { covers: () => true, recover() {}, verdictOn, policy: { unanswered: 'deny' } }
    this.control = new Control(ctx, hooks, { read() {} })
    gateTools(ctx, hooks, fallback, this.control)
    this.configure()
  }

  // The harness

  on(name, listener, { prepend } = {}) {
    const list = (this.listeners[name] ??= [])
    list[prepend ? 'unshift' : 'push'](listener)
    return () => list.splice(list.indexOf(listener), 1)
  }

  emit(name, ...args) {
    for (const listener of [...(this.listeners[name] ?? [])]) listener(...args)
  }

  waterfall(name, args, last) {
    const rest = [...(this.listeners[name] ?? [])]
    const next = () => (rest.length ? rest.shift()(...args, next) : last())
    return next()
  }

  work(signal) {
    return new Promise(resolve => (this.working.push(resolve), signal.addEventListener('abort', resolve)))
  }

  approval(request) {
    const page = () => new Promise(resolve => this.prompts.push({ request, signal: request.signal, resolve }))
    const cancelled = new Promise(resolve => request.signal.addEventListener('abort', () => resolve('cancelled')))
    const answered = this.waterfall('approval/request', [request], async () => (this.hasPage ? page() : 'unavailable'))
    return Promise.race([answered, cancelled])
  }

  // The worker

  request(method, params, { exec }) {
    if (!this.status.worker) return Promise.resolve({ error: 'down' })
    const matches = call => this.breaks && call.arguments.includes('break')
    const result =
      method === 'hook'
        ? { decision: params.event.arguments.rule, reason: 'a rule', question: 'May it?' }
        : { breakpoint: params.calls.some(matches) ? 'break' : '', calls: params.calls.map(() => ({})) }
    return new Promise(resolve => {
      this.requests.push({ result, resolve })
      exec.signal?.addEventListener('abort', () => resolve({ error: 'Cancelled.' }))
    })
  }

  returned() {
    return this.isReturning ? new Promise(resolve => this.onReturn.push(resolve)) : Promise.resolve()
  }

  notify(_, report) {
    const { runs, receipts } = JSON.parse(JSON.stringify(report))
    this.published = runs.flatMap(run => run.pending)
    this.shown.push(...this.published)
    this.receipt = receipts?.[0] ?? this.receipt
    for (const { isHold, calls } of this.published) {
      for (const { id } of calls) if (isHold) this.facts.get(id).held = true
    }
  }

  configure() {
    this.control.configure({ watched: this.random() < 0.7, breakpoints: this.breaks ? [{ stage: 'calls' }] : [] })
  }

  setWorker(worker, isReturning) {
    this.status.worker = worker
    this.isReturning = isReturning
    for (const { resolve } of this.requests.splice(0)) resolve({ error: 'It died.' })
    if (!isReturning) for (const wake of this.onReturn.splice(0)) wake()
    if (worker) (this.configure(), this.control.runs.onWorkerUp())
    else this.control.runs.onWorkerDown()
  }

  // The user. What an order decides is noted before anything that it releases can run.

  order(action, shown, fields = {}) {
    if (!this.status.worker) return
    const session = shown?.session ?? this.pick(this.agents).id
    const order = { action, session, pending: shown?.id, answers: [], text: '', ...fields }
    const current = this.published?.find(({ id }) => id === shown?.id)
    const fits = current && (['approve', 'deny'].includes(action) ? !current.isHold : current.isHold)
    if (fits) this.note(order, current)
    if (action === 'continue') {
      const family = session === 'root' ? ['root', 'child'] : ['child']
      const atPause = (this.published ?? []).filter(each => each.isHold && !each.breakpoint && !each.reason)
      if (fits || !shown) for (const each of atPause) if (family.includes(each.session)) this.note(order, each)
    }
    if (action === 'stop') for (const agent of this.agents) agent.stopped ||= session === 'root' || session === agent.id
    this.receipt = undefined
    this.control.obey({ id: 0, order })
    return shown && !fits ? () => (assert.equal(this.receipt, 'answered'), count('late answers refused')) : undefined
  }

  note({ action, call, text }, { calls, editable }) {
    for (const { id } of calls) {
      const facts = this.facts.get(id)
      if (action === 'step' || action === 'continue') Object.assign(facts, { held: false, released: true })
      else if (action === 'approve' || action === 'deny') facts.answer ??= action
      else if (id === call && action !== 'edit') facts.withheld = true
      else if (id === call && editable) Object.assign(facts, { withheld: false, arguments: JSON.parse(text) })
    }
  }

  randomEvent() {
    const take = list => list.splice(Math.floor(this.random() * list.length), 1)[0]
    const anyShown = () => this.pick(this.random() < 0.8 ? (this.published ?? []) : this.shown)
    const about = action => () => (shown => shown && this.order(action, shown))(anyShown())
    const change = action => () => {
      const shown = anyShown()
      const text = JSON.stringify({ rule: this.pick(['allow', 'ask', 'deny']), word: 'edited' })
      return shown?.kind === 'calls' && this.order(action, shown, { call: this.pick(shown.calls).id, text })
    }
    const answerOnPage = () => {
      const { request, signal, resolve } = take(this.prompts) ?? {}
      const answer = this.pick(['approve', 'deny'])
      if (request && !signal.aborted) this.facts.get(request.callId).answer ??= answer
      resolve?.(answer === 'approve' ? 'allowed-once' : 'rejected')
    }
    const weighted = [
      [14, () => void take(this.working)?.()],
      [16, () => void (request => request?.resolve({ result: request.result }))(take(this.requests))],
      [4, () => void this.pick(this.agents).wake()],
      [1, () => void take(this.requests)?.resolve({ error: 'No answer within 60 s.' })],
      [2, () => timers.splice(0).forEach(work => work())],
      [1, () => this.status.worker && this.setWorker(null, true)],
      [0.3, () => this.setWorker(null, false)],
      [6, () => !this.status.worker && this.setWorker(1, false)],
      [1, () => this.status.worker && this.configure()],
      [0.3, () => this.pick(this.agents).cancel({ kind: 'user' })],
      [0.5, () => this.order('stop')],
      [1, () => this.order('pause')],
      [1, () => this.order('continue')],
      [2, answerOnPage],
      ...['continue', 'continue', 'step', 'approve', 'deny'].map(action => [2, about(action)]),
      ...['edit', 'skip', 'replace'].map(action => [1, change(action)]),
    ]
    let left = this.random() * weighted.reduce((sum, [weight]) => sum + weight, 0)
    return weighted.find(([weight]) => (left -= weight) <= 0)[1]()
  }

  // The promise itself.
  onRun(agent, exec) {
    const facts = this.facts.get(exec.callId)
    const says = why => `${exec.callId} ran, though ${why}`
    assert.ok(!facts.held, says('it is held'))
    assert.ok(facts.released || !(this.breaks && facts.breaks), says('nobody released it from the breakpoint'))
    assert.ok(!facts.withheld, says('it was skipped or replaced'))
    assert.ok(facts.arguments.rule !== 'deny', says('the guard denies it'))
    assert.ok(facts.arguments.rule !== 'ask' || facts.answer === 'approve', says('the first answer was no approval'))
    assert.ok(!agent.stopped, says('the run was stopped'))
    assert.deepEqual(exec.arguments, facts.arguments)
    count(facts.answer ? 'ran once approved' : facts.arguments.word === 'edited' ? 'ran once edited' : 'ran')
  }
}

// The harness's loop, with one call at a time.
class Agent {
  status = 'idle'
  inbox = { claim: () => [] }

  constructor(world, id) {
    const header = id === 'child' ? { origin: 'subagent', parentSession: 'root' } : {}
    Object.assign(this, { world, id, session: { id, header } })
  }

  cancel() {
    this.abort?.abort()
  }

  async wake() {
    if (this.status === 'running' || (this.id === 'child' && !this.world.agents[0].abort)) return
    Object.assign(this, { abort: new AbortController(), stopped: false })
    this.#become('running')
    const { signal } = this.abort
    for (let step = 1; step <= 3 && !signal.aborted; step++) {
      await this.world.waterfall('agent/pre-step', [{ agent: this, signal, step }], async () => ({ messages: [] }))
      if (signal.aborted) break
      this.#log('step/start', { step })
      await this.#step(signal)
      this.#log('step/end', { step })
    }
    this.#become('idle')
  }

  async #step(signal) {
    const { world } = this
    const content = []
    const request = Object.freeze({ sessionId: this.id, signal })
    for await (const { block } of world.waterfall('llm/stream', [request], () => this.#reply(signal))) {
      if (signal.aborted) return
      if (block) content.push(block)
    }
    this.#log('assistant/message', { message: { content } })
    for (const { id, name, arguments: args } of content) {
      const exec = { agent: this, signal, name, callId: id, arguments: JSON.parse(args) }
      const decision = await world.waterfall('tools/pre-execute', [exec], async () => ({ kind: 'allow' }))
      if (signal.aborted || decision.kind !== 'allow' || world.guards.some(guard => guard(exec))) count('did not run')
      else await world.waterfall('tools/execute', [exec], () => (world.onRun(this, exec), world.work(signal)))
    }
  }

  async *#reply(signal) {
    const { world } = this
    await world.work(signal)
    for (let index = 0; index < 1 + world.random() * 2; index++) {
      const args = { rule: world.pick(['allow', 'allow', 'ask', 'deny']), word: world.pick(['break', 'pass']) }
      const id = `call-${world.facts.size}`
      world.facts.set(id, { arguments: args, breaks: args.word === 'break' })
      yield { type: 'block-end', index, block: { type: 'tool-call', id, name: 'bash', arguments: JSON.stringify(args) } }
    }
    yield { type: 'finish', reason: { kind: 'tool-calls' } }
  }

  #become(status) {
    this.status = status
    this.world.emit('agent/status', { agent: this, status })
  }

  #log(type, data) {
    this.world.emit('session/event', this.session, { type, data })
  }
}

let seed
process.on('uncaughtExceptionMonitor', () => console.error(`With seed ${seed}:`))
for (seed = 1; seed <= Number(seeds); seed++) {
  timers = []
  const world = new World(seed)
  for (const agent of world.agents) agent.wake()
  for (let event = 0; event < EVENTS; event++) {
    const check = world.randomEvent()
    await settle()
    if (typeof check === 'function') check()
  }
  // Whatever came before, every turn ends once the worker is gone for good and the page has refused.
  world.setWorker(null, false)
  for (let round = 0; round < 40 && world.agents.some(agent => agent.status !== 'idle'); round++) {
    for (const work of [...world.working.splice(0), ...timers.splice(0)]) work()
    for (const { resolve } of world.prompts.splice(0)) resolve('rejected')
    await settle()
  }
  assert.deepEqual(world.agents.map(agent => agent.status), ['idle', 'idle'])
}
console.log(JSON.stringify(seen))
