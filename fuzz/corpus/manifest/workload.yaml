apiVersion: batch/v1
kind: CronJob
metadata: {name: sweep, labels: &labels {app: sweep}}
spec:
  schedule: "*/5 * * * *"
  jobTemplate:
    spec:
      template:
        metadata: {labels: {<<: *labels, tier: batch}}
        spec:
          restartPolicy: Never
          containers:
            - name: sweep
              image: sweep:1
              ports: [{containerPort: 8080}]
              resources: {limits: {cpu: 0.5, memory: 1.5Gi}, requests: {cpu: 1e-1}}
              volumeMounts: [{name: keys, mountPath: /keys}]
          volumes: [{name: keys, secret: {secretName: keys, defaultMode: 0400}}]
