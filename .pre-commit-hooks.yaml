- id: crewyard-check
  name: crewyard check
  description: Check the crew's YAML and the references between its files.
  entry: crewyard check
  language: system
  files: \.ya?ml$
  pass_filenames: false
