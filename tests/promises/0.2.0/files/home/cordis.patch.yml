- {id: mine}
# BEGIN dshw: `dshw detach` removes this
- insert:
  - id: dshw-bridge
    name: data:text/javascript,export const name='dshw-bridge',inject=['tools','systemPrompt'],apply=(ctx,config)=>import(config.loader).then(loader=>loader.apply(ctx,config),()=>console.error('dshw/bridge.mjs did not load, so nothing is guarded or captured. Run dshw attach.'))
    config:
      loader: !!js "process.getBuiltinModule('node:url').pathToFileURL(dshHomePath('dshw', 'bridge.mjs')).href"
      python: /made-up/python
      home: !!js "dshHomePath()"
      status: /made-up/state/bridges
      env:
        DSHW_DIR: /made-up/state
  - id: dshw-skills
    name: '@deepseek-ai/dsh-skill-filesystem'
    config:
      providerName: dshw
      includeDefaultRoots: false
      customSkillDirs:
      - !!js "dshHomePath('dshw', 'skills')"
# END dshw
