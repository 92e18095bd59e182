import { safely } from './safely.mjs'
import { BATCH_MS } from './worker.mjs'

const SLOTS = 32

// A call's options -> a session id. dshw's own calls name no session to the provider, but are recorded under one.
export const askedFor = new WeakMap()

// Tells the worker of each model call. A request repeats the one before it, so only the difference is sent:
// each conversation has a numbered slot, in which both sides remember its last request.
export class Capture {
  #enabled = true
  #steps = new Map() // session id -> its open {turn, step}, and its {parent, subagent}
  #slots = new Map() // conversation -> what its slot holds, least recently used first
  #serials = new WeakMap() // message -> number; a message stays the same object from call to call
  #lastSerial = 0
  #open = new Set() // the calls that the present worker has been told of
  #numbers = new WeakMap() // a call's options -> its number

  constructor(ctx, worker, status) {
    Object.assign(this, { worker, status })
    const follow = (session, { type, data }) => {
      if (type === 'step/start') {
        const { parentSession: parent, origin } = session.header ?? {}
        this.#steps.set(session.id, { turn: data.turn, step: data.step, parent, subagent: origin === 'subagent' })
      } else if (type === 'step/end') this.#steps.delete(session.id)
    }
    ctx.on('session/event', safely(follow))
    ctx.on('llm/stream', (options, next) => (this.#enabled ? this.#watch(options, next()) : next()), { prepend: true })
  }

  configure(enabled) {
    this.#enabled = enabled
    this.#slots.clear() // so that the new settings apply to whole requests
  }

  confirm({ done, lost, fault }) {
    this.status.unconfirmed -= done
    this.status.fault = fault
    this.status.lose(lost)
  }

  // Reports whether a reply that was held back was chosen, rewritten or discarded.
  note(options, fate) {
    if (this.#numbers.has(options)) this.worker.notify('call_fate', { call: this.#numbers.get(options), fate })
  }

  countUnconfirmedAsLost() {
    const lost = this.status.unconfirmed
    this.status.unconfirmed = 0
    this.status.lose(lost)
    this.#slots.clear()
    this.#open.clear()
  }

  async *#watch(options, stream) {
    const call = ++this.status.calls
    this.#numbers.set(options, call)
    const tell = safely((method, params, how) => {
      if (this.#open.has(call)) this.worker.notify(method, { call, time: Date.now(), ...params }, how)
    })
    if (this.worker.isUp) this.#begin(call, { sessionId: askedFor.get(options), ...options })
    const chunks = []
    let first_token, thrown
    const sendChunks = () => chunks.length && tell('call_chunks', { chunks: chunks.splice(0), first_token })
    try {
      for await (const chunk of stream) {
        if (chunks.push(chunk) === 1) setTimeout(sendChunks, BATCH_MS).unref()
        first_token ??= chunk?.type?.endsWith?.('-delta') ? Date.now() : undefined
        yield chunk
      }
    } catch (error) {
      thrown = { message: String(error?.message ?? error), code: error?.code }
      throw error
    } finally {
      const end = { chunks: chunks.splice(0), first_token, thrown, aborted: options.signal?.aborted }
      tell('call_end', end, { soon: true }) // it shares a write with the guard's question, if one follows
      if (this.#open.delete(call)) this.status.unconfirmed++
      else this.status.lose(1)
    }
  }

  #begin(call, { messages = [], signal, ...options }) {
    const conversation = `${options.purpose} ${options.sessionId}`
    try {
      const last = this.#slots.get(conversation) ?? { slot: this.#freeSlot(), serials: [], texts: {} }
      const serials = messages.map(message => this.#serial(message))
      let keep = 0
      while (keep < serials.length && serials[keep] === last.serials[keep]) keep++
      const texts = Object.fromEntries(Object.entries(options).map(([key, value]) => [key, JSON.stringify(value)]))
      const names = Object.keys(texts).filter(key => texts[key] !== undefined)
      const differing = names.filter(key => texts[key] !== last.texts[key])
      const changed = Object.fromEntries(differing.map(key => [key, options[key]]))
      const request = { slot: last.slot, keep, messages: messages.slice(keep), names, changed }
      const step = this.#steps.get(options.sessionId)
      this.worker.notify('call_begin', { call, time: Date.now(), ...step, ...request }, { soon: true })
      this.#slots.delete(conversation)
      this.#slots.set(conversation, { slot: last.slot, serials, texts })
      this.#open.add(call)
    } catch {
      this.#slots.clear()
    }
  }

  #freeSlot() {
    if (this.#slots.size < SLOTS) return this.#slots.size
    const [conversation, { slot }] = this.#slots.entries().next().value
    this.#slots.delete(conversation)
    return slot
  }

  #serial(message) {
    if (!this.#serials.has(message)) this.#serials.set(message, ++this.#lastSerial)
    return this.#serials.get(message)
  }
}
