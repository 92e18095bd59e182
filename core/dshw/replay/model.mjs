// The scripted model, which answers in a smoke test and in a replay. It needs no key and makes no request.
import { innermost } from './listeners.mjs'

export const SCRIPTED = 'dshw-scripted'
export const NO_REPLY = 'DSHW_NO_REPLY'

export class ScriptedModel {
  #script

  // `script` is given each request, and returns its chunks as an iterable, which may be asynchronous.
  constructor(script) {
    this.#script = script
  }

  // Becomes the adapter of `provider`. `describe(model)` gives what is known of a model, such as its `context`.
  provide(llm, provider = SCRIPTED, describe = () => ({})) {
    const resolveModel = async (provider, id) => ({ ...describe(id), provider, id, name: id })
    const stream = request => this.#stream(request)
    return llm.registerAdapter([provider], {
      providerInfo: id => ({ id, name: id }),
      providerRetryPolicy() {},
      imageRequestPricing() {},
      listModels: async () => [],
      resolveModel,
      prepareCall: async (provider, id) => ({ model: await resolveModel(provider, id), stream }),
    })
  }

  // Answers in place of every provider. Their adapters still say how large the context is, and when to retry.
  replaceProviders(ctx) {
    const putLast = innermost(ctx, 'llm/stream', request => this.#stream(request))
    ctx.on('session/event', (_, { type }) => void (type === 'step/start' && putLast()))
    // A provider that is set to retry for ever would ask again for a reply that does not exist.
    ctx.on('agent/request-error', async ({ failure }, next) => (failure.code === NO_REPLY ? undefined : next()), {
      prepend: true,
    })
  }

  async *#stream(request) {
    yield* this.#script(request)
  }
}

// The chunks of a whole reply. Without a `reason`, it ends as its blocks suggest.
export function* chunksOf(blocks, { usage, reason, replayState } = {}) {
  yield* blockChunks(blocks)
  if (usage) yield { type: 'usage', usage }
  const usual = { kind: blocks.some(block => block.type === 'tool-call') ? 'tool-calls' : 'stop' }
  yield { type: 'finish', reason: reason ?? usual, ...(replayState && { replayState }) }
}

export function* blockChunks(blocks) {
  for (const [index, block] of blocks.entries()) {
    const { type, text, id, name } = block
    yield { type: 'block-start', index, blockType: type }
    if (type === 'tool-call') yield { type: 'tool-call-delta', index, id, name, argumentsDelta: block.arguments }
    else if (type === 'text' || type === 'reasoning') yield { type: `${type}-delta`, index, text }
    yield { type: 'block-end', index, block }
  }
}

// The chunks of a request that the script has no answer to. The harness does not retry it.
export function noReply(message) {
  return chunksOf([], { reason: { kind: 'error', failure: { message, code: NO_REPLY } } })
}
