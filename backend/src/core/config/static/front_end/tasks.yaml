front_end:
  description: "{message}"
  expected_output: Only what was asked for
  agent: front_end
