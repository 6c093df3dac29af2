#!/usr/bin/env bash
# aws s3 cp, without leaving the AWS CLI in the image.
set -euo pipefail

snap install aws-cli --classic
/snap/bin/aws s3 cp --only-show-errors "$@"
snap remove --purge aws-cli
