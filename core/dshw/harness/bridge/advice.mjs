import { asContent, message, textOf } from './messages.mjs'
import { safely } from './safely.mjs'

// Runs the hooks that change what the model sees. If one fails, nothing is changed.
export function advise(ctx, hooks) {
  const promptResults = new WeakMap() // session -> the hooks' result for its latest prompt

  async function amendResult(exec, result, decision) {
    if (decision.kind !== 'accept' || exec.parent || !hooks.wants('after_tool', exec.name)) return decision
    const content = decision.content ?? result.content
    const rewritable = !decision.content && !('value' in decision) && content.every(block => block.type === 'text')
    const facts = { arguments: exec.arguments, output: textOf(content), failed: result.isError, rewritable }
    const { output, notices = [] } = (await hooks.ask('after_tool', exec, facts)).result ?? {}
    const additionalContexts = [...(decision.additionalContexts ?? []), ...notices.map(message)]
    return { ...decision, ...(output && { content: asContent(output) }), additionalContexts }
  }

  // The hooks are asked once for each prompt. Their result is kept here, so a worker's restart changes no tools.
  async function amendAssembly(assembly, { agent, signal }) {
    if (!agent || !hooks.wants('prompt')) return assembly
    const { session } = agent
    const { prompt_id } = hooks.eventFields({ agent })
    const sources = promptResults.has(session) ? [] : sourcesOf(session)
    const isRerun = !prompt_id && sources.length > 0 // a fork that goes on with no prompt
    if (isRerun || prompt_id !== promptResults.get(session)?.prompt_id) {
      const facts = { tools: assembly.tools.map(described), first: !isRerun && !session.requestHeader(), sources }
      const { result } = await hooks.ask('prompt', { agent, signal }, { ...facts, hidden: promptResults.get(session)?.hide })
      promptResults.set(session, { ...promptResults.get(session), ...result, prompt_id })
    }
    const hidden = promptResults.get(session)?.hide ?? []
    const tools = assembly.tools.filter(tool => !hidden.includes(tool.name))
    const sections = assembly.sections.filter(section => !hidden.some(name => section.name === `tool:${name}`))
    return { ...assembly, tools, sections }
  }

  function amendStep(decision, { agent }) {
    const notices = promptResults.get(agent.session)?.notices?.splice(0) ?? []
    return decision.messages ? { ...decision, messages: [...decision.messages, ...notices.map(message)] } : decision
  }

  ctx.on('tools/post-execute', async (exec, result, next) => {
    const decision = await next()
    return amendResult(exec, result, decision).catch(() => decision)
  })
  const onAssemble = async (_, context, next) => {
    const assembly = await next()
    return amendAssembly(assembly, context).catch(() => assembly)
  }
  const onStep = async (step, next) => {
    const decision = await next()
    return safely(amendStep)(decision, step) ?? decision
  }
  ctx.on('system-prompt/assemble', onAssemble, { prepend: true })
  ctx.on('agent/pre-step', onStep, { prepend: true })
}

// The sessions from which dshw copied this one, nearest first. A copy names them in its log, and not in its header.
function sourcesOf(session) {
  const origins = (session.snapshotEvents?.() ?? []).filter(({ type }) => type === 'plugin:dshw/origin')
  return origins.flatMap(({ data }) => data?.origin?.source ?? []).reverse()
}

function described(tool) {
  return { name: tool.name, description: tool.description, chars: JSON.stringify(tool).length }
}
