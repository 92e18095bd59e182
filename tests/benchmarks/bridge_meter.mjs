// A harness plugin that loads the bridge and measures it: the bytes that it writes to its worker for each call of
// the loop, and the time that passes between a listener just outside it and one just inside it.
import fs from 'node:fs'
import net from 'node:net'

export const name = 'bridge-meter'
export const inject = ['tools', 'systemPrompt']

export async function apply(ctx, { file, bridge, config }) {
  const calls = []
  let since
  const leave = () => (since = performance.now())
  const arrive = () => (calls.at(-1).microseconds += (performance.now() - since) * 1000)

  const write = net.Socket.prototype.write
  net.Socket.prototype.write = function (data, ...rest) {
    if (typeof data === 'string' && data.startsWith('{"method":"call_') && calls.length) {
      calls.at(-1).bytes += Buffer.byteLength(data)
    }
    return write.call(this, data, ...rest)
  }

  async function* relay(stream, beforeWaiting, afterWaiting) {
    const chunks = stream[Symbol.asyncIterator]()
    for (;;) {
      beforeWaiting()
      const { done, value } = await chunks.next()
      afterWaiting()
      if (done) return
      yield value
    }
  }
  const outside = (options, next) => {
    if (options.purpose) return next()
    calls.push({ microseconds: 0, bytes: 0 })
    return relay(next(), leave, arrive)
  }
  const inside = (options, next) => (options.purpose ? next() : relay(next(), arrive, leave))

  const { apply: load } = await import(bridge)
  ctx.on('llm/stream', inside, { prepend: true })
  await load(ctx, config)
  ctx.on('llm/stream', outside, { prepend: true })

  ctx.on('session/event', (_, { type }) => {
    if (type === 'turn/end') {
      fs.writeFileSync(`${file}.tmp`, JSON.stringify(calls))
      fs.renameSync(`${file}.tmp`, file)
    }
  })
}
