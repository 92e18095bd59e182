import { setsTask, textOf } from './messages.mjs'
import { safely } from './safely.mjs'

const PROMPT_CHARACTERS = 2000
const DELIVERY_MS = 5000
const MAX_QUEUED = 2000

// Sends events to the worker's hooks. `dshw.extension.hooks` defines the events and the result.
export class Hooks {
  #hooksByKind = {} // kind of event -> its hooks, each {tools, timeout_ms}; `tools` is a pattern for their names
  #positions = new WeakMap() // session -> its turn, step and latest prompt
  #queue = []
  #draining = false

  constructor(ctx, worker, status) {
    Object.assign(this, { worker, status })
    const follow = (session, { type, data }) => {
      if (type === 'step/start') this.#move(session, { turn: data.turn, step: data.step })
    }
    const onMessage = ({ agent, message, turn }) => {
      if (setsTask(message)) this.#move(agent.session, { task_id: message.id })
      if (message.source?.kind !== 'user') return
      const prompt = textOf(message.content).slice(0, PROMPT_CHARACTERS)
      this.#move(agent.session, { turn, step: null, prompt, prompt_id: message.id })
    }
    ctx.on('session/event', safely(follow))
    ctx.on('agent/inbox/claimed', safely(onMessage))
  }

  configure(hooksByKind) {
    this.#hooksByKind = hooksByKind
    this.catchUp()
  }

  wants(kind, tool) {
    return this.#hooksOn(kind, tool).length > 0
  }

  // Returns the fields that every event has. `exec` is a tool call, or else just an agent and a signal.
  eventFields({ agent, name, callId }) {
    const session = agent?.session
    const { cwd, parentSession, origin } = session?.header ?? {}
    const call = { tool: name, call_id: callId }
    const family = { parent: parentSession, subagent: origin === 'subagent' }
    return { session: session?.id, ...family, workspace: cwd, ...this.#positions.get(session), ...call }
  }

  // Resolves to {result} or {error}, by its hooks' deadline at the latest.
  async ask(kind, exec, facts) {
    if (!this.wants(kind, exec.name)) return { error: this.status.fault || 'The worker has not started.' }
    const event = { ...this.eventFields(exec), ...facts }
    const ms = Math.max(...this.#hooksOn(kind, exec.name).map(hook => hook.timeout_ms))
    return this.worker.request('hook', { kind, event }, { ms, exec })
  }

  // Sends an event that needs no answer. It stays queued for as long as the worker is down.
  tell(kind, exec, facts, onDelivered) {
    const event = { ...this.eventFields(exec), time_ms: Date.now(), ...facts }
    if (this.#queue.length < MAX_QUEUED) this.#queue.push({ params: { kind, event }, onDelivered })
    this.catchUp()
  }

  async catchUp() {
    if (this.#draining) return
    this.#draining = true
    while (this.#queue.length && this.status.worker) {
      const { result } = await this.worker.request('hook', this.#queue[0].params, { ms: DELIVERY_MS, exec: {} })
      if (!result) break
      this.#queue.shift().onDelivered?.()
    }
    this.#draining = false
  }

  #hooksOn(kind, tool) {
    return this.#hooksByKind[kind]?.filter(hook => new RegExp(hook.tools).test(tool)) ?? []
  }

  #move(session, position) {
    this.#positions.set(session, { ...this.#positions.get(session), ...position })
  }
}
