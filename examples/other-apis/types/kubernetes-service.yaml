# For lookups only. Put the cluster's API server in TRIMTAB_ALLOWED_HOSTS.
name: Kubernetes.Core/services
service: Kubernetes
auth: { kind: bearer, env: KUBERNETES_TOKEN }
ca: { env: KUBERNETES_CA }

parent: /api/v1/namespaces/{namespace}
path: /services/{name}
create: false
update: false
delete: false
errors: { code: reason, message: message }
