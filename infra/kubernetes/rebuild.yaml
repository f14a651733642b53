# A weekly vocabulary rebuild, through the Kubeflow Spark operator. See docs/clusters.md.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: ScheduledSparkApplication
metadata:
  name: morphtok-rebuild-es
spec:
  schedule: "0 3 * * 0"
  # The schema accepts any string here, and a misspelt one stops later runs.
  concurrencyPolicy: Forbid
  successfulRunHistoryLimit: 4
  failedRunHistoryLimit: 4
  template:
    type: Python
    mode: cluster
    sparkVersion: "4.3.0"
    image: registry.example.com/morphtok:0.3.0
    mainApplicationFile: local:///opt/morphtok/jobs/submit.py
    arguments:
      - rebuild
      - --config=/opt/morphtok/conf/oscar-es.toml
      - --input=s3://corpora/oscar/es_meta
      - --out=s3://vocabularies/es
      # Kubernetes takes every exit code but 0 for a failure.
      - --unchanged-ok
    # A version that was refused as worse would be refused again.
    restartPolicy:
      type: Never
    driver:
      cores: 1
      memory: 2g
      memoryOverhead: 4g
      serviceAccount: spark-operator-spark
      envFrom:
        - secretRef:
            name: morphtok-s3
    executor:
      instances: 4
      cores: 4
      memory: 2g
      memoryOverhead: 5g
