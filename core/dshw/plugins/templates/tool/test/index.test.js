import assert from 'node:assert/strict'
import { test } from 'node:test'
import { countWords } from '../index.js'

test('punctuation and spaces are not words', () => {
  assert.equal(countWords('Well, then -  go!'), 3)
  assert.equal(countWords(''), 0)
})

test('a text without spaces still has words', () => {
  assert.ok(countWords('今天天气很好') > 1)
})
