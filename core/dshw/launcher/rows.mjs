// Finds the rows of a started harness that did not load, for a driver to report.
const [PENDING, ACTIVE, FAILED] = [0, 2, 3] // a fiber's states

// `describe` turns an error into text.
export async function failedRows(ctx, describe) {
  const rows = [...ctx.get('loader').entries()]
  return (await Promise.all(rows.map(row => failureOf(row, describe)))).filter(Boolean)
}

async function failureOf(row, describe) {
  const failure = (why, waitsFor = []) => ({ id: String(row.options.id), name: String(row.options.name), why, waitsFor })
  try {
    if (row.disabled || row.fiber?.state === ACTIVE) return undefined
    const { fiber } = row
    if (fiber?.state === PENDING) return failure('', Object.keys(fiber.inject).filter(name => !fiber.ctx.get(name)))
    // Either repeats the error that the row met.
    await (fiber?.state === FAILED ? fiber.await() : row.parent.tree.import(row.options.name))
    return failure('It is not a plugin: it must export a function `apply`.')
  } catch (error) {
    return failure(describe(error))
  }
}
