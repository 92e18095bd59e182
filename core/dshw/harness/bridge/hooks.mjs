import { safely } from './safely.mjs'

const PROMPT_CHARACTERS = 2000
const TELLING_MS = 5000
const MOST_UNTOLD = 2000
const SET_A_TASK = ['user', 'team-message']

// Asks the worker's hooks about a moment of a run. `dshw.extension.hooks` has the moments and the answer.
export class Hooks {
  #seams = {} // name -> its hooks, each {tools, timeout_ms}; `tools` is a pattern for their names
  #places = new WeakMap() // session -> where it stands, and what its user last asked
  #untold = []
  #telling = false

  constructor(ctx, worker, status) {
    Object.assign(this, { worker, status })
    const follow = (session, { type, data }) => {
      if (type === 'step/start') this.#move(session, { turn: data.turn, step: data.step })
    }
    const hear = ({ agent, message, turn }) => {
      if (SET_A_TASK.includes(message.source?.kind)) this.#move(agent.session, { task_id: message.id })
      if (message.source?.kind !== 'user') return
      const prompt = textOf(message.content).slice(0, PROMPT_CHARACTERS)
      this.#move(agent.session, { turn, step: null, prompt, prompt_id: message.id })
    }
    ctx.on('session/event', safely(follow))
    ctx.on('agent/inbox/claimed', safely(hear))
  }

  configure(seams) {
    this.#seams = seams
    this.catchUp()
  }

  wants(seam, tool) {
    return this.#hooksOn(seam, tool).length > 0
  }

  // What every moment says. `exec` is a tool call, or else just an agent and a signal.
  moment({ agent, name, callId }) {
    const session = agent?.session
    const { cwd, parentSession, origin } = session?.header ?? {}
    const call = { tool: name, call_id: callId }
    const family = { parent: parentSession, subagent: origin === 'subagent' }
    return { session: session?.id, ...family, workspace: cwd, ...this.#places.get(session), ...call }
  }

  // Resolves to {result} or {error}, by its hooks' deadline at the latest.
  async ask(seam, exec, facts) {
    if (!this.wants(seam, exec.name)) return { error: this.status.fault || 'The worker has not started.' }
    const moment = { ...this.moment(exec), ...facts }
    const ms = Math.max(...this.#hooksOn(seam, exec.name).map(hook => hook.timeout_ms))
    return this.worker.request('hook', { seam, moment }, { ms, exec })
  }

  // For a moment that needs no answer. It waits here for as long as the worker is down.
  tell(seam, exec, facts, onHeard) {
    const moment = { ...this.moment(exec), time_ms: Date.now(), ...facts }
    if (this.#untold.length < MOST_UNTOLD) this.#untold.push({ params: { seam, moment }, onHeard })
    this.catchUp()
  }

  async catchUp() {
    if (this.#telling) return
    this.#telling = true
    while (this.#untold.length && this.status.worker) {
      const { result } = await this.worker.request('hook', this.#untold[0].params, { ms: TELLING_MS, exec: {} })
      if (!result) break
      this.#untold.shift().onHeard?.()
    }
    this.#telling = false
  }

  #hooksOn(seam, tool) {
    return this.#seams[seam]?.filter(hook => new RegExp(hook.tools).test(tool)) ?? []
  }

  #move(session, place) {
    this.#places.set(session, { ...this.#places.get(session), ...place })
  }
}

export function textOf(content) {
  return content.flatMap(block => (block.type === 'text' ? [block.text] : [])).join('\n')
}
