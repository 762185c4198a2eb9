apiVersion: v1
kind: ConfigMap
metadata:
  name: paribus
data:
  # The account `reader` must also be allowed to write objects under paribus/results/.
  PARIBUS_BLOB_URL: s3://my-bucket/paribus
  AWS_REGION: us-east-1
  # Add AWS_ENDPOINT_URL for storage other than Amazon's.
  # Add PARIBUS_ENDPOINT_HOSTS for model servers.
  PARIBUS_MAX_JOB_MEMORY_BYTES: "3000000000"
