import assert from 'node:assert/strict'
import { test } from 'node:test'
import { objection } from '../index.js'

const call = (name, file_path) => ({ name, arguments: { file_path } })

test('a lock file may be read and not changed', () => {
  assert.match(objection(call('edit', 'web\\yarn.lock')), /yarn.lock is generated/)
  assert.equal(objection(call('read', 'web/yarn.lock')), undefined)
})

test('the setting replaces the list', () => {
  assert.ok(objection(call('write', 'go.sum'), ['go.sum']))
  assert.equal(objection(call('write', 'yarn.lock'), ['go.sum']), undefined)
})
