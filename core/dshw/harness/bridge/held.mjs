import { isDelta } from './messages.mjs'

const MAX_BYTES = 1 << 20

// One reply, read ahead of the harness. If its stream threw, its replay throws at the same place.
export class HeldReply {
  #source
  #chunks = []
  #bytes = 0
  #released = false
  #thrown

  constructor(options, stream) {
    this.options = options
    this.#source = stream[Symbol.asyncIterator]()
    this.read = this.#readAhead() // never rejects
  }

  // Returns what the worker needs in order to decide: the chunks that are not deltas.
  async outline() {
    await this.read
    const oversized = this.#bytes > MAX_BYTES
    const chunks = oversized ? [] : this.#chunks.filter(chunk => !isDelta(chunk))
    return { chunks, oversized, thrown: this.#thrown && String(this.#thrown.error?.message ?? this.#thrown.error) }
  }

  // Yields what was read ahead, and then the rest as it comes.
  async *replay() {
    this.#released = true
    try {
      yield* this.#chunks.splice(0)
      await this.read
      yield* this.#chunks.splice(0)
      if (this.#thrown) throw this.#thrown.error
      yield* { [Symbol.asyncIterator]: () => this.#source }
    } finally {
      this.close()
    }
  }

  // Not awaited: it queues behind a read that may have stalled.
  close() {
    this.#released = true
    Promise.resolve(this.#source.return?.()).catch(() => {})
  }

  async #readAhead() {
    try {
      while (!this.#released && this.#bytes <= MAX_BYTES) {
        const { done, value } = await this.#source.next()
        if (done) return
        this.#chunks.push(value)
        if (isDelta(value)) this.#bytes += Buffer.byteLength(value.text ?? value.argumentsDelta ?? '')
      }
    } catch (error) {
      this.#thrown = { error }
    }
  }
}
