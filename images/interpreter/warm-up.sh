#!/bin/sh
# Starts Python's kernel, and has it load what a first table and a first chart need.
/usr/lib/hutch/interpreter <<'END'
{"action": "run", "language": "python", "context": "python", "isWarmUp": true, "code": "display(__import__('pandas').read_csv(__import__('io').StringIO('a,b\\n1,x')).plot().figure, __import__('pandas').DataFrame({'a': [1]}).describe())"}
END
