import { safely } from './safely.mjs'

// What wakes an agent by itself when work that it began has ended.
const NOTICE = /^(subagent|tool-jobs)/

// One agent, and what the user has asked of it.
export class Run {
  paused = false
  mayCallOnce = false // a step was ordered before the reply's calls were logged
  stepped // settles when the latest call that was stepped has run, since the harness starts parallel calls at once
  stopping // why its turn is being ended, until it has
  pending = new Set()
  calls = [] // those of the latest reply that have been looked at, with the user's changes
  execs = new Map() // call id -> the call, for this step
  reply = [] // the blocks of the latest reply
  #unlogged = [] // messages that have left the queue and are not in the log yet
  #keepsMessages = false
  #staysStopped = false
  #wokenBy = ''
  #onIdle = []

  constructor(agent, parent) {
    Object.assign(this, { agent, parent, id: agent.session.id })
  }

  get isBusy() {
    return this.agent.status === 'running'
  }

  get state() {
    if (!this.isBusy) return 'idle'
    if ([...this.pending].some(({ isHold }) => !isHold)) return 'waiting'
    return this.paused || this.pending.size ? 'paused' : 'running'
  }

  // Its own id, and then its parents'.
  get lineage() {
    return [this.id, ...(this.parent?.lineage ?? [])]
  }

  // Begins to end the turn: nothing more may start. Resolves once the agent is idle.
  stop(cause) {
    this.#staysStopped = true
    if (!this.isBusy) return Promise.resolve()
    this.stopping ??= cause
    this.keepMessages()
    return new Promise(resolve => this.#onIdle.push(resolve))
  }

  cancel() {
    if (this.stopping) this.agent.cancel(this.stopping, { keepInbox: true })
  }

  // The harness drops a message that it has taken from the queue if the turn is cancelled before the request.
  keepMessages() {
    this.#keepsMessages = true
  }

  onClaimed(message) {
    this.#unlogged.push(message)
  }

  onEvent({ type, data }) {
    if (type === 'turn/start' || type === 'user/message') this.#unlogged = []
    else if (type === 'assistant/message') this.reply = data.message.content
    else if (type === 'step/end') this.#onStepEnd()
    else if (type === 'agent/inbox/spliced') {
      this.#wokenBy = data.inserted?.at(-1)?.source?.kind ?? this.#wokenBy
      if (data.inserted?.some(({ source }) => source?.kind === 'user')) this.#staysStopped = false
    }
  }

  onBusy() {
    this.#staysStopped &&= NOTICE.test(this.#wokenBy)
    // No turn has begun yet, so this logs none, and the notice stays queued.
    if (this.#staysStopped) this.agent.cancel({ kind: 'user' }, { keepInbox: true })
    this.paused = Boolean(this.parent?.paused)
  }

  onIdle() {
    const [unlogged, staysStopped] = [this.#unlogged.splice(0), this.#staysStopped]
    if (this.#keepsMessages) for (const message of unlogged) safely(() => this.agent.inject(message))()
    this.#staysStopped = staysStopped
    this.paused = this.#keepsMessages = false
    this.stopping = undefined
    for (const resolve of this.#onIdle.splice(0)) resolve()
  }

  #onStepEnd() {
    this.calls = []
    this.execs.clear()
    this.mayCallOnce = false
    this.cancel()
  }
}
