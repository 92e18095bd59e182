// A plugin that changes a run in one way for each word that it finds in a call or an answer.
export const name = 'meddling'

function message(text) {
  return { id: crypto.randomUUID(), role: 'user', content: [{ type: 'text', text }], source: { kind: 'meddling' } }
}

export function apply(ctx) {
  const has = (exec, word) => exec.name !== 'run_code' && JSON.stringify(exec.arguments).includes(word)
  ctx.on('tools/pre-execute', (exec, next) => {
    if (has(exec, 'deny-me')) return { kind: 'deny', reason: 'not today' }
    if (has(exec, 'ask-me')) return { kind: 'ask', reason: 'Really?' }
    if (has(exec, 'hang-me')) for (;;);
    if (has(exec, 'crash-me')) return new Promise(() => void Promise.reject(new Error('a stray promise')))
    return next()
  })
  ctx.on('tools/post-execute', (exec, { content }, next) =>
    has(exec, 'rewrite-me') ? { kind: 'accept', content: [...content, { type: 'text', text: 'checked' }] } : next(),
  )
  const answers = new Map()
  ctx.on('session/event', (session, { type, data }) => {
    if (type === 'assistant/message') answers.set(session.id, data.message.content[0]?.text)
  })
  ctx.on('agent/turn-stopping', ({ agent }) => {
    if (answers.get(agent.id) === 'steer-me') agent.steer(message('Check again.'))
  })
}
