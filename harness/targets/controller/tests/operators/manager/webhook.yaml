apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: validating-webhook-configuration}
webhooks:
  - name: vboard-v1.kb.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: webhook-service, namespace: system, path: /validate-boards-example-v1-board}
    failurePolicy: Fail
    sideEffects: None
    rules:
      - {apiGroups: [boards.example], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [boards]}
