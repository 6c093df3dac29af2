# A backfill: an Indexed Job of shards, and the Job that publishes them. See docs/backfill.md.
# Edit this file and settings.yaml; the number of shards is `completions` in shards.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [account.yaml, shards.yaml, finish.yaml]

images:
  - name: osrm-distance
    newName: registry.example.com/osrm-distance
    newTag: VERSION # what osrm-distance --version prints

configMapGenerator:
  - name: backfill-environment
    literals:
      - JOB=backfill
      - MAP_URL=s3://maps-bucket/brazil-2025-12/
      - AWS_REGION=us-west-2
  - name: backfill-settings
    files: [settings.yaml]

patches:
  - path: pod.yaml
    target: { kind: Job }
  # The final Job's exit 1 is a missing share or a bad file, and each attempt would leave a failure log for the monitors.
  - target: { kind: Job, name: backfill-finish }
    patch: |
      - { op: add, path: /spec/podFailurePolicy/rules/1/onExitCodes/values/0, value: 1 }
  # To replace one month's results, give both Jobs the same two flags:
  # - target: { kind: Job }
  #   patch: |
  #     - { op: add, path: /spec/template/spec/containers/0/args/-, value: --month=2025-11 }
  #     - { op: add, path: /spec/template/spec/containers/0/args/-, value: --reprocess }
# The N of --shard auto/N.
replacements:
  - source: { kind: Job, name: backfill-shards, fieldPath: spec.completions }
    targets:
      - select: { kind: Job, name: backfill-shards }
        fieldPaths: ["spec.template.spec.containers.[name=worker].args.4"]
        options: { delimiter: /, index: 1 }
