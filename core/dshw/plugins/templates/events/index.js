// Stops the agent's file tools from changing lock files, which only a package manager should write.
// The setting `files` lists other names to protect.

export const name = '{{package}}'

const WRITERS = ['write', 'edit']
const LOCK_FILES = ['package-lock.json', 'pnpm-lock.yaml', 'yarn.lock', 'uv.lock', 'Cargo.lock']

// Why the call may not run, or undefined.
export function objection({ name, arguments: args }, files = LOCK_FILES) {
  const file = String(args?.file_path).split(/[\\/]/).pop()
  if (WRITERS.includes(name) && files.includes(file)) return `${file} is generated. Run the package manager instead.`
}

export function apply(ctx, config) {
  // A listener returns a decision or `next()`. Anything else fails the call.
  ctx.on('tools/pre-execute', (exec, next) => {
    const reason = objection(exec, config?.files)
    return reason ? { kind: 'deny', reason } : next()
  })
}
