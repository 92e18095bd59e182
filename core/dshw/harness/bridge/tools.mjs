import { asContent } from './messages.mjs'
import { safely } from './safely.mjs'

const GUIDANCE_ORDER = 3050 // after the sections of the harness's own tools

// Keeps the harness's tools equal to the worker's list. They stay while it restarts, and so does the prompt cache.
export class Tools {
  #registered = new Map() // a tool's JSON -> its disposer

  constructor(ctx, worker, status) {
    Object.assign(this, { ctx, worker, status })
  }

  configure(tools) {
    const wanted = new Map(tools.map(tool => [JSON.stringify(tool), tool]))
    for (const [key, dispose] of this.#registered) {
      if (!wanted.has(key) && this.#registered.delete(key)) safely(dispose)()
    }
    const refused = []
    for (const [key, tool] of wanted) {
      try {
        if (!this.#registered.has(key)) this.#registered.set(key, this.#register(tool))
      } catch {
        refused.push(tool.name)
      }
    }
    this.status.write({ refused })
  }

  #register({ name, description, parameters, timeout_ms: ms, read_only, guidance }) {
    const execute = async (args, exec) => {
      const session = exec.agent?.session
      const call = { name, arguments: args, call_id: exec.callId, session: session?.id, workspace: session?.header.cwd }
      const { result, error } = await this.worker.request('tool', call, { ms, exec })
      if (error !== undefined || result === undefined) throw new Error(error ?? 'The worker gave no result.')
      return result
    }
    const render = (_, value) => asContent(typeof value === 'string' ? value : JSON.stringify(value))
    const output = { schema: {}, render }
    const isConcurrencySafe = () => read_only
    const unregister = this.ctx.tools.register({ name, description, parameters, output, execute, isConcurrencySafe })
    const section = { name: `tool:${name}`, order: GUIDANCE_ORDER, interpolate: false, text: guidance }
    const withdraw = guidance ? safely(() => this.ctx.systemPrompt.section(section))() : undefined
    return () => {
      unregister()
      withdraw?.()
    }
  }
}
