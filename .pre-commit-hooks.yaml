- id: dagdeck-check
  name: dagdeck check
  description: Check dagdeck.yaml, the Dataform project and the names of models
  entry: dagdeck check
  # The installed dagdeck: building one for the hook would compile DuckDB.
  language: system
  # A name can become wrong through a file that is moved or deleted, so the whole project is checked each time.
  pass_filenames: false
  always_run: true
