# Bind this account to a role that may read the map and the input, and write the output.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: backfill
# The pods never call the Kubernetes API. A cloud role's token is mounted apart from this one.
automountServiceAccountToken: false
