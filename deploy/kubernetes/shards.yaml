apiVersion: batch/v1
kind: Job
metadata:
  name: backfill-shards
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  backoffLimitPerIndex: 5
  template:
    spec:
      containers:
        - name: worker
          args: [run, --job, $(JOB), --shard, auto/N]
