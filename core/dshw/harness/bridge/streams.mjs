import { HeldReply } from './held.mjs'
import { message, setsTask } from './messages.mjs'
import { wrapSteps } from './steps.mjs'

const EVENT = 'generating'

// Holds a step's reply back while the worker's hook looks at it. Unless the hook names another reply, or other
// thinking, the harness gets the original. Call this after making `capture`, which must see each reply as it came.
export function holdStreams(ctx, hooks, capture) {
  async function* chosen(agent, options, stream) {
    const step = new Step(ctx, options, stream)
    const { provider, model, temperature, maxTokens: max_tokens, signal } = options
    const release = () => step.choose({ reply: 0 })
    hooks.ask(EVENT, { agent, signal, step }, { provider, model, temperature, max_tokens }).then(release, release)
    const { reply, thinking } = await step.choice
    for (const [number, held] of step.replies.entries()) {
      if (number !== reply) held.close()
      const fate = number !== reply ? 'discarded' : number ? 'chosen' : thinking && 'rewritten'
      if (fate) capture.note(held.options, fate)
    }
    const chunks = step.replies[reply].replay()
    yield* thinking ? withThinking(chunks, thinking) : chunks
  }

  wrapSteps(ctx, () => hooks.wants(EVENT), (agent, options, next) => chosen(agent, options, next()))
}

// The replies to one request of the loop, of which the first is the original. `callbacks.mjs` lends it to the worker.
class Step {
  #resolve
  choice = new Promise(resolve => (this.#resolve = resolve))

  constructor(ctx, options, stream) {
    Object.assign(this, { ctx, options, replies: [new HeldReply(options, stream)] })
  }

  // The messages from the latest one that set a task.
  task() {
    const { messages } = this.options
    const start = messages.findLastIndex(each => each.role === 'user' && setsTask(each))
    return messages.slice(Math.max(0, start)).map(({ role, source, content, toolCallId }) => ({
      role,
      source: source?.kind,
      content: content.filter(block => block.type !== 'reasoning'),
      toolCallId,
    }))
  }

  // Sends the request again, with `changes` and perhaps one more message.
  async generate({ changes, note }, signal) {
    const messages = [...this.options.messages, ...(note ? [message(note)] : [])]
    const options = { ...this.options, ...changes, messages, signal, purpose: 'alternative' }
    const number = this.replies.push(new HeldReply(options, this.ctx.get('llm').stream(options))) - 1
    return { number, ...(await this.replies[number].outline()) }
  }

  // Only the first choice counts.
  choose({ reply, thinking }) {
    if (!this.replies[reply]) throw new Error(`There is no reply ${reply}.`)
    this.#resolve({ reply, thinking })
  }
}

// The harness builds its message from the deltas and from the block's end, so both change.
async function* withThinking(chunks, { index, text }) {
  let replaced = false
  for await (const chunk of chunks) {
    if (chunk.index !== index) yield chunk
    else if (chunk.type === 'block-end') yield { ...chunk, block: { ...chunk.block, text } }
    else if (chunk.type !== 'reasoning-delta') yield chunk
    else if (!replaced) {
      replaced = true
      yield { ...chunk, text }
    }
  }
}
