# For `buf lint`.
version: v2
lint:
  use: [STANDARD, COMMENTS]
  ignore: [scanpath/log]
