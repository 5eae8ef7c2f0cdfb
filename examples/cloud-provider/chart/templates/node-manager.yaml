apiVersion: apps/v1
kind: DaemonSet
metadata: {name: node-manager}
spec:
  selector:
    matchLabels: {app: node-manager}
  template:
    metadata:
      labels: {app: node-manager}
    spec:
      containers:
        {{- with .Values.nodeManager}}
        - name: node-manager
          image: {{.imageRepository}}/{{.imageName}}:{{.imageTag}}
        {{- end}}
