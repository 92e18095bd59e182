// Adds a page to the web app that shows how often each tool has been called and has failed, and a link to that page.

export const name = '{{package}}'
export const inject = ['webServer', 'connection']

const PATH = '/plugins/{{name}}'
const LINK = `<a href="${PATH}" target="_blank" style="position:fixed;right:1em;bottom:.5em;z-index:9">Tool calls</a>`

const escape = text => text.replace(/[&<>"']/g, character => `&#${character.charCodeAt(0)};`)

// A tool's name comes from the model, so it is escaped like any other input.
export function page(tally) {
  const rows = [...tally].map(([tool, { calls, failures }]) => `<tr><td>${escape(tool)}<td>${calls}<td>${failures}`)
  return `<!doctype html><title>Tool calls</title><table><tr><th>Tool<th>Calls<th>Failures${rows.join('')}</table>`
}

export function apply(ctx) {
  const tally = new Map()

  ctx.on('tools/post-execute', (exec, result, next) => {
    const { calls, failures } = tally.get(exec.name) ?? { calls: 0, failures: 0 }
    tally.set(exec.name, { calls: calls + 1, failures: failures + (result.isError ? 1 : 0) })
    return next()
  })

  function handler(request, response) {
    // Without this, the route is open to anyone who can reach the port.
    const status = ctx.connection.requestRejection(request)
    if (status) response.writeHead(status).end()
    else response.writeHead(200, { 'content-type': 'text/html; charset=utf-8' }).end(page(tally))
  }

  // An effect is undone when the plugin is unloaded or reloaded.
  ctx.effect(() => ctx.webServer.register({ kind: 'exact', path: PATH, handler }))
  ctx.on('webserver/index-inject', rows => void rows.push({ kind: 'html', placement: 'body', html: LINK }))
}
