apiVersion: boards.example/v1
kind: Board
metadata: {name: lobby}
spec:
  notices: [welcome, quiet]
  refresh: 5m
