import { askedFor } from './capture.mjs'
import { isDelta, message } from './messages.mjs'
import { safely } from './safely.mjs'

// What the worker may ask of the harness while it serves a tool call or a hook. Each gets that call's `exec`, and a
// `signal` that aborts when the call ends. A hook that concerns no call has an `exec` with only its agent and signal.
export const callbacks = {
  async approve({ ctx, exec, signal, holdDeadline }, { reason }) {
    const request = { agent: exec.agent, toolName: exec.name, callId: exec.callId, reason, signal }
    return (await holdDeadline(ctx.get('approval')?.request(request))) ?? 'unavailable'
  },
  // The attachments of each message, oldest first.
  pastedImages({ exec }) {
    const images = ({ content }) => [content].flat().filter(block => block?.type === 'image')
    return (exec.agent?.session.deriveMessages() ?? []).map(each => images(each).map(block => block.attachment))
  },
  async readImage({ ctx, signal }, { attachment }) {
    return Buffer.from((await ctx.get('attachments').readImage(attachment, signal)).data).toString('base64')
  },
  isReadOnly: ({ ctx, exec }) => ctx.get('sandboxPolicy')?.resolve({ session: exec.agent?.session }).mode === 'read-only',
  route({ exec }) {
    const { provider, model } = exec.agent.session.requestHeader().config
    return { provider, model }
  },
  // Asks the session's model one question, outside its history. Returns the chunks that are not deltas.
  async chat(scope, { text, options }) {
    const request = { ...options, ...callbacks.route(scope), messages: [message(text)], signal: scope.signal }
    askedFor.set(request, scope.exec.agent.session.id)
    const chunks = []
    for await (const chunk of scope.ctx.get('llm').stream(request)) {
      if (!isDelta(chunk)) chunks.push(chunk)
    }
    return chunks
  },
  // Flushes the log, where the worker reads its evidence. Returns the last seq that it must find there.
  async flushLog({ ctx, exec }) {
    const { session } = exec.agent
    const last = session.seq - 1
    await ctx.get('sessions').flush(session)
    return last
  },
  teamTask: ({ ctx, exec }, { id }) => safely(() => ctx.get('agentTeams').getTask(exec.agent, id))(),
  // These five serve the hook on a step's reply, which `streams.mjs` holds back.
  // The wait for the original reply does not count against the hook's deadline.
  taskMessages: ({ exec }) => exec.step.task(),
  requestBytes: ({ exec }) => Buffer.byteLength(JSON.stringify([exec.step.options.messages, exec.step.options.tools])),
  originalReply: ({ exec, holdDeadline }) => holdDeadline(exec.step.replies[0].outline()),
  alternativeReply: ({ exec, signal }, request) => exec.step.generate(request, signal),
  replay: ({ exec }, choice) => exec.step.choose(choice),
  // Puts a text where the agent can read it, as the harness does with its own long results.
  spill({ ctx, exec }, { text }) {
    const source = { kind: 'tool', toolName: exec.name, callId: exec.callId, label: 'result' }
    const owner = { sessionId: exec.agent.session.id }
    return ctx.get('spillStore').saveText({ owner, source, suggestedName: `${exec.name}.txt`, content: text })
  },
  async skills({ ctx, exec: { agent } }) {
    const skills = (await ctx.get('skills')?.list({ cwd: agent.session.header.cwd, scope: agent })) ?? []
    const offered = skills.filter(skill => skill.invocation?.modelInvocable !== false)
    return offered.map(({ name, description }) => ({ name, description }))
  },
}
