import { HeldReply } from './held.mjs'
import { message, setsTask } from './messages.mjs'
import { safely } from './safely.mjs'
import { wrapSteps } from './steps.mjs'

const EVENT = 'generating'

// Holds a step's reply back while the worker's hook looks at it. Unless the hook names another reply, or other
// thinking, the harness gets the original. Call this after making `capture`, which must see each reply as it came.
export function holdStreams(ctx, hooks, capture) {
  const requests = followRequests(ctx)

  async function* chosen(agent, options, stream) {
    const step = new Step(ctx, options, stream, requests.get(agent.session))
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

// Keeps, by session, the message that began its task. One that comes once the agent has answered in a turn only adds
// to the task, as in `dshw.judge.evidence`.
function followRequests(ctx) {
  const requests = new WeakMap()
  const atWork = new WeakSet()
  const onEvent = (session, { type, data }) => {
    if (type === 'assistant/message') atWork.add(session)
    else if (type === 'turn/start' || type === 'turn/end') atWork.delete(session)
    else if (type === 'user/message' && setsTask(data) && !atWork.has(session)) requests.set(session, data)
  }
  ctx.on('session/event', safely(onEvent))
  return requests
}

// The replies to one request of the loop, of which the first is the original. `callbacks.mjs` lends it to the worker.
class Step {
  #resolve
  choice = new Promise(resolve => (this.#resolve = resolve))

  constructor(ctx, options, stream, request) {
    Object.assign(this, { ctx, options, request, replies: [new HeldReply(options, stream)] })
  }

  // The messages from the one that began the task, which is put back if compaction has taken it. If that was before
  // this harness started, the latest request stands for it.
  task() {
    const { messages } = this.options
    const request = this.request ?? messages.findLast(each => each.role === 'user' && setsTask(each))
    const later = messages.slice(messages.findLastIndex(each => request && each.id === request.id) + 1)
    return (request ? [request, ...later] : later).map(({ role, source, content, toolCallId }) => ({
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
