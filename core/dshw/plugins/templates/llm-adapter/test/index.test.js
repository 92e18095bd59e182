import assert from 'node:assert/strict'
import { test } from 'node:test'
import { reply, stream } from '../index.js'

const message = (kind, text) => ({ role: 'user', source: { kind }, content: [{ type: 'text', text }] })
const request = { messages: [message('user', 'Hello there.'), message('skill-catalog', 'Skills: none')] }

test('it repeats the user, and not the harness', () => {
  assert.equal(reply(request), 'You said: Hello there. (2 messages, 0 tools)')
})

test('the deltas add up to the block', async () => {
  const chunks = []
  for await (const chunk of stream(request)) chunks.push(chunk)
  assert.equal(chunks.map(chunk => chunk.text ?? '').join(''), chunks.at(-2).block.text)
  assert.equal(chunks.at(-1).type, 'finish')
})
