#!/bin/sh
# A typical first call.
/usr/lib/hutch/interpreter <<'END'
{"action": "run", "language": "python", "context": "python", "code": "import pandas as pd\nprint(pd.Series([1, 2]).sum())\npd.DataFrame({'a': [1, 2]})"}
END
