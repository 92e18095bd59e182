# The rows that this plugin adds to a profile. Users change or switch off a row by its id.
- insert:
    - id: {{package}}
      name: {{package}}
