apiVersion: apps/v1
kind: Deployment
metadata: {name: copier, namespace: ops}
spec:
  selector: {matchLabels: {app: copier}}
  template:
    metadata: {labels: {app: copier}}
    spec:
      serviceAccountName: copier
      containers: [{name: copier, image: registry.example.com/copier}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: copier}
rules:
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: [list, watch]}
  - {apiGroups: [""], resources: [secrets], verbs: [create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: copier}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: copier}
subjects: [{kind: ServiceAccount, name: copier, namespace: ops}]
