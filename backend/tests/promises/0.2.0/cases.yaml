docs: handbook
cases:
  - name: leave
    message: How many days of annual leave do full-time employees get?
    expect: {contains: "25", cites: leave.md, grounding: supported}
