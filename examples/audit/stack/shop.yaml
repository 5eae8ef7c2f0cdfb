apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  labels: {app.kubernetes.io/part-of: shop}
spec:
  selector:
    matchLabels: {app: storefront}
  template:
    metadata:
      labels: {app: storefront}
    spec:
      initContainers:
        - {name: migrate, image: "registry.example.com/migrate:v1.0.0"}
      containers:
        - {name: web, image: "registry.example.com/web:v2.3.0"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
  labels: {app.kubernetes.io/part-of: monitoring}
spec:
  selector:
    matchLabels: {app: operator}
  template:
    metadata:
      labels: {app: operator}
    spec:
      containers:
        - name: operator
          image: registry.example.com/web:v2.3.0
          args: ["--agent-image=registry.example.com/agent:v0.9.0", "--listen=0.0.0.0:8080"]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: legacy-driver
  labels: {app.kubernetes.io/part-of: storage}
spec:
  selector:
    matchLabels: {app: driver}
  template:
    metadata:
      labels: {app: driver}
    spec:
      nodeSelector: {kubernetes.io/arch: amd64}
      containers:
        - {name: driver, image: "registry.example.com/migrate:v1.0.0"}
