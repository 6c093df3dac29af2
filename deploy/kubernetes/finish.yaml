apiVersion: batch/v1
kind: Job
metadata:
  name: backfill-finish
spec:
  # One Job cannot wait for another. `follow` resumes this one when the shards are complete.
  suspend: true
  backoffLimit: 2
  template:
    spec:
      containers:
        - name: worker
          args: [run, --job, $(JOB), --finish]
          env:
            # Waits for a nightly run that holds the lease.
            - { name: LOCKED_RETRY_SECONDS, value: "600" }
