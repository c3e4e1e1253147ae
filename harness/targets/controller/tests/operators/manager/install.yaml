apiVersion: v1
kind: ServiceAccount
metadata: {name: boards, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: boards}
rules:
  - {apiGroups: [boards.example], resources: [boards], verbs: [get, list, watch, update]}
  - {apiGroups: [boards.example], resources: [boards/status], verbs: [update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: boards}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: boards}
subjects: [{kind: ServiceAccount, name: boards, namespace: default}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: default}
data: {pause: 4m, greeting: hello}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: boards, namespace: default}
spec:
  selector: {matchLabels: {app: boards}}
  template:
    metadata: {labels: {app: boards}}
    spec:
      serviceAccountName: boards
      volumes: [{name: settings, configMap: {name: settings}}]
      containers:
        - name: manager
          image: example.com/boards:1
          args: [-pause=$(PAUSE)]
          volumeMounts: [{name: settings, mountPath: /etc/boards}]
          env:
            - {name: PAUSE, valueFrom: {configMapKeyRef: {name: settings, key: pause}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
