# One corpus to shards, through the Kubeflow Spark operator. See docs/clusters.md.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: morphtok-oscar-es
spec:
  type: Python
  mode: cluster
  sparkVersion: "4.3.0"
  image: registry.example.com/morphtok:0.3.0
  mainApplicationFile: local:///opt/morphtok/jobs/submit.py
  arguments:
    - run
    - --config=/opt/morphtok/conf/oscar-es.toml
    - --input=s3://corpora/oscar/es_meta
    - --out=s3://shards/oscar-es
  # A new driver keeps the work that the last one finished.
  restartPolicy:
    type: OnFailure
    onFailureRetries: 3
    onFailureRetryInterval: 60
    onSubmissionFailureRetries: 3
    onSubmissionFailureRetryInterval: 60
  driver:
    cores: 1
    memory: 2g
    memoryOverhead: 4g
    serviceAccount: spark-operator-spark
    # The AWS_* variables. The driver hands them to its tasks.
    envFrom:
      - secretRef:
          name: morphtok-s3
  executor:
    instances: 8
    cores: 4
    memory: 2g
    # The work happens outside the JVM, in one Python process a core.
    memoryOverhead: 5g
