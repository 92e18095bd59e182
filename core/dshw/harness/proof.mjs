// The model of `dshw attach`'s trial run. It calls the shell once, and then answers with the result that it was given.
// It sets no timer, so the harness stays alive only for as long as it would in a real run.
export const name = 'dshw-proof'

export function apply(ctx, { command, answer }) {
  async function* reply({ purpose, messages, tools }) {
    // A result is a message in newer releases, and a block of one in older.
    const result = messages.flatMap(message => [message, ...message.content]).find(each => each.toolCallId)
    const shell = tools?.find(tool => ['bash', 'pwsh'].includes(tool.name))
    const said = result?.content.map(block => block.text).join('')
    const call = { id: 'call-1', name: shell?.name, arguments: JSON.stringify({ command, description: 'Try the guard' }) }
    const block = purpose || result ? { type: 'text', text: `${answer} ${said}` } : { type: 'tool-call', ...call }
    yield { type: 'block-start', index: 0, blockType: block.type }
    yield { type: 'block-end', index: 0, block }
    yield { type: 'finish', reason: { kind: block.type === 'text' ? 'stop' : 'tool-calls' } }
  }

  // Last in line at each step, so that the bridge sees the call first. It never goes on to a provider.
  let withdraw
  ctx.on('agent/pre-step', (_, next) => {
    withdraw?.()
    withdraw = ctx.on('llm/stream', reply)
    return next()
  })
}
