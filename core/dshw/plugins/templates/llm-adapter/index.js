// Adds the provider `{{name}}`. Its model, `echo`, repeats the user's last message and says how large the request was,
// so a profile can be tried with no key and no cost. To reach a real service, call it from `stream`.

export const name = '{{package}}'
export const inject = ['llm']

const MODELS = ['echo']

// The harness adds messages of its own with the role `user`. Their source tells them apart.
export function reply({ messages, tools = [] }) {
  const last = messages.findLast(message => message.source?.kind === 'user')
  const said = (last?.content ?? []).map(block => (block.type === 'text' ? block.text : '')).join('')
  return `You said: ${said} (${messages.length} messages, ${tools.length} tools)`
}

// Each block is a start, its deltas and an end that holds it whole. A stream ends with one `finish`.
export async function* stream(request) {
  const text = reply(request)
  yield { type: 'block-start', index: 0, blockType: 'text' }
  for (const piece of text.match(/\S+\s*/g)) {
    request.signal?.throwIfAborted()
    yield { type: 'text-delta', index: 0, text: piece }
  }
  yield { type: 'block-end', index: 0, block: { type: 'text', text } }
  yield { type: 'finish', reason: { kind: 'stop' } }
}

export function apply(ctx) {
  const describe = (provider, id) => ({ provider, id, name: id })
  ctx.llm.registerAdapter(['{{name}}'], {
    providerInfo: id => ({ id, name: id }),
    providerRetryPolicy: () => undefined,
    imageRequestPricing: () => undefined,
    listModels: async provider => MODELS.map(id => describe(provider, id)),
    resolveModel: async (provider, id) => describe(provider, id),
    prepareCall: async (provider, id) => ({ model: describe(provider, id), stream }),
  })
}
