import assert from 'node:assert/strict'
import { test } from 'node:test'
import { page } from '../index.js'

test('each tool has a row', () => {
  assert.match(page(new Map([['bash', { calls: 3, failures: 1 }]])), /<td>bash<td>3<td>1/)
})

test("a tool's name is never markup", () => {
  assert.doesNotMatch(page(new Map([['<script>', { calls: 1, failures: 1 }]])), /<script>/)
})
